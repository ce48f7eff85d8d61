#pragma once

#include <string>

#include "kernel/ir.h"

namespace llvm {
class Module;
class TargetMachine;
}  // namespace llvm

namespace tenfold::backend {

/// LLVM's scheduler and register allocator take far more than linear time on larger functions.
constexpr int64_t kOptimizedInstructions = 12'000;

int64_t instruction_count(const kernel::Function& function);

enum class Output : uint8_t { Object, Assembly, LlvmText };

std::string emit(llvm::Module& module, llvm::TargetMachine& machine, Output output);

}  // namespace tenfold::backend
