#pragma once

#include <cstdint>
#include <string>

#include "tenfold/executable.h"

namespace tenfold {
namespace backend {
struct Machine;
}  // namespace backend

enum class Stage : uint8_t { Plan, Kernel, Llvm, Assembly };

/// All graph passes, as they run for an object file for this machine.
FunctionPtr run_passes(const Program& program, const CompileOptions& options,
                       const backend::Machine& machine);

/// The program after all graph passes, as code generation gets it.
Program optimized(const Program& program, const CompileOptions& options);

/// The program as text at a later stage of the pipeline.
std::string show(const Program& program, Stage stage, const CompileOptions& options);

}  // namespace tenfold
