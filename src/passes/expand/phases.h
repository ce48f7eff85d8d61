#pragma once

#include <cstdint>
#include <vector>

#include "tenfold/program.h"

// Polyphase (sub-pixel) decomposition. Where a convolution's input is dilated, only some taps of
// each window meet an element. Which ones repeats along the result with a period, so result
// `position * period + phase` is an ordinary convolution for each phase. For the input `a _ b _ c`
// and three taps, phase 0 is {w0 a + w2 b, w0 b + w2 c} and phase 1 is {w1 b}. An axis without
// dilation has one phase.
namespace tenfold::passes {

/// Consecutive phases that share their windows of the input, and so make one product.
struct PhaseRun {
  int64_t first_phase;
  int64_t phases;
  /// The first window, in elements of the input.
  int64_t first_input;
  int64_t step;
  int64_t taps;
  /// If not, the phases' windows differ. This one spans them all, and the kernel gets zeros.
  bool is_exact;
};

/// The attributes, along one axis, of a pad op followed by a windows op.
struct PaddedWindows {
  int64_t low;
  int64_t high;
  int64_t interior;
  int64_t size;
  int64_t stride;
  int64_t dilation;

  bool has_padding() const { return low > 0 || high > 0 || interior > 0; }
};

/// One axis of a convolution's or a reduce-window's window.
class Phases {
 public:
  /// `entry` is the place in the window's lists, whose axis has these numbers of elements.
  Phases(const Attributes& window, size_t entry, int64_t inputs, int64_t results);

  int64_t count() const { return count_; }
  int64_t positions() const;
  /// The results begin at this phase of the first position, where that makes for fewer runs.
  int64_t first_result() const { return first_result_; }

  /// Exact runs that cover all phases, or none if that takes more than `most`. With a stride and a
  /// window dilation of 1 it takes at most three.
  std::vector<PhaseRun> runs(size_t most) const;
  PhaseRun whole() const;

  /// A window of the run's taps for each position.
  PaddedWindows of_input(const PhaseRun& run) const;
  /// A window of the run's phases, last first, for each tap.
  PaddedWindows of_kernel(const PhaseRun& run) const;

 private:
  PhaseRun run_of(int64_t phase) const;

  int64_t inputs_;
  int64_t results_;
  int64_t taps_;
  int64_t stride_;
  int64_t low_;
  int64_t high_;
  int64_t base_dilation_;
  int64_t window_dilation_;
  int64_t count_;
  int64_t first_result_ = 0;
};

}  // namespace tenfold::passes
