#include "accuracy/judge.h"

#include <algorithm>
#include <cmath>

#include "ir/element_type.h"
#include "support/fail.h"

namespace tenfold::accuracy {
namespace {

Tolerance default_tolerance(ElementType type) {
  if (is_complex(type)) return {.ulps = 4};
  if (is_narrow_float(type)) return {.ulps = 0.501};
  return {.ulps = is_float(type) ? 1.0 : 0.0};
}

bool has_nan(Number z) {
  return std::isnan(z.real()) || std::isnan(z.imag());
}

bool has_infinity(Number z) {
  return std::isinf(z.real()) || std::isinf(z.imag());
}

Number without_signs(Number z) {
  return {std::abs(z.real()), std::abs(z.imag())};
}

Real rounded_to(ElementType type, Real value) {
  if (!is_float(type)) return value;
  return decode_float(type, encode_float(type, static_cast<double>(value)));
}

}  // namespace

/// Each is the larger of the two parts', and infinite for a special value that is wrong outright.
struct Judge::Deviation {
  Real ulps = 0;
  Real absolute = 0;
  Real relative = 0;

  bool is_within(const Tolerance& bound) const {
    return ulps <= bound.ulps || absolute <= bound.absolute || relative <= bound.relative;
  }
};

Judge::Judge(const Inputs& inputs, ElementType result_type, const Reference& reference,
             const Options& options)
    : reference_(reference),
      options_(options),
      inputs_(inputs),
      result_type_(result_type),
      operand_grid_(inputs.type()),
      result_grid_(result_type),
      tolerance_(options.tolerance.value_or(default_tolerance(result_type))),
      flushes_(options.flushes == Flushes::None && options.compile.flush_subnormals
                   ? Flushes::SameSign
                   : options.flushes) {
  if (!reference.batch && !reference.single) {
    fail(Code::InvalidArgument, {}, "accuracy: the reference has no function");
  }
  for (const ElementType type : {inputs.type(), result_type}) {
    if (!reference.batch || fits_double(type)) continue;
    fail(Code::InvalidArgument, {},
         "accuracy: the reference is in double, but {} needs one in long double", to_string(type));
  }
  for (const double bound : {tolerance_.ulps, tolerance_.absolute, tolerance_.relative}) {
    if (bound >= 0) continue;
    fail(Code::InvalidArgument, {}, "accuracy: a tolerance is {}, but must be 0 or more", bound);
  }
}

Number Judge::exact_result(const Operands& operands) const {
  if (!reference_.batch) return reference_.single(operands[0], operands[1]);
  const auto x = static_cast<double>(operands[0].real());
  const auto y = static_cast<double>(operands[1].real());
  double result = 0;
  reference_.batch(&x, &y, {&result, 1});
  return result;
}

Judgement Judge::judge(const Operands& operands, Number exact, Number actual) const {
  const Deviation found = deviation(exact, actual, rules_for(operands));
  // A finite error stays finite, though a double may be too small for it.
  const double ulps =
      std::isinf(found.ulps) ? HUGE_VAL : static_cast<double>(std::min<Real>(found.ulps, 0x1p1023));
  if (found.is_within(tolerance_)) return {Verdict::Within, ulps};
  if (is_excused(operands, exact, actual)) return {Verdict::Excused, ulps};

  const auto overflows = [&](Number z) {
    return std::max(std::abs(z.real()), std::abs(z.imag())) >= result_grid_.overflow_threshold();
  };
  if (std::isinf(ulps) || overflows(actual) || overflows(exact)) {
    return {Verdict::WrongSpecialValue, HUGE_VAL};
  }
  return {Verdict::TooFar, ulps};
}

std::vector<Operands> Judge::substitutes(const Operands& operands) const {
  if (flushes_ == Flushes::None) return {};
  std::vector<Operands> combinations = {operands};
  for (int slot = 0; slot < 4; ++slot) {
    const int operand = slot / 2;
    const bool is_imaginary = slot % 2 == 1;
    const Real value = is_imaginary ? operands[operand].imag() : operands[operand].real();
    if (value == 0 || !(std::abs(value) < operand_grid_.least_normal)) continue;

    const Real zero = std::copysign(Real{0}, value);
    std::vector<Real> choices = {zero, std::copysign(Real{operand_grid_.least_normal}, value)};
    if (flushes_ == Flushes::EitherSign) choices.push_back(-zero);
    for (size_t i = 0, count = combinations.size(); i < count; ++i) {
      for (const Real choice : choices) {
        Operands changed = combinations[i];
        is_imaginary ? changed[operand].imag(choice) : changed[operand].real(choice);
        combinations.push_back(changed);
      }
    }
  }
  combinations.erase(combinations.begin());
  return combinations;
}

Judge::Rules Judge::rules_for(const Operands& operands) const {
  const bool signed_zeros = options_.strict_signed_zeros && result_grid_.has_negative_zero;
  if (!is_complex(inputs_.type())) return {.signed_zeros = signed_zeros};

  // C's Annex G asks of arithmetic on an infinity only that it give some zero or some infinity.
  if (inputs_.arity() == 2 && std::ranges::any_of(operands, has_infinity)) {
    return {.any_infinity = true};
  }
  // Nor does it give a sign to the zeros that come of an operand without a direction.
  const auto lacks_direction = [](Number z) {
    return has_nan(z) || (std::isinf(z.real()) && std::isinf(z.imag()));
  };
  return {.signed_zeros = signed_zeros && std::ranges::none_of(operands, lacks_direction)};
}

Judge::Deviation Judge::deviation(Number exact, Number actual, Rules rules) const {
  if (rules.any_infinity && has_infinity(exact) && has_infinity(actual)) return {};
  const bool is_real = !is_complex(result_type_);
  if (!is_real && has_nan(exact)) {  // Beside a NaN, Annex G leaves most signs open.
    exact = without_signs(exact);
    actual = without_signs(actual);
  }
  const Real magnitude = is_real ? std::abs(exact.real()) : std::abs(exact);
  Deviation worst;
  const auto add_part = [&](Real exact_part, Real actual_part) {
    const Real apart = distance(exact_part, actual_part, rules);
    if (apart == 0) return;
    if (std::isinf(apart)) {
      worst = {apart, apart, apart};
      return;
    }
    const Real size = std::isfinite(magnitude) ? magnitude : std::abs(exact_part);
    // The ULP of a magnitude far beyond overflow would let any part pass as an infinity.
    const bool is_capped = is_real || std::isinf(actual_part);
    const Real ulp =
        result_grid_.ulp_at(is_capped ? std::min<Real>(size, result_grid_.greatest) : size);
    worst = {std::max(worst.ulps, apart / ulp), std::max(worst.absolute, apart),
             std::max(worst.relative, apart / size)};
  };
  add_part(exact.real(), actual.real());
  if (!is_real) add_part(exact.imag(), actual.imag());
  return worst;
}

Real Judge::distance(Real exact, Real actual, Rules rules) const {
  const Grid& grid = result_grid_;
  if (std::isnan(actual) || !(std::abs(exact) < grid.overflow_threshold())) {
    const Real rounded = rounded_to(real_type(result_type_), exact);
    if (actual == rounded || (std::isnan(actual) && std::isnan(rounded))) return 0;
    if (std::isnan(actual) || !std::isfinite(exact)) return HUGE_VALL;
  }
  if (actual == 0) {
    const Real reach = rules.flushed_result ? grid.least_normal : 0;
    // A part that is tiny beside the other is lost in the error, and its sign with it.
    const Real tiny = is_complex(result_type_) ? 0 : std::max<Real>(reach, grid.least_ulp);
    const bool has_wrong_sign = std::signbit(actual) != std::signbit(exact);
    if (rules.signed_zeros && has_wrong_sign && std::abs(exact) <= tiny) return HUGE_VALL;
    return std::max<Real>(std::abs(exact) - reach, 0);
  }
  // An infinity counts as the number after the greatest.
  if (std::isinf(actual)) actual = std::copysign(Real{grid.greatest} + grid.greatest_ulp, actual);
  return std::abs(actual - exact);
}

bool Judge::is_excused(const Operands& operands, Number exact, Number actual) const {
  const auto passes = [&](const Operands& used, Number result) {
    Rules rules = rules_for(used);
    rules.flushed_result = flushes_ != Flushes::None;
    if (flushes_ == Flushes::EitherSign && result != Number(0)) rules.signed_zeros = false;
    const Deviation found = deviation(result, actual, rules);
    return found.is_within(tolerance_) ||
           (options_.wider_tolerance &&
            found.is_within(options_.wider_tolerance(used[0], used[1])));
  };
  return passes(operands, exact) ||
         std::ranges::any_of(substitutes(operands), [&](const Operands& used) {
           return passes(used, exact_result(used));
         });
}

}  // namespace tenfold::accuracy
