// The complex exponential, and the hyperbolic and trigonometric functions.
#include <cmath>
#include <numbers>

#include "math/complex_parts.h"
#include "math/real.h"

namespace tenfold::math {
namespace {

// e^x overflows before its product with a sine does. So a large x loses kReserve, whose exponential
// is multiplied in last.
constexpr double kReserve = 700;
constexpr double kExpOfReserve = 1.0142320547350045e304;

// (a cos y, b sin y), times the reserve where one was held back.
Complex rotate(Value a, Value b, Value y, Value has_reserve) {
  const Value reserve = select(has_reserve, kExpOfReserve, constant_like(y, 1));
  return {absorbing_product(a, cos(y)) * reserve, absorbing_product(b, sin(y)) * reserve};
}

// An infinite amplitude at an unknown angle is still infinite.
Complex keep_infinite(const Complex& result, Value is_unbounded, Value angle) {
  return {select(is_unbounded & ~is_finite(angle), INFINITY, result.re), result.im};
}

Complex exp_f64(const Complex& z) {
  const Value is_large = z.re > kReserve;
  // Only -inf may make the amplitude a zero that absorbs an unknown angle.
  const Value x = select(is_finite(z.im) | is_infinite(z.re), z.re, NAN);
  const Value amplitude = exp(select(is_large, x - kReserve, x));
  return keep_infinite(rotate(amplitude, amplitude, z.im, is_large), equal(z.re, INFINITY), z.im);
}

// e^x cos y - 1 = expm1(x) cos y - 2 sin^2(y/2), which does not cancel near zero.
Complex expm1_f64(const Complex& z) {
  const Complex power = exp_f64(z);
  const Value half_sine = sin(0.5 * z.im);
  const Value cosine = cos(z.im);
  const Value cosine_less_one = select(cosine < 0.5, cosine - 1.0, -2.0 * half_sine * half_sine);
  const Value near = multiply_add(expm1(z.re), cosine, cosine_less_one);
  return {select((abs(z.re) < 1.0) & (cosine > 0.0), near, power.re - 1.0), power.im};
}

// With f64's bits to spare, subtracting 1 loses too many only where a short series is enough.
Complex expm1_for_c64(const Complex& z) {
  const Complex power = exp_f64(z);
  const Value sine = sin(z.im);
  const Value near = z.re * (1.0 + 0.5 * z.re) - (0.5 + 0.5 * z.re) * sine * sine;
  const Value is_near = (abs(z.re) + abs(sine) < 0x1p-13) & (power.re > 0.0);
  return {select(is_near, near, power.re - 1.0), power.im};
}

Complex logistic_f64(const Complex& z) {
  const Complex one = {constant_like(z.re, 1), constant_like(z.re, 0)};
  const Value is_left = z.re < 0.0;
  const Complex power = exp(choose(is_left, z, -z));
  return choose(is_left, power, one) / (one + power);
}

enum class Hyperbolic : uint8_t { Sine, Cosine };

Complex hyperbolic(Hyperbolic which, const Complex& z) {
  // Far out, sinh and cosh are both e^|x|/2.
  const Value is_large = abs(z.re) > kReserve;
  const Value half_power = 0.5 * exp(abs(z.re) - kReserve);
  const Value sine = select(is_large, copy_sign(half_power, z.re), sinh(z.re));
  const Value cosine = select(is_large, half_power, cosh(z.re));
  const Complex result = which == Hyperbolic::Sine ? rotate(sine, cosine, z.im, is_large)
                                                   : rotate(cosine, sine, z.im, is_large);
  return keep_infinite(result, is_infinite(z.re), z.im);
}

// tanh keeps each axis, whatever the other part is.
Complex keep_zeros(const Complex& z, const Complex& result) {
  return {select(equal(z.re, 0.0), z.re, copy_sign(result.re, z.re)),
          select(equal(z.im, 0.0), z.im, result.im)};
}

// (sinh x cosh x + i sin y cos y) / (sinh^2 x + cos^2 y), whose denominator cannot cancel.
Complex tanh_f64(const Complex& z) {
  const Value sine = sin(z.im);
  const Value cosine = cos(z.im);
  const Value s = sinh(z.re);
  const Pair s_squared = exact_product(s, s);
  const Pair cos_squared = exact_product(cosine, cosine);
  const Pair sum = exact_sum(s_squared.high, cos_squared.high);
  const Pair denominator = {sum.high, sum.low + (s_squared.low + cos_squared.low)};
  // With cosh derived from sinh, the error of sinh largely cancels in the quotient.
  const Pair re = exact_product(s, sqrt(multiply_add(s, s, 1.0))) / denominator;
  const Pair im = exact_product(sine, cosine) / denominator;
  const Complex near = keep_zeros(z, {re.rounded(), copy_sign(im.rounded(), im.high)});

  const Value is_far = (abs(z.re) > 22.0) & (is_finite(z.im) | is_infinite(z.re));
  const Value decay = exp(-2.0 * abs(z.re));
  return choose(is_far, {copy_sign(1.0, z.re), absorbing_product(4.0 * sine * cosine, decay)},
                near);
}

// The same formula. An f32 result stops changing long before the square overflows in f64.
Complex tanh_for_c64(const Complex& z) {
  const Value x = min(300.0, abs(z.re));
  const Value s = sinh(x);
  const Value cosine = cos(z.im);
  const Value inverse = 1.0 / multiply_add(s, s, cosine * cosine);
  const Value im = sin(z.im) * cosine * inverse;
  const Complex limit = {constant_like(x, 1), select(is_nan(im), 0.0, im)};
  return keep_zeros(z, choose(is_infinite(z.re), limit, {s * cosh(x) * inverse, im}));
}

}  // namespace

Complex exp(const Complex& z) {
  return call_in_f64("complex.exp", z, exp_f64);
}

Complex exp2(const Complex& z) {
  return call_in_f64("complex.exp2", z, [](const Complex& u) {
    return exp(Complex{u.re * std::numbers::ln2, u.im * std::numbers::ln2});
  });
}

Complex expm1(const Complex& z) {
  return call_in_f64("complex.expm1", z, is_f32(z.re) ? expm1_for_c64 : expm1_f64);
}

Complex logistic(const Complex& z) {
  return call_in_f64("complex.logistic", z, logistic_f64);
}

Complex sinh(const Complex& z) {
  return call_in_f64("complex.sinh", z,
                     [](const Complex& u) { return hyperbolic(Hyperbolic::Sine, u); });
}

Complex cosh(const Complex& z) {
  return call_in_f64("complex.cosh", z,
                     [](const Complex& u) { return hyperbolic(Hyperbolic::Cosine, u); });
}

Complex tanh(const Complex& z) {
  return call_in_f64("complex.tanh", z, is_f32(z.re) ? tanh_for_c64 : tanh_f64);
}

Complex sin(const Complex& z) {
  return over_i(sinh(times_i(z)));
}

Complex cos(const Complex& z) {
  return cosh(times_i(z));
}

Complex tan(const Complex& z) {
  return over_i(tanh(times_i(z)));
}

}  // namespace tenfold::math
