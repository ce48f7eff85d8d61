// The exponential, and the functions that are a few operations away from it.
#include "math/exponential.h"

#include <numbers>

#include "math/coefficients.h"
#include "math/real.h"

namespace tenfold::math {
namespace {

using std::numbers::ln2;

// Keeps a NaN.
Value clamp(Value x, double low, double high) {
  return min(high, max(low, x));
}

// x = n log(2) + r, where n is whole and |r| <= log(2)/2.
struct ReducedPower {
  Value n;
  /// An integer whose low bits are n plus the bias that was asked for.
  Value biased;
  /// `high` is exact, and `low` is not below its last place.
  Pair r;
  Value rounded_r;
};

// Floats of this size have no fraction, so adding it rounds and leaves a biased integer in the low
// bits.
double shifter_for(Value x, int bias) {
  return 1.5 * two_to(mantissa_bits(x)) + bias;
}

ReducedPower reduce_power(Value x, int bias) {
  const double shifter = shifter_for(x, bias);
  const Value shifted = multiply_add(x, std::numbers::log2e, shifter);
  const Value n = shifted - shifter;
  const Value high = multiply_add(n, -kLn2(x)[0], x);
  return {n, to_bits(shifted), {high, n * -kLn2(x)[1]}, multiply_add(n, -kLn2(x)[1], high)};
}

Value power_of_two(Value biased) {
  return from_bits(biased << mantissa_bits(from_bits(biased)));
}

// Takes an exponent with twice the usual bias and applies it in two halves, which reaches
// subnormal and infinite results with one rounding.
Value scale_in_halves(Value x, Value doubly_biased) {
  const Value half = doubly_biased >> 1;
  return x * power_of_two(half) * power_of_two(doubly_biased - half);
}

// The same for e^r in f64, arranged so that only the polynomial waits for anything: the low part
// of r enters as a factor 1 + low, and the first half of the scale is applied beforehand.
Value scaled_exp_of_reduced(const Pair& r, Value doubly_biased) {
  const Value half = doubly_biased >> 1;
  const Value scale = power_of_two(half);
  const Value square = r.high * r.high;
  const std::span<const double> c = kExp.f64;
  const Value curve =
      multiply_add(estrin(r.high, c.subspan(2)), square, horner(r.high, c.first(2)));

  const Pair linear = exact_ordered_sum(scale, scale * r.high);
  const Value weight = square * multiply_add(scale, r.low, scale);
  const Value tail = multiply_add(weight, curve, multiply_add(linear.high, r.low, linear.low));
  return (linear.high + tail) * power_of_two(doubly_biased - half);
}

// The range beyond which e^x 2^shift is certainly zero or infinite. At the low end both halves of
// the scale are zero, which spares masked inputs such as -inf the cost of an underflow.
Value clamp_for_exp(Value x, int shift) {
  return clamp(x, -(2 * exponent_bias(x) + shift) * ln2, (exponent_bias(x) + 8) * ln2);
}

// e^r in the fewest instructions. It stays within 1 ULP in f32 only if they are fused.
Value short_exp_of_reduced(Value r) {
  return multiply_add(multiply_add(horner(r, kExp.f32), r, 1.0), r, 1.0);
}

// e^x 2^shift + addend, where the first term is a normal number. The result is not normalised.
Pair exp_plus(Value x, int shift, double addend) {
  const ReducedPower reduction = reduce_power(x, exponent_bias(x) + shift);
  const Value scale = power_of_two(reduction.biased);
  const Value r = reduction.rounded_r;
  const Value curve = multiply_add(r * r, polynomial(r, kExpm1), reduction.r.low);

  // Products with the scale are exact.
  const Pair base = exact_sum(scale, constant_like(x, addend));
  const Pair linear = exact_ordered_sum(base.high, scale * reduction.r.high);
  return {linear.high, multiply_add(scale, curve, linear.low + base.low)};
}

// Beyond this, e^-x vanishes beside 1.
double saturation(Value x) {
  return (mantissa_bits(x) + 4) * ln2;
}

// x + x^3 P(x^2).
Value odd_polynomial(Value x, const Series& coefficients) {
  const Value square = x * x;
  return multiply_add(x * square, polynomial(square, coefficients), x);
}

}  // namespace

Value scaled_exp(Value x, int shift) {
  if (is_f32(x) && !has_fma(x)) return narrow(exp_for_f32(widen(x)) * two_to(shift));

  const ReducedPower reduction =
      reduce_power(clamp_for_exp(x, shift), 2 * exponent_bias(x) + shift);
  if (!is_f32(x)) return scaled_exp_of_reduced(reduction.r, reduction.biased);
  return scale_in_halves(short_exp_of_reduced(reduction.rounded_r), reduction.biased);
}

Value exp(Value x) {
  return scaled_exp(x, 0);
}

Value exp(const Pair& x) {
  const Value clamped = clamp_for_exp(x.high, 0);
  const ReducedPower reduction = reduce_power(clamped, 2 * exponent_bias(clamped));
  const Pair r = {reduction.r.high, reduction.r.low + select(equal(clamped, x.high), x.low, 0.0)};
  return scaled_exp_of_reduced(r, reduction.biased);
}

// The square is not rounded until the multiple of log(2) has been taken off.
Value scaled_gaussian(Value x, Value tiny, const Pair& factor) {
  const ReducedPower reduction = reduce_power(-x * x, 2 * exponent_bias(x));
  const Value high = multiply_add(-x, x, reduction.n * -kLn2(x)[0]);
  const Value low = multiply_add(reduction.n, -kLn2(x)[1], tiny);
  const Value r = high + low;
  const Value growth = high + multiply_add(r * r, horner(r, kExp.f32), low);
  const Value product = factor.high + multiply_add(factor.high, growth, factor.low);
  return scale_in_halves(product, reduction.biased);
}

Value exp_for_f32(Value x) {
  const Value clamped = clamp(x, -200, 200);
  const ReducedPower reduction = reduce_power(clamped, exponent_bias(x));
  const Value r = multiply_add(reduction.n, -ln2, clamped);
  return short_exp_of_reduced(r) * power_of_two(reduction.biased);
}

Value exp2(Value x) {
  if (is_f32(x) && !has_fma(x)) return narrow(exp2(widen(x)));

  const int bias = exponent_bias(x);
  const Value clamped = clamp(x, -2 * bias, bias + 8);
  const double shifter = shifter_for(x, 2 * bias);
  const Value shifted = clamped + shifter;
  const Value r = clamped - (shifted - shifter);
  return scale_in_halves(multiply_add(polynomial(r, kExp2), r, 1.0), to_bits(shifted));
}

Value expm1(Value x) {
  if (is_f32(x) && !has_fma(x)) return narrow(expm1(widen(x)));

  // Half of the result is computed, as 2^n overflows a little before e^x does.
  const Value clamped = clamp(x, -saturation(x), (exponent_bias(x) + 1.25) * ln2);
  const Value result = exp_plus(clamped, -1, -0.5).rounded() * 2.0;
  return select(abs(x) < two_to(-mantissa_bits(x) - 2), x, result);
}

Value logistic(Value x) {
  // The denominator is scaled down so that it stays finite until the result underflows.
  const int shift = -2 * mantissa_bits(x);
  const double underflow = (exponent_bias(x) + mantissa_bits(x) + 2) * ln2;
  const Pair sum = exp_plus(clamp(-x, -saturation(x), underflow), shift, two_to(shift));
  return reciprocal(exact_ordered_sum(sum.high, sum.low)) * two_to(shift);
}

Value tanh(Value x) {
  if (is_f32(x) && !has_fma(x)) return narrow(tanh(widen(x)));

  const Value a = abs(x);
  const Value doubled = min(saturation(x), a + a);
  const ReducedPower reduction = reduce_power(doubled, exponent_bias(x));
  const Value r = is_f32(x) ? fma(reduction.n, -ln2, doubled) : reduction.rounded_r;
  const Value scale = power_of_two(reduction.biased);
  if (!is_f32(x)) {
    const Value growth = multiply_add(r * r, polynomial(r, kExpm1), r);
    const Value less_one = multiply_add(scale, growth, scale - 1.0);
    return copy_sign(less_one / (less_one + 2.0), x);
  }
  // From 1 on, tanh(a) = 1 - 2/(e^2a + 1) damps the errors of the exponential fourfold.
  const Value slope = multiply_add(polynomial(r, kExp), r, 1.0);
  const Value denominator = multiply_add(slope, r * scale, scale + 1.0);
  return copy_sign(select(a < 1.0, odd_polynomial(a, kTanh), 1.0 - 2.0 / denominator), x);
}

Value sinh(Value x) {
  const Value a = abs(x);
  const Value half = scaled_exp(a, -1);
  return copy_sign(select(a < 1.0, odd_polynomial(a, kSinh), half - 0.25 / half), x);
}

Value cosh(Value x) {
  const Value half = scaled_exp(abs(x), -1);
  return half + 0.25 / half;
}

}  // namespace tenfold::math
