#pragma once

#include <memory>
#include <string>
#include <vector>

#include "kernel/ir.h"

// Kernel IR to machine code. No LLVM type leaves this folder.
namespace tenfold::backend {

struct Machine {
  std::string triple;
  std::string cpu;
  std::string features;
  kernel::Target target;
  /// Whether this process can run its code.
  bool runs_here = false;
};

/// Without a CPU or a triple it is the host; with only a triple, the least CPU of that kind.
/// `features`, such as "+avx2,-fma", amend the CPU's. Throws on a name that LLVM does not know.
Machine find_machine(const std::string& cpu = "", const std::string& triple = "",
                     const std::string& features = "");

/// A compiled module: relocatable objects, and the data that they refer to.
struct ObjectCode {
  std::vector<std::string> objects;
  std::vector<kernel::Data> data;
  std::string entry_name;
};

/// Uses up to `threads` threads. The code does not depend on how many.
ObjectCode compile_objects(const kernel::Module& module, const Machine& machine, int threads = 1);

/// The symbols that the objects use but neither they nor their data define, in order.
std::vector<std::string> undefined_symbols(const ObjectCode& code);

/// A module's code, mapped into this process for as long as the object lives.
class LoadedCode {
 public:
  /// The code must be for a machine that runs here.
  explicit LoadedCode(ObjectCode code);
  LoadedCode(const kernel::Module& module, const Machine& machine)
      : LoadedCode(compile_objects(module, machine)) {}
  ~LoadedCode();
  LoadedCode(const LoadedCode&) = delete;
  LoadedCode& operator=(const LoadedCode&) = delete;

  const ObjectCode& code() const { return code_; }

  template <typename FunctionPointer>
  FunctionPointer entry() const {
    return reinterpret_cast<FunctionPointer>(entry_);
  }

 private:
  class Memory;
  std::unique_ptr<Memory> memory_;
  ObjectCode code_;
  void* entry_ = nullptr;
};

std::string llvm_text(const kernel::Module& module, const Machine& machine);
std::string assembly_text(const kernel::Module& module, const Machine& machine);

}  // namespace tenfold::backend
