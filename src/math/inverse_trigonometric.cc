#include "math/coefficients.h"
#include "math/real.h"

namespace tenfold::math {
namespace {

// quarters pi/2 + angle, with one rounding of the result's size. `quarters` is 0, 1/2, 1 or 2.
Value add_quarter_turns(Value quarters, const Pair& angle) {
  const std::span<const double> half_pi = kHalfPi(quarters);
  const Pair sum = exact_ordered_sum(quarters * half_pi[0], angle.high);
  return sum.high + (sum.low + multiply_add(quarters, half_pi[1], angle.low));
}

// The polynomial covers |x| <= 1/2. Beyond that, acos(a) = 2 asin(sqrt((1 - a)/2)).
struct Arcsine {
  Value is_near_zero;
  /// asin(|x|) near zero, and otherwise acos(|x|).
  Pair angle;
};

Arcsine reduced_arcsine(Value x) {
  const Value a = abs(x);
  const Value is_near_zero = a <= 0.5;
  const Value z = select(is_near_zero, a * a, 0.5 - 0.5 * a);
  const Value head = select(is_near_zero, a, 2.0 * sqrt(z));
  return {is_near_zero, {head, head * z * polynomial(z, kAsin)}};
}

Pair negate_if(Value condition, const Pair& x) {
  return {select(condition, -x.high, x.high), select(condition, -x.low, x.low)};
}

}  // namespace

Value asin(Value x) {
  const auto [is_near_zero, angle] = reduced_arcsine(x);
  const Value quarters = select(is_near_zero, 0.0, constant_like(x, 1));
  return copy_sign(add_quarter_turns(quarters, negate_if(~is_near_zero, angle)), x);
}

Value acos(Value x) {
  const auto [is_near_zero, angle] = reduced_arcsine(x);
  const Value is_negative = x < 0.0;
  const Value quarters = select(is_near_zero, 1.0, select(is_negative, constant_like(x, 2), 0.0));
  return add_quarter_turns(quarters, negate_if(is_near_zero ^ is_negative, angle));
}

Value atan2(Value y, Value x) {
  const Value is_steep = abs(y) > abs(x);
  const Value smaller = select(is_steep, abs(x), abs(y));
  const Value larger = select(is_steep, abs(y), abs(x));
  // Two zeros lie on the axis, and two infinities on the diagonal.
  const Value on_tie = select(equal(larger, 0.0), 0.0, constant_like(larger, 1));
  const Value is_tie = equal(smaller, larger);
  const Value t = widen(select(is_tie, on_tie, smaller)) / widen(select(is_tie, 1.0, larger));

  const Value z = t * t;
  const Value curve = wide_polynomial(z, kAtan, x);
  const Value is_left = has_sign_bit(x);
  const Value quarters = select(is_steep, 1.0, select(is_left, constant_like(larger, 2), 0.0));
  const Value head = select(is_steep ^ is_left, -t, t);
  if (is_f32(x)) {
    const Value angle = multiply_add(head * z, curve, head);
    return copy_sign(narrow(multiply_add(widen(quarters), kHalfPi.f64[0], angle)), y);
  }
  return copy_sign(add_quarter_turns(quarters, {head, head * z * curve}), y);
}

// Measures the angle from the nearest of the axes and the diagonal. Where the quotient rounds, it
// is much smaller than the result, so f32 needs no wider arithmetic.
Value atan(Value x) {
  const Value a = abs(x);
  const Value is_turned = a > 0.6;
  const Value is_steep = a > 1 / 0.6;
  const Value t = select(is_steep, -1.0, select(is_turned, a - 1.0, a)) /
                  select(is_steep, a, select(is_turned, a + 1.0, 1.0));
  const Value quarters = select(is_steep, 1.0, select(is_turned, constant_like(x, 0.5), 0.0));
  const Value z = t * t;
  return copy_sign(add_quarter_turns(quarters, {t, t * z * polynomial(z, kShortAtan)}), x);
}

}  // namespace tenfold::math
