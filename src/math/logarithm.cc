// The logarithm, and the inverse hyperbolic functions.
#include "math/logarithm.h"

#include <cmath>
#include <numbers>

#include "math/coefficients.h"
#include "math/real.h"

namespace tenfold::math {
namespace {

// x = 2^exponent (1 + f), where -1/4 <= f < 1/2.
struct Reduction {
  Value exponent;
  /// The exponent as an integer, in the position of a float's exponent field.
  Value field;
  Value f;
  /// 2 + f, which need not wait for f.
  Value f_plus_two;
};

// `x` is positive and normal.
Reduction reduce(Value x) {
  const int width = mantissa_bits(x);
  const Value moved = to_bits(x) - to_bits(constant_like(x, 0.75));
  const Value field = moved & -(int64_t{1} << width);
  // Only the upper half is converted, as few vector units convert 64-bit integers.
  const int dropped = x.type().bits() - 32;
  const Value upper = convert(moved >> dropped, Scalar::S32);
  const Value exponent = convert(upper >> (width - dropped), x.type().scalar);
  const Value significand = from_bits(to_bits(x) - field);
  return {exponent, field, significand - 1.0, significand + 1.0};
}

Reduction reduce_with_subnormals(Value x) {
  const int shift = mantissa_bits(x) + 1;
  const Value is_subnormal = x < smallest_normal(x);
  Reduction reduction = reduce(select(is_subnormal, x * two_to(shift), x));
  reduction.exponent = select(is_subnormal, reduction.exponent - shift, reduction.exponent);
  return reduction;
}

// log1p(f) - f + addend, where the addend is small.
Value curvature_plus(const Reduction& x, Value addend) {
  const Value f = x.f;
  if (is_f32(f)) return multiply_add(f * f, polynomial(f, kLog1p), addend);
  // With s = f/(2 + f), log1p(f) = 2s + s^3 P(s^2), and 2s = f - f^2/2 + s f^2/2.
  const Value s = f / x.f_plus_two;
  const Value z = s * s;
  const Value half_square = 0.5 * f * f;
  const Value small =
      multiply_add(s * z, polynomial(z, kLogRatio), multiply_add(s, half_square, addend));
  return multiply_add(-0.5 * f, f, small);
}

Value log_of_reduced(const Reduction& x) {
  const std::span<const double> ln2 = kLn2(x.f);
  const Pair linear = exact_ordered_sum(x.exponent * ln2[0], x.f);
  return linear.high + curvature_plus(x, multiply_add(x.exponent, ln2[1], linear.low));
}

Value log2_of_reduced(const Reduction& x) {
  const Pair natural = exact_ordered_sum(x.f, curvature_plus(x, constant_like(x.f, 0)));
  const double high = is_f32(x.f) ? std::numbers::log2e_v<float> : std::numbers::log2e;
  constexpr double kLog2eTail = 0x1.777d0ffda0d24p-56;
  const double low = (std::numbers::log2e - high) + kLog2eTail;
  const Pair fraction = natural * Pair{constant_like(x.f, high), constant_like(x.f, low)};
  const Pair sum = exact_ordered_sum(x.exponent, fraction.high);
  return sum.high + (sum.low + fraction.low);
}

template <Value (*OfReduced)(const Reduction&)>
Value of_anything(Value x) {
  const Value special = select(equal(x, 0.0), -INFINITY, select(x < 0.0, NAN, x));
  return select((x > 0.0) & (x < INFINITY), OfReduced(reduce_with_subnormals(x)), special);
}

Value is_not_positive_normal(Value x) {
  return is_outside(x, smallest_normal(x), INFINITY);
}

Pair constant_fraction(Value model, double numerator, double denominator) {
  const double high = numerator / denominator;
  const double low = std::fma(-high, denominator, numerator) / denominator;
  return {constant_like(model, high), constant_like(model, low)};
}

// Beyond this, asinh(x) and acosh(x) are log(2x) in f64.
constexpr double kLarge = 0x1p28;

// log1p(near), or log(2x) for a large x, whose `near` may have overflowed.
Value log1p_or_log_of_twice(Value near, Value x) {
  const Value is_large = x > kLarge;
  const Value result = log1p(select(is_large, x, near));
  // The 1 that log1p adds is taken off again to first order.
  return select(is_large, result + (std::numbers::ln2 - 1.0 / x), result);
}

// Below this, asinh(x) and atanh(x) round to x in f32.
constexpr double kTinyF32 = 0x1p-12;

// The textbook formulas, whose cancellation f64 has the bits to spare for.
Value asinh_f32(Value x) {
  const Value a = widen(abs(x));
  const Value result = narrow(log_for_f32(a + sqrt(multiply_add(a, a, 1.0))));
  return select(is_outside(abs(x), kTinyF32, INFINITY), x, copy_sign(result, x));
}

Value acosh_f32(Value x) {
  const Value a = widen(x);
  const Value result = narrow(log_for_f32(a + sqrt(multiply_add(a, a, -1.0))));
  return select(is_outside(x, 1, INFINITY), select(x < 1.0, NAN, x), result);
}

Value atanh_f32(Value x) {
  const Value a = abs(x);
  const Value result = 0.5 * narrow(log_for_f32((1.0 + widen(a)) / (1.0 - widen(a))));
  const Value special = select(a > 1.0, NAN, select(equal(a, 1.0), INFINITY, a));
  return copy_sign(select(is_outside(a, kTinyF32, 1), special, result), x);
}

}  // namespace

Value log_of_normal(Value x) {
  return log_of_reduced(reduce(x));
}

Value log(Value x) {
  if (is_f32(x) && !has_fma(x)) return narrow(log(widen(x)));

  return patch(log_of_normal(x), x, "log.rare", is_not_positive_normal,
               of_anything<log_of_reduced>);
}

Value log2(Value x) {
  if (is_f32(x) && !has_fma(x)) return narrow(log2(widen(x)));

  return patch(log2_of_reduced(reduce(x)), x, "log2.rare", is_not_positive_normal,
               of_anything<log2_of_reduced>);
}

Value log1p(Value x) {
  if (is_f32(x) && !has_fma(x)) return narrow(log1p(widen(x)));

  // The rounded sum only chooses the exponent. f comes from x itself, and is exact.
  Reduction reduction = reduce(x + 1.0);
  const Value scale = from_bits(to_bits(constant_like(x, 1)) - reduction.field);
  reduction.f = multiply_add(x, scale, scale - 1.0);
  reduction.f_plus_two = reduction.f + 2.0;
  const Value usual = copy_sign(log_of_reduced(reduction), x);

  const auto is_rare = [](Value y) { return is_outside(y + 1.0, smallest_normal(y), 0x1p100); };
  return patch(usual, x, "log1p.rare", is_rare,
               [](Value y) { return of_anything<log_of_reduced>(y + 1.0); });
}

Pair precise_log(Value x) {
  const auto [exponent, field, f, f_plus_two] = reduce_with_subnormals(x);
  const Value two = constant_like(x, 2);
  const Value zero = constant_like(x, 0);
  const Pair s = Pair{f, zero} / exact_ordered_sum(two, f);
  const Pair z = s * s;

  Pair sum = z * polynomial(z.rounded(), kLogRatioTail);
  sum = z * ordered_sum(constant_fraction(x, 2, 5), sum);
  sum = z * ordered_sum(constant_fraction(x, 2, 3), sum);
  sum = s * ordered_sum({two, zero}, sum);
  sum = ordered_sum({exponent * kLn2.f64[0], exponent * kLn2.f64[1]}, sum);
  return exact_ordered_sum(sum.high, sum.low);
}

Value log_for_f32(Value x) {
  const auto [exponent, field, f, f_plus_two] = reduce(x);
  const Value s = f / f_plus_two;
  const Value z = s * s;
  const Value slope = multiply_add(horner(z, kLogRatio.f32), z, 2.0);
  return multiply_add(s, slope, exponent * std::numbers::ln2);
}

Value asinh(Value x) {
  if (is_f32(x)) return asinh_f32(x);
  const Value a = abs(x);
  const Value near = a + a * a / (1.0 + sqrt(multiply_add(a, a, 1.0)));
  return copy_sign(log1p_or_log_of_twice(near, a), x);
}

Value acosh(Value x) {
  if (is_f32(x)) return acosh_f32(x);
  const Value t = select(x < 1.0, NAN, x - 1.0);
  return log1p_or_log_of_twice(t + sqrt(multiply_add(t, t, t + t)), x);
}

Value atanh(Value x) {
  if (is_f32(x)) return atanh_f32(x);
  const Value a = abs(x);
  const Value twice = a + a;
  // 2a/(1 - a), with its leading term kept exact while that matters.
  const Value is_small = a < 0.5;
  const Value quotient = select(is_small, twice * a, twice) / (1.0 - a);
  return copy_sign(0.5 * log1p(select(is_small, twice + quotient, quotient)), x);
}

}  // namespace tenfold::math
