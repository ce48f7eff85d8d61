#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "tenfold/custom_call.h"
#include "tenfold/program.h"

namespace tenfold {

/// An argument that is given up to become a result of the same byte size, so that it can be
/// updated in place. Both are positions among the leaves.
struct Alias {
  int parameter = 0;
  int result = 0;
};

struct CompileOptions {
  /// When false, only the rewrites that code generation cannot do without are run.
  bool optimize = true;
  /// How many threads a run may use, the caller's included. Zero means TENFOLD_THREADS if set,
  /// else as many as CPU affinity and the cgroup quota allow, shared out among the program's
  /// devices. The results' bits never depend on it.
  int threads = 0;
  /// The CPU to generate code for, by LLVM's name, such as "x86-64-v2". Empty means this one.
  std::string cpu;
  CustomCalls custom_calls;
  std::vector<Alias> aliases;
  /// Lets arithmetic take subnormal operands as zeros, and give zeros for subnormal results. Some
  /// CPUs are many times slower on them.
  bool flush_subnormals = false;
};

/// A program as native code. Copies share the code, and any number of threads may run it at once.
class Executable {
 public:
  const Program& program() const;

  /// Takes one literal for each parameter.
  Literal run(std::span<const Literal> arguments) const;
  Literal run(std::initializer_list<Literal> arguments) const {
    return run(std::span(arguments.begin(), arguments.size()));
  }

  /// Runs on the caller's memory: a row-major buffer for each leaf of the parameters and of the
  /// result, aligned for its element type. The two buffers of an alias must be the same, and no
  /// other result may overlap any buffer. The pointers for tokens and for arrays without elements
  /// are ignored. Once `cancel` is set, the next trip of any loop throws Code::Cancelled.
  void run(std::span<const void* const> arguments, std::span<void* const> results,
           const std::atomic<bool>* cancel = nullptr) const;

  /// The temporary memory of one run. It is kept for the next.
  int64_t workspace_bytes() const;
  /// How many threads a run uses at most.
  int threads() const;

  // For Tenfold's own use.
  struct State;
  explicit Executable(std::shared_ptr<State> state) : state_(std::move(state)) {}
  const State& state() const { return *state_; }

 private:
  std::shared_ptr<State> state_;
};

Executable compile(const Program& program, const CompileOptions& options = {});

/// Runs the reference interpreter: slow, and the definition of what compiled code must give.
Literal interpret(const Program& program, std::span<const Literal> arguments,
                  const CustomCalls& custom_calls = {});

}  // namespace tenfold
