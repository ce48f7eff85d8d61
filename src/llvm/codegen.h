#pragma once

#include <string>

#include "kernel/ir.h"
#include "llvm/machine.h"
#include "support/function_ref.h"

namespace llvm {
class Module;
class TargetMachine;
}  // namespace llvm

namespace tenfold::backend {

/// Whether it is worth LLVM's scheduler and register allocator.
bool is_optimized(const kernel::Function& function);

enum class Output : uint8_t { Object, Assembly, LlvmText };

using ModuleUser = FunctionRef<std::string(llvm::Module&, llvm::TargetMachine&)>;

/// Lends `use` an empty module, and gives what it returns.
std::string with_new_module(const Machine& machine, Effort effort, ModuleUser use);

std::string emit(llvm::Module& module, llvm::TargetMachine& machine, Output output);

}  // namespace tenfold::backend
