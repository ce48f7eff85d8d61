#pragma once

#include <atomic>
#include <cstdint>
#include <deque>
#include <span>
#include <vector>

#include "lower/context.h"
#include "lower/plan/group.h"
#include "lower/probed_kernel.h"

namespace tenfold::lower {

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

/// Cuts one function's groups into kernels, and puts a probe before each. It adds nothing unless
/// the host has probes. A group is a kernel, except that tiny ones share one until it is long
/// enough to hide the probe's cost.
class Prober {
 public:
  explicit Prober(const Context& context);

  void before(const Group& group);
  /// Before results are copied to those destinations where they are not yet.
  void before_delivery(const Function& function, std::span<const Storage> results,
                       std::span<const BufferPtr> destinations);

 private:
  void start_kernel();
  void name_kernel(const Node& node, const Shape& shape);

  kernel::Builder& builder_;
  Probes* probes_;
  /// Set while the current kernel is of tiny groups: their work, and that of the largest.
  bool in_tiny_run_ = false;
  double run_work_ = 0;
  double largest_work_ = 0;
};

}  // namespace tenfold::lower
