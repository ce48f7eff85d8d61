#pragma once

#include <functional>
#include <string>

#include "driver/state.h"
#include "programs/guarded_buffer.h"
#include "programs/sample.h"
#include "tenfold/executable.h"

namespace tenfold::fuzz {

/// One way to compile a program.
struct Variant {
  std::string name;
  bool optimize = true;
  int threads = 1;
  /// Whose vector width to plan for. Where this machine lacks it, its own instructions stand in.
  std::string cpu = {};
  /// Whether results take over the arguments of their size.
  bool donates = false;
};

/// Changes the graph after the passes, to show that such a fault would be found.
using Fault = std::function<FunctionPtr(const FunctionPtr&)>;

/// A sample, compiled, that runs with each buffer between guard pages.
class GuardedCode {
 public:
  GuardedCode(const Sample& sample, const Variant& variant, const Fault& fault);

  /// Acts as the device that this thread is. Throws if the run fails, or writes next to a buffer.
  Literal run(GuardedBuffer::Side tight) const;

 private:
  const Sample& sample_;
  FunctionPtr entry_;
  Executable::State state_;
};

}  // namespace tenfold::fuzz
