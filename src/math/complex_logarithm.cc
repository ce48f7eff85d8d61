// The complex logarithm, and the functions built on it: powers and the inverse trigonometric and
// hyperbolic functions.
#include <cmath>
#include <numbers>

#include "math/complex_parts.h"
#include "math/real.h"

namespace tenfold::math {
namespace {

using std::numbers::ln2;

// Beyond this, 1 vanishes beside the square of a part.
constexpr double kLargePart = 0x1p28;

Value is_large(const Complex& z) {
  return (abs(z.re) > kLargePart) | (abs(z.im) > kLargePart);
}

Value log_of_magnitude(const Complex& z) {
  const Value scale = scale_for_squares(z.re, z.im);
  const Value shift =
      select(equal(scale, 1.0), 0.0, copy_sign(kScaleForSquaresExponent * ln2, scale - 1.0));
  return log(hypot(z.re * scale, z.im * scale)) - shift;
}

// x^2 + y^2 + addend, accurate also where the terms cancel.
Value norm_plus(const Complex& z, Value addend) {
  const Pair first = exact_product(z.re, z.re);
  const Pair second = exact_product(z.im, z.im);
  const Pair partial = exact_sum(first.high, addend);
  return (partial.high + second.high) + (partial.low + (first.low + second.low));
}

// `excess` is |z|^2 - 1, which says more than z's rounded magnitude near the unit circle.
Complex log_with_excess(const Complex& z, Value excess) {
  const Value is_near_circle = (excess > -0.75) & (excess < 8.0);
  return {select(is_near_circle, 0.5 * log1p(excess), log_of_magnitude(z)), atan2(z.im, z.re)};
}

// With z = sin(u + iv) folded into the first quadrant: tan u = |x| / adjacent.
struct ComplexArcsine {
  Value adjacent;
  Value v;
};

// After Hull, Fairgrieve and Tang. cosh v = A, the mean of the distances from z to 1 and -1, so
// adjacent = sqrt((A - x)(A + x)) and sinh v = sqrt((A - 1)(A + 1)). Of the two differences, one
// is a plain sum of positive terms, and the other such a sum times y^2.
ComplexArcsine arcsine(const Complex& z) {
  const Value x = abs(z.re);
  const Value y = abs(z.im);
  const Value left = hypot(x + 1.0, y);
  const Value right = hypot(x - 1.0, y);
  const Value mean = 0.5 * (left + right);
  const Value inverse_left_sum = 1.0 / (left + (x + 1.0));
  const Value right_sum = right + abs(x - 1.0);

  const auto root_of_product = [&](Value has_y_squared, Value sum) {
    const Value difference = select(has_y_squared, inverse_left_sum + 1.0 / right_sum,
                                    multiply_add(y * y, inverse_left_sum, right_sum));
    return select(has_y_squared, y, 1.0) * sqrt(0.5 * sum * difference);
  };
  const Value adjacent = select(is_large(z), y, root_of_product(x > 1.0, mean + x));
  const Value v =
      select(is_large(z), log_of_magnitude(z) + ln2, asinh(root_of_product(x < 1.0, mean + 1.0)));
  return {select(equal(x, 0.0), 1.0, adjacent), v};
}

Complex asin_f64(const Complex& z) {
  const auto [adjacent, v] = arcsine(z);
  return {atan2(z.re, adjacent), copy_sign(v, z.im)};
}

Complex acos_f64(const Complex& z) {
  const auto [adjacent, v] = arcsine(z);
  return {atan2(adjacent, z.re), copy_sign(v, -z.im)};
}

// (log(1 + z) - log(1 - z)) / 2, with the logarithms and the angles each merged into one.
Complex atanh_f64(const Complex& z) {
  const Value x = abs(z.re);
  const Value y = abs(z.im);
  const Value gap = 1.0 - x;
  const Value usual = 0.25 * log1p(4.0 * x / multiply_add(gap, gap, y * y));
  const Value beside_pole = 0.5 * (ln2 - log(y));
  const Value half_length = hypot(0.5 * x, 0.5 * y);
  const Value far = select(is_infinite(z), 0.0, 0.25 * x / half_length / half_length);
  Value re = select(equal(x, 1.0) & (y < 1 / kLargePart), beside_pole, usual);
  re = select(equal(x, 0.0), 0.0, select(is_large(z), far, re));

  const Value angle = 0.5 * atan2(y + y, 0.0 - norm_plus(z, constant_like(x, -1)));
  const Value is_quarter_turn = is_infinite(y) | (abs(x) + y > kLargePart * kLargePart);
  return {copy_sign(re, z.re),
          copy_sign(select(is_quarter_turn, std::numbers::pi / 2, angle), z.im)};
}

Complex pow_f64(const Complex& z, const Complex& w) {
  const Complex zero = {constant_like(z.re, 0), constant_like(z.re, 0)};
  const Complex one = {constant_like(z.re, 1), zero.im};
  const Complex power = choose(is_zero(z) & (w.re > 0.0), zero, exp(w * log(z)));
  return choose(is_zero(w) | is_zero(z - one), one, power);
}

Complex swapped(const Complex& z) {
  return {z.im, z.re};
}

}  // namespace

Complex log(const Complex& z) {
  return call_in_f64("complex.log", z, [](const Complex& u) {
    return log_with_excess(u, norm_plus(u, constant_like(u.re, -1)));
  });
}

Complex log1p(const Complex& z) {
  return call_in_f64("complex.log1p", z, [](const Complex& u) {
    return log_with_excess({u.re + 1.0, u.im}, norm_plus(u, u.re + u.re));
  });
}

Complex log2(const Complex& z) {
  return call_in_f64("complex.log2", z, [](const Complex& u) -> Complex {
    const Complex natural = log(u);
    return {select(equal(u.im, 0.0), log2(abs(u.re)), natural.re * std::numbers::log2e),
            natural.im * std::numbers::log2e};
  });
}

Complex pow(const Complex& z, const Complex& w) {
  return call_in_f64("complex.pow", z, w, pow_f64);
}

Complex asin(const Complex& z) {
  return call_in_f64("complex.asin", z, asin_f64);
}

Complex acos(const Complex& z) {
  return call_in_f64("complex.acos", z, acos_f64);
}

Complex atan(const Complex& z) {
  return over_i(atanh(times_i(z)));
}

Complex asinh(const Complex& z) {
  return swapped(asin(swapped(z)));
}

Complex acosh(const Complex& z) {
  const Complex angle = acos(z);
  return {abs(angle.im), copy_sign(angle.re, z.im)};
}

Complex atanh(const Complex& z) {
  return call_in_f64("complex.atanh", z, atanh_f64);
}

Complex atan2(const Complex& y, const Complex& x) {
  return call_in_f64("complex.atan2", y, x, [](const Complex& v, const Complex& u) {
    return over_i(log((u + times_i(v)) / sqrt(u * u + v * v)));
  });
}

}  // namespace tenfold::math
