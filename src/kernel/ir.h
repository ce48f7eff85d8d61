#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "support/function_ref.h"

// The kernel IR: structured control flow over scalar and vector values. It knows no CPU.
namespace tenfold::kernel {

// clang-format off
enum class Scalar : uint8_t {
  Void,
  Bool,  // a byte in memory
  S8, S16, S32, S64,
  U8, U16, U32, U64,
  F32, F64,
  Pointer,
  ConstPointer,  // to memory that no longer changes, so loads from it are pure
};
// clang-format on

/// One lane is a scalar. Any number of lanes is allowed, whatever the target's registers hold.
struct Type {
  Scalar scalar = Scalar::Void;
  int lanes = 1;

  Type() = default;
  Type(Scalar element, int count = 1) : scalar(element), lanes(count) {}

  bool is_float() const { return scalar == Scalar::F32 || scalar == Scalar::F64; }
  bool is_signed() const { return scalar >= Scalar::S8 && scalar <= Scalar::S64; }
  bool is_unsigned() const { return scalar >= Scalar::U8 && scalar <= Scalar::U64; }
  bool is_integer() const { return is_signed() || is_unsigned(); }
  bool is_pointer() const { return scalar >= Scalar::Pointer; }
  /// Of one lane.
  int bytes() const;
  int bits() const { return scalar == Scalar::Bool ? 1 : 8 * bytes(); }

  Type with(Scalar element) const { return {element, lanes}; }
  Type with_lanes(int count) const { return {scalar, count}; }
  /// The integer type of the same width and lanes.
  Type as_signed() const;
  Type as_unsigned() const;

  bool operator==(const Type& other) const = default;
};

std::string to_string(Type type);

enum class Opcode : uint8_t {
#define TENFOLD_OPCODE(name, ...) name,
#include "kernel/opcodes.def"
#undef TENFOLD_OPCODE
};

struct Instruction;
struct Function;
using Block = std::vector<Instruction*>;

struct Instruction {
  Opcode opcode = Opcode::Constant;
  Type type;
  std::vector<Instruction*> operands;
  int64_t immediate = 0;
  std::vector<int> mask;
  const Function* callee = nullptr;
  std::vector<Block> blocks;

  /// The position in its function's `instructions`.
  int id = 0;
  /// How many blocks enclosed it while it was built, those of enclosing functions included.
  int depth = 0;
  /// Known of a float in every lane, which makes adding +0 to it pointless.
  bool never_negative_zero = false;
};

struct Function {
  std::string name;
  std::vector<Instruction*> parameters;
  std::vector<Instruction*> results;
  Block body;
  /// A task is called through a pointer as `task(captures, index, worker)`. Its first two
  /// parameters are the index and the worker, and the rest are read from `captures`.
  bool is_task = false;
  /// Seldom run, so worth little compile time.
  bool is_cold = false;

  /// Owns them, dead ones too.
  std::deque<Instruction> instructions;
};

using ByteSink = FunctionRef<void(std::string_view)>;

/// Read-only bytes, 64-byte aligned. Empty if no code uses them.
struct Data {
  using Generator = std::function<void(ByteSink)>;

  std::shared_ptr<const std::byte> bytes;
  int64_t size = 0;
  /// If set, it stands for `bytes`, which can then go to a file without ever being in memory.
  std::shared_ptr<const Generator> generator = {};

  /// Gives the bytes in order, a piece at a time.
  void write_to(ByteSink sink) const;
  /// The same without a generator.
  Data in_memory() const;
};

struct Module {
  /// Callees come before their callers, and the entry is last.
  std::vector<std::unique_ptr<Function>> functions;
  std::vector<Data> data;
};

/// The instructions that a target may lack. Code that needs a missing one must do without it.
struct Features {
  bool fma = false;
  bool rounding = false;         ///< Floor, Ceil, Trunc and RoundEven.
  bool half_conversion = false;  ///< HalfToFloat and FloatToHalf.
};

/// What schedules need to know of the machine.
struct Target {
  Features features;
  int vector_bytes = 16;
  int vector_registers = 16;
};

/// Whether it may be merged with an equal instruction, and moved.
bool is_pure(const Instruction& instruction);
/// Whether it must stay even if nothing uses its value.
bool has_effect(const Instruction& instruction);
std::string to_string(const Module& module);

}  // namespace tenfold::kernel
