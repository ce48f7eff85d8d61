#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "kernel/ir.h"
#include "kernel/value.h"
#include "support/function_ref.h"

namespace tenfold::kernel {

/// A mutable value. It is the only way for a value to leave the block that computed it.
class Variable {
 public:
  Variable() = default;
  explicit Variable(Value initial);

  Value get() const;
  void set(Operand value) const;

 private:
  Value slot_;
};

/// Builds a module. Pure instructions get constant folding, CSE and LICM (never out of an `if`) as
/// they are added, and dead code is removed at the end. Hoisting is speculative, so a sealed load
/// or an integer division in a loop must be safe even if the loop would not reach it.
class Builder {
 public:
  using Body = FunctionRef<void()>;
  using PureBody = FunctionRef<Values(const Values& arguments)>;

  /// Opens the entry function, which returns an s32 status.
  Builder(Target target, std::string entry_name, std::span<const Type> parameter_types);
  Builder(const Builder&) = delete;
  Builder& operator=(const Builder&) = delete;
  ~Builder();

  const Target& target() const;
  const Features& features() const { return target().features; }

  Value parameter(int position);
  /// Ends the entry with status 0.
  Module finish();

  Value constant(Type type, Operand number);
  Value constant_bits(Type type, uint64_t bits);
  /// An s64, the type of counters and offsets.
  Value index(int64_t number) { return constant(Scalar::S64, number); }
  /// A ConstPointer to the data. Equal small tables are stored once.
  Value data(Data data);
  Value copy_of_data(std::span<const std::byte> bytes);
  /// A ConstPointer to `values`, stored one after another.
  Value table(std::span<const Value> values);
  /// Uninitialised stack memory, 64-byte aligned.
  Value local(int64_t bytes);
  /// Promises that the memory does not change between here and any load through the result.
  Value seal(Value pointer);
  void copy_bytes(Value to, Value from, int64_t count);

  /// Counts from `begin` while below `end`, by a positive `step`, in s64.
  void for_range(Operand begin, Operand end, int64_t step, FunctionRef<void(Value)> body);
  void for_range(Operand end, FunctionRef<void(Value)> body) { for_range(0, end, 1, body); }
  /// Repeats `body` until it breaks.
  void loop(Body body);
  void break_if(Value condition);
  void if_then(Value condition, Body then_body);
  void if_else(Value condition, Body then_body, Body else_body);
  void return_if(Value condition, Value status);

  /// Calls a function without effects that is generated once for each name and argument types.
  /// `body` may use no value from outside but its arguments.
  Values call(std::string_view name, const Values& arguments, PureBody body);
  /// Like `call` if the scalar `condition` holds, which should be rare; else gives `otherwise`.
  Values call_if(Value condition, const Values& otherwise, std::string_view name,
                 const Values& arguments, PureBody body);

  /// Runs `body` as a function of its own. The outer values that it uses become arguments, and
  /// equal functions are kept once. It may not use outer variables. In a loop, a body of a few
  /// instructions stays inline.
  void outline(std::string_view name, Body body);
  /// Like `outline`, for each index below `count`, on any of the runtime's workers.
  void parallel_for(std::string_view name, Value runtime, int64_t count,
                    FunctionRef<void(Value index, Value worker)> body);
  Value is_cancelled(Value runtime);
  /// Calls the runtime's host function `number` with an array of pointers. Gives its s32 status.
  Value host_call(Value runtime, int64_t number, Value buffers);

  /// Estimates the time that `body`'s code would take, in issue slots, and leaves no trace of it.
  /// No value made inside may be used afterwards.
  double cost_of(Body body);

  /// Adds any instruction. The functions in value.h are the usual way here.
  Value add(Instruction instruction);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace tenfold::kernel
