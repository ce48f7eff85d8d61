#pragma once

#include <cstdint>
#include <vector>

#include "cpu/probed_kernel.h"
#include "support/function_ref.h"
#include "tenfold/executable.h"

namespace tenfold {

namespace cpu {
struct Probes;
}

/// Its calls are those of one run.
struct KernelProfile : cpu::ProbedKernel {
  int64_t samples = 0;
};

/// Finds where a program's time goes, most samples first. It compiles the program twice: `run_once`
/// gets a version that counts calls, and `run_often` one that is sampled while it runs on this
/// thread. Sampling takes over SIGPROF, so a process may make one profile at a time.
std::vector<KernelProfile> profile(const Program& program, const CompileOptions& options,
                                   FunctionRef<void(const Executable&)> run_once,
                                   FunctionRef<void(const Executable&)> run_often);

/// Like `compile`. If there are probes, the code writes to them.
Executable compile_with_probes(const Program& program, const CompileOptions& options,
                               cpu::Probes* probes);

}  // namespace tenfold
