#include "interpreter/special_functions.h"

#include <cmath>
#include <limits>
#include <numbers>

namespace tenfold::interpreter {
namespace {

constexpr Real kPi = std::numbers::pi_v<Real>;
constexpr Real kEpsilon = std::numeric_limits<Real>::epsilon();

/// B(2), B(4), B(6), ...
constexpr Real kBernoulli[] = {1.0L / 6,  -1.0L / 30,     1.0L / 42, -1.0L / 30,
                               5.0L / 66, -691.0L / 2730, 7.0L / 6,  -3617.0L / 510};
/// How many terms of a sum are added one by one before the Bernoulli numbers supply the rest.
constexpr int kDirectTerms = 64;

bool is_whole(Real x) {
  return std::floor(x) == x;
}

bool is_even(Real x) {
  return is_whole(x / 2);
}

/// The Euler-Maclaurin formula.
Real zeta_of_positive(Real s, Real q) {
  const Real a = q + kDirectTerms;
  Real sum = std::pow(a, 1 - s) / (s - 1) + std::pow(a, -s) / 2;
  Real term = s * std::pow(a, -s - 1) / 2;
  int order = 2;
  for (Real bernoulli : kBernoulli) {
    sum += bernoulli * term;
    term *= (s + order - 1) * (s + order) / (a * a * (order + 1) * (order + 2));
    order += 2;
  }
  for (int k = kDirectTerms - 1; k >= 0; --k) sum += std::pow(q + k, -s);
  return sum;
}

Real digamma_of_positive(Real x) {
  const Real a = x + kDirectTerms;
  Real sum = std::log(a) - 1 / (2 * a);
  Real power = 1;
  int order = 2;
  for (Real bernoulli : kBernoulli) {
    power *= a * a;
    sum -= bernoulli / (order * power);
    order += 2;
  }
  for (int k = kDirectTerms - 1; k >= 0; --k) sum -= 1 / (x + k);
  return sum;
}

/// The sum of `first` and of the terms after it, each `ratio(k)` times the one before.
template <typename Ratio>
Real sum_series(Real first, Ratio ratio) {
  Real sum = first;
  Real term = first;
  for (int k = 1; std::abs(term) > kEpsilon * sum; ++k) {
    term *= ratio(k);
    sum += term;
  }
  return sum;
}

}  // namespace

// Newton's method. erf and log(erfc) are both concave, so it converges from any start.
Real erf_inv(Real x) {
  const Real a = std::abs(x);
  if (!(a < 1)) return a == 1 ? x * INFINITY : NAN;
  Real y = std::sqrt(-std::log1p(-a * a));
  for (int step = 0; step < 8; ++step) {
    const Real slope = 2 * std::numbers::inv_sqrtpi_v<Real> * std::exp(-y * y);
    const Real tail = std::erfc(y);
    y += (a < 0.5L ? a - std::erf(y) : tail * std::log(tail / (1 - a))) / slope;
  }
  return std::copysign(y, x);
}

Real digamma(Real x) {
  if (x > 0) return digamma_of_positive(x);
  if (x == 0) return -1 / x;
  if (is_whole(x)) return NAN;
  return digamma_of_positive(1 - x) - kPi / std::tan(kPi * (x - std::round(x)));
}

Real zeta(Real s, Real q) {
  if (s == 1) return INFINITY;
  if (s < 1 || std::isinf(s)) return NAN;
  if (q > 0) return zeta_of_positive(s, q);
  if (!is_whole(s)) return NAN;
  if (is_whole(q)) return is_even(s) ? INFINITY : NAN;
  // The sum over all whole k, less the one over the negative k.
  const Real sign = is_even(s) ? 1 : -1;
  const Real upwards = zeta_of_positive(s, q - std::floor(q));
  const Real downwards = sign * zeta_of_positive(s, std::ceil(q) - q);
  return upwards + downwards - sign * zeta_of_positive(s, 1 - q);
}

Real polygamma(Real n, Real x) {
  if (n == 0) return digamma(x);
  if (n < 0 || !is_whole(n)) return NAN;
  return (is_even(n) ? -1 : 1) * std::tgamma(n + 1) * zeta(n + 1, x);
}

Real bessel_i1e(Real x) {
  const Real a = std::abs(x);
  // Up to here the power series is short, and beyond it the asymptotic one gets close enough.
  if (a < 50) {
    const auto ratio = [&](Real k) { return a * a / (4 * k * (k + 1)); };
    return std::copysign(std::exp(-a) * sum_series(a / 2, ratio), x);
  }
  const auto ratio = [&](Real k) { return (2 * k - 3) * (2 * k + 1) / (8 * k * a); };
  return std::copysign(sum_series(1, ratio) / std::sqrt(2 * kPi * a), x);
}

}  // namespace tenfold::interpreter
