#pragma once

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/Module.h>

#include "llvm/standalone.h"

namespace llvm {
class TargetMachine;
}  // namespace llvm

// The code that a standalone object has around the program's.
namespace tenfold::backend {

/// Starts a function, and leaves `b` in its first block.
llvm::Function* define_function(llvm::IRBuilder<>& b, llvm::Module& module, const std::string& name,
                                llvm::Type* result, llvm::ArrayRef<llvm::Type*> parameters,
                                llvm::GlobalValue::LinkageTypes linkage);

/// Adds NAME and NAME_parallel, which call `program`.
void add_entry_points(llvm::Function& program, const EntryPoints& entry_points);

/// Adds `int name(void)`, which tells whether the CPU has the machine's features.
void add_cpu_check(llvm::Module& module, const std::string& name,
                   const llvm::TargetMachine& machine);

}  // namespace tenfold::backend
