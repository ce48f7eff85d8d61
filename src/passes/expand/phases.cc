// At position 0, a phase's tap meets an input where
//   phase * stride + tap * window_dilation == input * base_dilation + low.

#include "passes/expand/phases.h"

#include <algorithm>
#include <numeric>

#include "support/numbers.h"

namespace tenfold::passes {
namespace {

// Aligning the phases may add a position, which is cheap once there are this many.
constexpr int64_t kManyPositions = 8;

}  // namespace

Phases::Phases(const Attributes& window, size_t entry, int64_t inputs, int64_t results)
    : inputs_(inputs),
      results_(results),
      taps_(window.list(Attr::WindowSize)[entry]),
      stride_(window.list(Attr::Strides)[entry]),
      low_(window.list(Attr::PadLow)[entry]),
      high_(window.list(Attr::PadHigh)[entry]),
      base_dilation_(window.list(Attr::BaseDilation)[entry]),
      window_dilation_(window.list(Attr::WindowDilation)[entry]),
      count_(std::min(base_dilation_ / std::gcd(base_dilation_, stride_), results)) {
  if (stride_ != 1 || positions() < kManyPositions) return;
  // Try starting each period just after an input element, so that no run wraps around the period's
  // end and is cut in two. Keep the shift if it gives fewer runs.
  Phases aligned = *this;
  aligned.first_result_ = base_dilation_ * (floor_div(low_, base_dilation_) + 1) - 1 - low_;
  aligned.low_ += aligned.first_result_;
  aligned.results_ += aligned.first_result_;
  const size_t cut = runs(3).size();
  if (cut > 1 && !aligned.runs(cut - 1).empty()) *this = aligned;
}

int64_t Phases::positions() const {
  return ceil_div(results_, count_);
}

PhaseRun Phases::run_of(int64_t phase) const {
  const int64_t common = std::gcd(base_dilation_, window_dilation_);
  const int64_t tap_step = base_dilation_ / common;
  const int64_t origin = phase * stride_ - low_;
  // Each trip goes to the first tap that is not before the next input.
  for (int64_t tap = 0; tap < std::min(taps_, tap_step);) {
    const int64_t place = origin + tap * window_dilation_;
    const int64_t input = -floor_div(-place, base_dilation_);
    const int64_t gap = input * base_dilation_ - place;
    if (gap == 0)
      return {phase, 1, input, window_dilation_ / common, ceil_div(taps_ - tap, tap_step), true};
    tap += ceil_div(gap, window_dilation_);
  }
  return {phase, 1, 0, 1, 0, true};
}

std::vector<PhaseRun> Phases::runs(size_t most) const {
  std::vector<PhaseRun> runs;
  for (int64_t phase = 0; phase < count_; ++phase) {
    const PhaseRun run = run_of(phase);
    if (phase > 0 && run.first_input == runs.back().first_input && run.taps == runs.back().taps) {
      ++runs.back().phases;
    } else if (runs.size() < most) {
      runs.push_back(run);
    } else {
      return {};
    }
  }
  return runs;
}

PhaseRun Phases::whole() const {
  const int64_t reach = (count_ - 1) * stride_ + (taps_ - 1) * window_dilation_;
  const int64_t first = -floor_div(low_, base_dilation_);
  return {0, count_, first, 1, floor_div(reach - low_, base_dilation_) - first + 1, false};
}

PaddedWindows Phases::of_input(const PhaseRun& run) const {
  const int64_t stride = stride_ / std::gcd(base_dilation_, stride_);
  const int64_t last = run.first_input + (positions() - 1) * stride + (run.taps - 1) * run.step;
  const int64_t high = base_dilation_ == 1 ? high_ : last + 1 - inputs_;
  return {-run.first_input, high, 0, run.taps, stride, run.step};
}

PaddedWindows Phases::of_kernel(const PhaseRun& run) const {
  // An exact run meets no hole between the taps, so the kernel needs none.
  const int64_t unit = run.is_exact ? window_dilation_ : 1;
  const int64_t spacing = window_dilation_ / unit;
  const int64_t last_phase = run.first_phase + run.phases - 1;
  const int64_t first = (run.first_input * base_dilation_ + low_ - last_phase * stride_) / unit;
  const int64_t per_tap = run.taps > 1 ? run.step * base_dilation_ / unit : 1;
  const int64_t per_phase = run.phases > 1 ? stride_ / unit : 1;
  const int64_t last = first + (run.taps - 1) * per_tap + (run.phases - 1) * per_phase;
  return {-first, last - (taps_ - 1) * spacing, spacing - 1, run.phases, per_tap, per_phase};
}

}  // namespace tenfold::passes
