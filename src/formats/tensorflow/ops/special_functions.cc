// Special functions. Those that are not ops of the IR are formulas in f64, whatever their type.
// "DLMF" is the NIST Digital Library of Mathematical Functions.

#include <limits>
#include <numbers>
#include <utility>

#include "formats/tensorflow/ops/elementwise.h"
#include "support/numbers.h"

namespace tenfold::tensorflow {
namespace {

using std::numbers::pi;
using std::numbers::sqrt2;

constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

Expr precise(const Expr& x) {
  return convert(x, ElementType::F64);
}

template <auto Function>
Results precise_unary(const Operation& op) {
  const Expr x = op.input(0);
  return convert(Function(precise(x)), x.type());
}

/// Either zero is approached from above.
Expr digamma_from_above(const Expr& x) {
  return select(x == 0, -kInfinity, digamma(x));
}

/// The quantile of the normal distribution. 2p - 1 loses the digits of a small p, so the lower tail
/// takes Newton's steps on the logarithm of the distribution function, from its asymptote.
Expr normal_quantile(const Expr& p) {
  const Expr log_p = log(p);
  Expr tail = -sqrt(-2 * log_p - log(-4 * pi * log_p));
  for (int step = 0; step < 4; ++step) {
    const Expr log_mass = log(0.5 * erfc(tail * (-1 / sqrt2)));
    const Expr mass_over_density =
        exp(log_mass + 0.5 * tail * tail) * (sqrt2 / std::numbers::inv_sqrtpi);
    tail = tail - (log_mass - log_p) * mass_over_density;
  }
  const Expr is_tail = (p >= std::numeric_limits<double>::min()) & (p < 0.02);
  return select(is_tail, tail, sqrt2 * erf_inv(2 * p - 1));
}

/// 1 + t_1 + ... + t_count, where t_k = t_(k-1) * ratio(k) * z.
Expr series(const Expr& z, int count, double (*ratio)(double k)) {
  Expr total = full_like(z, 1);
  for (int k = count; k > 0; --k) total = 1 + ratio(k) * z * total;
  return total;
}

/// DLMF 10.25.2 and 10.40.1. Where they meet, both have converged to the last bit.
Expr bessel_i0e(const Expr& signed_x) {
  const Expr x = abs(signed_x);
  const Expr near = series(x * x, 36, [](double k) { return 1 / (4 * k * k); });
  const Expr far = series(1 / x, 25, [](double k) { return (2 * k - 1) * (2 * k - 1) / (8 * k); });
  return select(x < 20, near * exp(-x), far * rsqrt(2 * pi * x));
}

template <auto Scaled>
Expr unscaled(const Expr& x) {
  return Scaled(x) * exp(abs(x));
}

/// The numerator and the denominator at a depth, which is an f64[] from 1 up.
using FractionTerms = std::function<std::pair<Expr, Expr>(const Expr& depth)>;

/// first + a_1 / (b_1 + a_2 / (b_2 + ...)), by the method of Lentz. It is NaN where it does not
/// converge, and has no meaning where it is not `wanted`.
Expr continued_fraction(const Operation& op, const Expr& first, const Expr& wanted,
                        const FractionTerms& terms) {
  constexpr double kMostTerms = 100'000;
  enum Slot : uint8_t { Depth, IsOpen, Value, Upper, Lower };
  const auto nonzero = [](const Expr& x) { return select(x == 0, 1e-150, x); };
  const auto goes_on = [&](const Expr& state) {
    const Expr any_open = reduce_with(op, Op::Or, state[IsOpen], sequence(first.shape().rank()));
    return any_open & (state[Depth] <= kMostTerms);
  };
  const auto deepen = [&](const Expr& state) {
    const auto [a, b] = terms(state[Depth]);
    const Expr upper = nonzero(b + a / state[Upper]);
    const Expr lower = nonzero(b + a / state[Lower]);
    const Expr factor = upper / lower;
    const Expr is_open = state[IsOpen] & (abs(factor - 1) > 0x1p-52);
    const Expr value = select(state[IsOpen], state[Value] * factor, state[Value]);
    return tuple({state[Depth] + 1, is_open, value, upper, lower});
  };
  const Expr start = nonzero(first);
  const Expr end =
      while_loop(tuple({1.0, wanted, start, start, full_like(first, kInfinity)}), goes_on, deepen);
  return select(end[IsOpen], kNan, end[Value]);
}

/// A numerator of DLMF 8.17.22, whose denominators are 1, but for the factor that depends on b and
/// x. As b grows, with bx fixed, that fraction turns into the one for the lower gamma function.
Expr beta_numerator(const Expr& a, const Expr& depth) {
  const Expr m = floor(0.5 * depth);
  return select(depth == 2 * m, m, -(a + m)) / ((a + (depth - 1)) * (a + depth));
}

/// log(gamma(1 + a)), with a correction for the digits of `a` that 1 + a loses.
Expr lgamma1p(const Expr& a) {
  const Expr kept = (1 + a) - 1;
  return a * select(kept == 0, -std::numbers::egamma, lgamma(1 + a) / kept);
}

/// DLMF 8.7.3, for x < 1.5. The upper function vanishes with `a`, so 1 - P would lose its digits.
Expr upper_gamma_of_small(const Expr& a, const Expr& x) {
  Expr sum = full_like(x, 0);
  for (int k = 24; k > 0; --k) sum = x * (-1.0 / k) * (1 / (a + k) + sum);
  const Expr log_scale = a * log(x) - lgamma1p(a);
  return -expm1(log_scale) - a * exp(log_scale) * sum;
}

/// The regularised lower or upper function. The smaller of them, roughly, is computed directly.
template <bool IsUpper>
Results incomplete_gamma(const Operation& op) {
  const Exprs inputs = broadcast_inputs(op, 2);
  const Expr a = precise(inputs[0]);
  const Expr x = precise(inputs[1]);
  const Expr is_valid = (a > 0) & (x >= 0);
  const Expr is_far = x >= a + 1;
  const Expr is_limit = (x == kInfinity) | (a == kInfinity);

  const Expr fraction = continued_fraction(
      op, select(is_far, x - a + 1, 1), is_valid & ~is_limit, [&](const Expr& n) {
        return std::pair(select(is_far, n * (a - n), beta_numerator(a, n) * x),
                         select(is_far, x - a + (2 * n + 1), 1));
      });
  const Expr scale = exp(a * log(x) - x - lgamma(a + 1)) * select(is_far, a, 1);
  const Expr direct = select(is_limit, 0, scale / fraction);
  Expr result = select(is_far == IsUpper, direct, 1 - direct);
  if (IsUpper) result = select(~is_far & (a < 0.5), upper_gamma_of_small(a, x), result);
  result = select(is_valid, result, kNan);
  if (!IsUpper) result = select(x == 0, 0, result);
  return convert(result, inputs[0].type());
}

Results incomplete_beta(const Operation& op) {
  const Exprs inputs = broadcast_inputs(op, 3);
  const Expr given_a = precise(inputs[0]);
  const Expr given_b = precise(inputs[1]);
  const Expr given_x = precise(inputs[2]);
  const Expr is_valid = ~((given_a < 0) | (given_b < 0) | ((given_a == 0) & (given_b == 0)) |
                          (given_x < 0) | (given_x > 1));
  const Expr is_point_mass = (given_a == 0) | (given_b == 0);

  // The fraction is quick below the mean, and I(a, b, x) = 1 - I(b, a, 1 - x).
  const Expr is_mirrored = given_x * (given_a + given_b + 2) > given_a + 1;
  const Expr a = select(is_mirrored, given_b, given_a);
  const Expr b = select(is_mirrored, given_a, given_b);
  const Expr x = select(is_mirrored, 1 - given_x, given_x);
  const Expr fraction =
      continued_fraction(op, full_like(x, 1), is_valid & ~is_point_mass, [&](const Expr& n) {
        const Expr m = floor(0.5 * n);
        return std::pair(beta_numerator(a, n) * select(n == 2 * m, b - m, a + b + m) * x,
                         full_like(x, 1));
      });
  const Expr log_powers = given_a * log(given_x) + given_b * log1p(-given_x);
  const Expr direct = exp(log_powers + lgamma(a + b) - lgamma(a + 1) - lgamma(b)) / fraction;
  const Expr is_end = (given_x == 0) | (given_x == 1);
  Expr result = select(is_end, given_x, select(is_mirrored, 1 - direct, direct));
  result = select(is_point_mass, precise(given_a == 0), result);
  return convert(select(is_valid, result, kNan), inputs[0].type());
}

constexpr OpRow kSpecialFunctionOps[] = {
    {"BesselI0", precise_unary<unscaled<bessel_i0e>>},
    {"BesselI0e", precise_unary<bessel_i0e>},
    {"BesselI1", precise_unary<unscaled<bessel_i1e>>},
    {"BesselI1e", unary<bessel_i1e>},
    {"Betainc", incomplete_beta},
    {"Digamma", unary<digamma_from_above>},
    {"Erf", unary<erf>},
    {"Erfc", unary<erfc>},
    {"Erfinv", unary<erf_inv>},
    {"Igamma", incomplete_gamma<false>},
    {"Igammac", incomplete_gamma<true>},
    {"Lgamma", unary<lgamma>},
    {"Ndtri", precise_unary<normal_quantile>},
    {"Polygamma", binary<polygamma>},
    {"Zeta", binary<zeta>},
};

}  // namespace

OpRows special_function_ops() {
  return kSpecialFunctionOps;
}

}  // namespace tenfold::tensorflow
