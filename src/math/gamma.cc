// The logarithm of the gamma function, and its derivatives. All are evaluated in f64.
#include <cmath>

#include "math/coefficients.h"
#include "math/exponential.h"
#include "math/logarithm.h"
#include "math/real.h"
#include "math/special.h"

namespace tenfold::math {
namespace {

// From here on, Stirling's formula takes over.
constexpr double kLargeArgument = 2.25;
// Down to here, lgamma does without reflection.
constexpr double kLowestDirect = -0.75;

// lgamma(x) = curve + weight (log(argument) - offset) + offset (log(2 pi) - 1)/2. The offset is 1
// for a large x. A smaller one is moved to 2 + t by the recurrence, and has the offset 0.
struct LgammaTerms {
  Value curve;
  Value weight;
  Value argument;
  Value offset;
};

LgammaTerms lgamma_terms(Value given) {
  const Value x = widen(given);
  const Value is_large = x > kLargeArgument;
  const Value is_near_two = x > 1.25;
  const Value is_near_one = x > 0.25;
  const Value t = select(is_near_two, x - 2.0, select(is_near_one, x - 1.0, x));
  const Value zeros = t * (t + 1.0);
  const Value u = 1.0 / x;
  const Value divisor = select(is_near_two, 1.0, select(is_near_one, x, abs(zeros)));
  return {
      .curve = select(is_large, u * wide_polynomial(u, kLgammaTail, given),
                      zeros * wide_polynomial(t, kLgamma, given)),
      .weight = select(is_large, x - 0.5, -1.0),
      .argument = select(is_large, x, divisor),
      .offset = select(is_large, constant_like(x, 1), 0.0),
  };
}

// The two forms below need a finite x > kLowestDirect that is not zero.
Value direct_lgamma_f32(Value x) {
  const auto [curve, weight, argument, offset] = lgamma_terms(x);
  const Value rest = multiply_add(offset, kStirling.f64[0], curve);
  return narrow(multiply_add(weight, log_for_f32(argument) - offset, rest));
}

Pair direct_lgamma_f64(Value x) {
  const auto [curve, weight, argument, offset] = lgamma_terms(x);
  const Pair logarithm = precise_log(argument);
  const Pair product = (logarithm + Pair{-offset, constant_like(x, 0)}) * weight;
  const Pair rest = exact_ordered_sum(offset * kStirling.f64[0], curve);
  const Pair sum = product + Pair{rest.high, multiply_add(offset, kStirling.f64[1], rest.low)};
  const Value overflows = is_infinite(product.high);
  return {select(overflows, INFINITY, sum.high), select(overflows, 0.0, sum.low)};
}

Value is_pole(Value x) {
  return (x <= 0.0) & equal(floor(x), x);
}

// gamma(x) gamma(-x) = -pi / (x sin(pi x)).
Value reflected_lgamma(Value given) {
  const Value x = widen(given);
  const Value r = x - round_to_even(x);
  const Value sine = multiply_add(r * r * r, polynomial(r * r, kSinPi), r);
  const Value reflected = -(precise_log(abs(x * sine)) + direct_lgamma_f64(-x)).rounded();
  const Value special = select(is_nan(x), x, INFINITY);
  return round_like(given, select(is_pole(x) | ~is_finite(x), special, reflected));
}

// For a positive, finite argument. The result is an f64.
Value direct_digamma(Value given) {
  const Value x = widen(given);
  const std::span<const double> root = kDigammaRoot.f64;
  const Value curve = wide_polynomial(x - 1.0, kDigamma, given);
  const Value u = 1.0 / x;
  const Value tail = u * multiply_add(u, wide_polynomial(u, kDigammaTail, given), -0.5);
  if (is_f32(given))
    return select(x > kLargeArgument, log_for_f32(x) + tail, (x - root[0]) * curve * u);

  const Pair distance = exact_sum(x, constant_like(x, -root[0]));
  const Pair numerator = Pair{distance.high, distance.low - root[1]} * curve;
  return select(x > kLargeArgument, log(x) + tail, numerator.rounded() / x);
}

// digamma(x) = digamma(1 - x) - pi cot(pi x).
Value reflected_digamma(Value given) {
  const Value x = widen(given);
  const Value r = x - round_to_even(x);
  const Value zeros = residual(-4.0 * r, r, constant_like(r, 1));
  const Value cotangent = multiply_add(zeros * r * r, polynomial(r * r, kCotPi), zeros) / r;
  const Value reflected = direct_digamma(1.0 - x) - cotangent;
  const Value at_pole = select(equal(x, 0.0), -1.0 / x, NAN);
  return round_like(given, select(is_pole(x), at_pole, select(x < 0.0, reflected, x)));
}

}  // namespace

Value lgamma(Value x) {
  const auto is_rare = [](Value y) {
    return ~((y > kLowestDirect) & (y < INFINITY)) | equal(y, 0.0);
  };
  const Value usual = is_f32(x) ? direct_lgamma_f32(x) : direct_lgamma_f64(x).rounded();
  return patch(usual, x, "lgamma.reflected", is_rare, reflected_lgamma);
}

Value digamma(Value x) {
  const auto is_rare = [](Value y) { return ~((y > 0.0) & (y < INFINITY)); };
  return patch(round_like(x, direct_digamma(x)), x, "digamma.reflected", is_rare,
               reflected_digamma);
}

// (-1)^(n + 1) n! zeta(n + 1, x).
Value polygamma(Value n, Value x) {
  const auto body = [](const Values& in) {
    const Value s = in[0] + 1.0;
    const Pair log_factorial = direct_lgamma_f64(s);
    const Value factorial = exp(exact_sum(log_factorial.high, log_factorial.low));
    const Value is_even = equal(floor(0.5 * s), 0.5 * s);
    const Value derivative = select(is_even, factorial, -factorial) * zeta(s, in[1]);
    const Value result = select(equal(in[0], 0.0), digamma(in[1]), derivative);
    return Values{select(equal(floor(in[0]), in[0]), result, NAN)};
  };
  const Values operands = with_equal_lanes({widen(n), widen(x)});
  return round_like(x, x.builder().call("polygamma", operands, body).front());
}

}  // namespace tenfold::math
