#include "accuracy/worker.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>

#include "ir/element_type.h"

namespace tenfold::accuracy {
namespace {

/// The power of two at or below the magnitude of a normal number.
double binade_of(double x) {
  constexpr uint64_t kExponentMask = uint64_t{0x7FF} << 52;
  return std::bit_cast<double>(std::bit_cast<uint64_t>(x) & kExponentMask);
}

uint64_t bin_of(double input) {
  return std::bit_cast<uint64_t>(input) >> (64 - Tally::kBinBits);
}

struct Survey {
  double largest;
  bool is_in_one_bin;
};

// The loop that billions of inputs go through, without a branch so that it is vectorised. It gives
// the errors of plain cases, and infinity or NaN for what only the judge can decide.
#ifdef __x86_64__
[[gnu::target_clones("avx2", "default")]]
#endif
Survey survey(const Grid grid, const Doubles& inputs, const Doubles& exacts, const Doubles& actuals,
              Doubles& __restrict errors) {
  const auto overflow = static_cast<double>(grid.overflow_threshold());
  const uint64_t first_bin = bin_of(inputs[0]);
  int64_t largest = 0;  // As bits, which order as the errors do, with NaN on top.
  uint64_t other_bins = 0;
  for (int64_t i = 0; i < kBatch; ++i) {
    const double exact = exacts[i];
    const double actual = actuals[i];
    const double spacing = binade_of(exact) * grid.epsilon;
    const double ulp = std::min(std::max(spacing, grid.least_ulp), grid.greatest_ulp);
    const bool signs_agree = std::copysign(1.0, actual) == std::copysign(1.0, exact);
    const bool both_overflow = std::abs(actual) == HUGE_VAL && std::abs(exact) >= overflow;
    double error = std::abs((actual - exact) / ulp);
    error = both_overflow ? 0 : error;
    error = signs_agree ? error : HUGE_VAL;
    error = std::isnan(exact) && std::isnan(actual) ? 0 : error;
    errors[i] = error;
    largest = std::max(largest, std::bit_cast<int64_t>(error));
    other_bins |= bin_of(inputs[i]) ^ first_bin;
  }
  return {std::bit_cast<double>(largest), other_bins == 0};
}

void note(Peak* peaks, double input, int64_t index, double ulps) {
  Peak& peak = peaks[bin_of(input)];
  if (ulps > peak.ulps) peak = {ulps, index, input};
}

Literal element_of(const Literal& array, int64_t position) {
  Literal scalar(Shape::scalar(array.shape().type()));
  const int64_t width = scalar.shape().byte_size();
  std::memcpy(scalar.mutable_bytes(), array.bytes() + position * width, width);
  return scalar;
}

}  // namespace

Worker::Worker(const Setup& setup)
    : setup_(setup),
      operands_(setup.inputs.allocate(kBatch)),
      results_(Shape(setup.results.type, {kBatch})) {}

void Worker::try_batch(int64_t first, int64_t count, int64_t sample_limit) {
  sample_limit_ = sample_limit;
  produce(first, count);
  if (!setup_.reference.batch) {
    for (int64_t i = 0; i < count; ++i) examine(i, setup_.judge.exact_result(operands_at(i)));
    return;
  }
  setup_.operand_widener.widen(operands_[0], x_);
  if (operands_.size() > 1) setup_.operand_widener.widen(operands_[1], y_);
  setup_.result_widener.widen(results_, actual_);
  setup_.reference.batch(x_.data(), y_.data(), std::span(exact_).first(count));
  screen(count);
}

Sample Worker::sample_at(const Peak& peak) {
  produce(peak.index, 1);
  return describe(0, setup_.judge.exact_result(operands_at(0)), peak.ulps);
}

void Worker::produce(int64_t first, int64_t count) {
  first_ = first;
  setup_.inputs.fill(first, count, operands_);
  setup_.results.produce(first, count, operands_, results_);
}

void Worker::screen(int64_t count) {
  const double bound = std::min(setup_.judge.tolerance().ulps, 0x1p1023);
  Peak* const peaks = tally_.finite_peaks.data();
  const Survey found = survey(setup_.judge.result_grid(), x_, exact_, actual_, errors_);
  if (count == kBatch && found.is_in_one_bin && found.largest <= bound) {
    if (found.largest <= peaks[bin_of(x_[0])].ulps) return;
    const int64_t i = std::ranges::find(errors_, found.largest) - errors_.begin();
    return note(peaks, x_[i], first_ + i, found.largest);
  }
  for (int64_t i = 0; i < count; ++i) {
    if (errors_[i] <= bound) {
      note(peaks, x_[i], first_ + i, errors_[i]);
    } else {
      examine(i, exact_[i]);
    }
  }
}

void Worker::examine(int64_t position, Number exact) {
  const Operands operands = operands_at(position);
  const auto [verdict, ulps] = setup_.judge.judge(operands, exact, number_at(results_, position));
  if (verdict == Verdict::Excused) {
    ++tally_.excused;
    return;
  }
  const Real input = is_complex(setup_.inputs.type()) ? std::abs(operands[0]) : operands[0].real();
  std::vector<Peak>& peaks = std::isinf(ulps) ? tally_.infinite_peaks : tally_.finite_peaks;
  note(peaks.data(), static_cast<double>(input), first_ + position, ulps);
  if (verdict == Verdict::Within) return;

  ++tally_.mismatches;
  if (verdict == Verdict::WrongSpecialValue) ++tally_.wrong_special_values;
  if (std::ssize(tally_.samples) < sample_limit_) {
    tally_.samples.push_back(describe(position, exact, ulps));
  }
}

Operands Worker::operands_at(int64_t position) const {
  Operands values;
  for (size_t k = 0; k < operands_.size(); ++k) values[k] = number_at(operands_[k], position);
  return values;
}

Sample Worker::describe(int64_t position, Number exact, double ulps) const {
  Sample sample = {.index = first_ + position,
                   .expected = scalar_of(setup_.results.type, exact),
                   .actual = element_of(results_, position),
                   .ulps = ulps};
  for (const Literal& operand : operands_) sample.operands.push_back(element_of(operand, position));
  for (const Operands& used : setup_.judge.substitutes(operands_at(position))) {
    Sample::Substitute& substitute = sample.substitutes.emplace_back();
    for (size_t k = 0; k < operands_.size(); ++k) {
      substitute.operands.push_back(scalar_of(setup_.inputs.type(), used[k]));
    }
    substitute.expected = scalar_of(setup_.results.type, setup_.judge.exact_result(used));
  }
  return sample;
}

}  // namespace tenfold::accuracy
