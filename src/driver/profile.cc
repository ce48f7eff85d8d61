#include "driver/profile.h"

#include <algorithm>

#include "cpu/probes.h"
#include "runtime/sampler.h"

namespace tenfold {

std::vector<KernelProfile> profile(const Program& program, const CompileOptions& options,
                                   FunctionRef<void(const Executable&)> run_once,
                                   FunctionRef<void(const Executable&)> run_often) {
  cpu::Probes counted(cpu::Probes::Mode::Count);
  run_once(compile_with_probes(program, options, &counted));

  cpu::Probes marked(cpu::Probes::Mode::Mark);
  const Executable executable = compile_with_probes(program, options, &marked);
  const std::vector<int64_t> samples =
      runtime::sample(marked.running, marked.kernels.size(), [&] { run_often(executable); });

  std::vector<KernelProfile> kernels;
  for (size_t i = 0; i < samples.size(); ++i) {
    const cpu::ProbedKernel& kernel = counted.kernels.at(i);
    if (kernel.calls > 0) kernels.push_back({kernel, samples[i]});
  }
  std::ranges::stable_sort(kernels, std::greater(), &KernelProfile::samples);
  return kernels;
}

}  // namespace tenfold
