#pragma once

#include <atomic>
#include <cstdint>
#include <deque>

#include "cpu/probed_kernel.h"
#include "kernel/builder.h"
#include "plan/stage.h"

namespace tenfold::cpu {

/// What instrumented code writes to while it runs, so it must outlive that code. Kernels have the
/// same numbers in both modes.
struct Probes {
  enum class Mode : uint8_t {
    Mark,   ///< A kernel stores its number as it starts, for a sampler to read.
    Count,  ///< A kernel counts its calls. That would distort the time of a short loop.
  };

  explicit Probes(Mode chosen) : mode(chosen) {}

  Mode mode;
  std::deque<ProbedKernel> kernels;
  std::atomic<int32_t> running = -1;
};

/// Cuts one block's steps into kernels, and puts a probe before each. Without probes it adds
/// nothing. Tiny stages share a kernel until it is long enough to hide the probe's cost.
class Prober {
 public:
  Prober(kernel::Builder& builder, Probes* probes) : builder_(builder), probes_(probes) {}

  /// For a step whose work is mostly that stage's.
  void before(const plan::Stage& stage);
  void before_copy(Value array);

 private:
  void start_kernel();
  void name_kernel(const Node& node, const Shape& shape);

  kernel::Builder& builder_;
  Probes* probes_;
  /// Set while the current kernel is of tiny stages: their work, and that of the largest.
  bool in_tiny_run_ = false;
  double run_work_ = 0;
  double largest_work_ = 0;
};

}  // namespace tenfold::cpu
