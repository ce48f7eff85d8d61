// The fused multiply-add without its instruction, by Boldo and Melquiond's rounding to odd.
#include "math/arithmetic.h"
#include "math/real.h"

namespace tenfold::math {
namespace {

using kernel::Scalar;

constexpr int kBias = 1023;
constexpr int kMantissaBits = 52;

// An inexact sum goes to the neighbour whose last bit is set, so a later rounding sees no false
// tie.
Value sum_to_odd(Value a, Value b) {
  const auto [high, low] = exact_sum(a, b);
  const Value bits = to_bits(high);
  const Value truncated = select(has_sign_bit(high) ^ has_sign_bit(low), bits - 1, bits);
  return select(abs(low) > 0.0, from_bits(truncated | 1), high);
}

// Veltkamp's halves have 26 bits each, so that all their products are exact.
Pair halves(Value x) {
  const Value spread = x * (0x1p27 + 1);
  const Value high = spread - (spread - x);
  return {high, x - high};
}

Pair dekker_product(Value a, Value b) {
  const Pair x = halves(a);
  const Pair y = halves(b);
  const Value product = a * b;
  return {product,
          (((x.high * y.high - product) + x.high * y.low) + x.low * y.high) + x.low * y.low};
}

Value two_to_the(Value exponent) {
  return from_bits(bitcast(exponent + kBias, Scalar::U64) << kMantissaBits);
}

// significand 2^exponent, where 1 <= |significand| < 2.
struct Normalized {
  Value significand;
  Value exponent;
};

Normalized normalize(Value x) {
  const Value is_subnormal = abs(x) < smallest_normal(x);
  const Value bits = to_bits(select(is_subnormal, x * 0x1p54, x));
  const Value field = bitcast((bits >> kMantissaBits) & 0x7FF, Scalar::S64);
  const Value significand = (bits & ~0x7FF0000000000000) | 0x3FF0000000000000;
  return {from_bits(significand), select(is_subnormal, field - 54, field) - kBias};
}

// For finite operands that are not zero. All is scaled by 2^-exponent, to avoid both ends of the
// range. A term that is too small to matter but for its sign is moved closer to the other.
Value scaled_multiply_add(Value a, Value b, Value c) {
  const Normalized x = normalize(a);
  const Normalized y = normalize(b);
  const Normalized z = normalize(c);
  const Value exponent = max(x.exponent + y.exponent, z.exponent - 60);
  const Pair product = dekker_product(x.significand, y.significand);
  const Pair sum =
      exact_sum(z.significand * two_to_the(max(z.exponent - exponent, -160)), product.high);
  const Value tail = sum_to_odd(sum.low, product.low);
  const Value rounded = sum.high + tail;

  // Adding the least normal number makes the one rounding that of a subnormal result.
  const Value least_normal = two_to_the(max(1 - kBias - exponent, 1 - kBias));
  const Value shifter = copy_sign(least_normal, rounded);
  const Pair shifted = exact_sum(shifter, sum.high);
  const Value subnormal = (shifted.high + sum_to_odd(shifted.low, tail)) - shifter;
  const Value result = select(abs(rounded) <= least_normal, copy_sign(subnormal, rounded), rounded);
  return result * two_to_the(exponent >> 1) * two_to_the(exponent - (exponent >> 1));
}

}  // namespace

Value multiply_add_to_odd(Value a, Value b, Value c) {
  return sum_to_odd(widen(a) * widen(b), widen(c));
}

Value fused_multiply_add(Value a, Value b, Value c) {
  if (has_fma(a)) return fma(a, b, c);
  if (is_f32(a)) return narrow(multiply_add_to_odd(a, b, c));
  const auto body = [](const Values& in) {
    const auto is_ordinary = [](Value x) { return is_finite(x) & ~equal(x, 0.0); };
    const Value product = in[0] * in[1];
    const Value of_ordinary_factors =
        select(is_ordinary(in[2]), scaled_multiply_add(in[0], in[1], in[2]),
               select(equal(in[2], 0.0), product, in[2]));
    return Values{
        select(is_ordinary(in[0]) & is_ordinary(in[1]), of_ordinary_factors, product + in[2])};
  };
  return a.builder().call("fma", with_equal_lanes({a, b, c}), body).front();
}

}  // namespace tenfold::math
