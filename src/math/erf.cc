// The error function, its complement and its inverse.
#include <cmath>

#include "math/coefficients.h"
#include "math/exponential.h"
#include "math/logarithm.h"
#include "math/real.h"

namespace tenfold::math {
namespace {

// erfc(|x|). What rounding takes from the quotient is given back through the exponent.
Value upper_tail_f32(Value x) {
  const Value a = min(10.1, abs(x));
  const Value divisor = multiply_add(a, 2.0, 1.0);
  const Value divisor_error = multiply_add(a, 2.0, 1.0 - divisor);
  const Value quotient = 1.0 / divisor;
  const Value lost = multiply_add(-quotient, divisor_error, multiply_add(-quotient, divisor, 1.0));

  const Value u = a / (a + 3.0);
  const Value excess = u * horner(u - 0.5, kErfcFromZero.f32);
  const Value factor = multiply_add(quotient, excess, quotient);
  return scaled_gaussian(a, lost, {factor, multiply_add(quotient, excess, quotient - factor)});
}

Value upper_tail_f64(Value x) {
  const Value a = min(27.3, abs(x));
  const Value one = constant_like(a, 1);
  const Value three = constant_like(a, 3);
  const Value curve = polynomial((exact_sum(a, -three) / exact_sum(a, three)).rounded(), kErfc);
  const Pair factor = exact_ordered_sum(one, curve) / exact_sum(one, a + a);
  const Value gaussian = exp(exact_product(-a, a));
  return multiply_add(gaussian, factor.high, gaussian * factor.low);
}

Value one_minus_square(Value x) {
  return residual(-x, x, constant_like(x, 1));
}

// One in 5,000 uniform numbers lies beyond this.
constexpr double kErfInvTailStart = 0.9998;

Value erf_inv_of_tail(Value x) {
  const Value a = widen(abs(x));
  const Value s = sqrt(-log_of_normal(one_minus_square(a)));
  const Value outside = select(equal(a, 1.0), constant_like(a, INFINITY), NAN);
  return copy_sign(round_like(x, select(a < 1.0, s + polynomial(s - 4.5, kErfInvTail), outside)),
                   x);
}

}  // namespace

// Away from zero, erf = 1 - P^2. The root of erfc needs a lower degree than erfc does, and squaring
// it damps the rounding errors just where the polynomial's terms cancel.
Value erf(Value x) {
  if (is_f32(x) && !has_fma(x)) return narrow(erf(widen(x)));

  constexpr double kBorder = 0.875;
  const Value a = min(is_f32(x) ? 4.0 : 6.0, abs(x));
  const Value near_zero = multiply_add(a, polynomial(a * a, kErf), a);
  const Value root = horner(a - kBorder, kErfcRoot(x));
  return copy_sign(select(a < kBorder, near_zero, multiply_add(-root, root, 1.0)), x);
}

Value erfc(Value x) {
  if (is_f32(x) && !has_fma(x)) return narrow(erfc(widen(x)));

  const Value tail = is_f32(x) ? upper_tail_f32(x) : upper_tail_f64(x);
  return select(x < 0.0, 2.0 - tail, tail);
}

// erf_inv(x) / x is almost linear in w = -log(1 - x^2), as Giles observed.
Value erf_inv(Value x) {
  if (is_f32(x) && !has_fma(x)) return narrow(erf_inv(widen(x)));

  const Value w = -log_of_normal(one_minus_square(x));
  const Value excess = multiply_add(w, polynomial(w - 4.0, kErfInv), kErfInvSlope.f64[0]);
  const Value usual = copy_sign(multiply_add(x, excess, x), x);
  const auto is_rare = [](Value y) { return ~(abs(y) < kErfInvTailStart); };
  return patch(usual, x, "erf_inv.tail", is_rare, erf_inv_of_tail);
}

}  // namespace tenfold::math
