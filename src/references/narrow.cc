#include "references/narrow.h"

#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <numbers>

#include "references/multiprecision.h"
#include "references/wide.h"

namespace tenfold::references::narrow {
namespace {

using std::numbers::pi;
using Bits128 = unsigned __int128;

// Beyond this, every exponential here overflows or vanishes.
constexpr double kExponentLimit = 1100;
// From here on, the C library reduces an angle ten times as slowly as `reduced` does.
constexpr double kLargeAngle = 0x1p26;

/// For each exponent field of an f32, the fraction of a turn in one ULP, times 2^128.
std::array<Bits128, 255> turns_per_ulp() {
  constexpr int kPrecision = 320;
  std::array<Bits128, 255> table = {};
  BigReal turns(0, kPrecision);
  for (int field = 0; field < std::ssize(table); ++field) {
    mpfr_const_pi(turns, MPFR_RNDN);
    mpfr_d_div(turns, std::ldexp(0.5, field - 150), turns, MPFR_RNDN);
    for (int word = 0; word < 4; ++word) {
      mpfr_frac(turns, turns, MPFR_RNDN);
      mpfr_mul_2ui(turns, turns, 32, MPFR_RNDN);
      table[field] = table[field] << 32 | mpfr_get_ui(turns, MPFR_RNDZ);
    }
  }
  return table;
}

struct Angle {
  unsigned quarter_turns;
  double rest;
};

/// For a large, finite f32. Whole turns drop out as the product wraps around.
Angle reduced(double x) {
  static const std::array<Bits128, 255> table = turns_per_ulp();
  const auto bits = std::bit_cast<uint32_t>(static_cast<float>(x));
  const Bits128 magnitude = table[bits >> 23 & 0xFF] * ((bits & 0x7FFFFF) | 0x800000);
  const Bits128 turns = x < 0 ? -magnitude : magnitude;
  const Bits128 rest = turns << 2;
  const auto high = static_cast<double>(static_cast<int64_t>(rest >> 64));
  const auto low = static_cast<double>(static_cast<uint32_t>(rest >> 32));
  return {static_cast<unsigned>((turns + (Bits128{1} << 125)) >> 126),
          (high + low * 0x1p-32) * (0x1p-64 * pi / 2)};
}

double large_sine(double x, unsigned more_quarter_turns) {
  if (!std::isfinite(x)) return NAN;
  const auto [quarter_turns, rest] = reduced(x);
  const unsigned quadrant = quarter_turns + more_quarter_turns;
  const double magnitude = quadrant % 2 == 0 ? std::sin(rest) : std::cos(rest);
  return quadrant % 4 < 2 ? magnitude : -magnitude;
}

bool is_gamma_pole(double x) {
  return x <= 0 && (x < -0x1p52 || x == std::floor(x));
}

double positive_digamma(double x) {
  // The recurrence's terms 1/x + 1/(x + 1) + ... are summed as one fraction.
  double numerator = 0;
  double denominator = 1;
  while (x < 12) {
    numerator = numerator * x + denominator;
    denominator *= x;
    x += 1;
  }
  const double u = 1 / (x * x);
  double series = 0;  // of B(2k) / 2k x^2k
  for (const double term :
       {-691.0 / 32760, 1.0 / 132, -1.0 / 240, 1.0 / 252, -1.0 / 120, 1.0 / 12}) {
    series = (series + term) * u;
  }
  return std::log(x) - 0.5 / x - series - numerator / denominator;
}

}  // namespace

double exp(double x) {
  if (std::abs(x) > kExponentLimit) return x > 0 ? HUGE_VAL : 0;
  return std::exp(x);
}

double exp2(double x) {
  return std::abs(x) > kExponentLimit ? exp(x) : std::exp2(x);
}

double expm1(double x) {
  return std::abs(x) > kExponentLimit ? exp(x) - 1 : std::expm1(x);
}

double log(double x) {
  return x < 0 ? NAN : std::log(x);
}

double log2(double x) {
  return x < 0 ? NAN : std::log2(x);
}

double log1p(double x) {
  return x < -1 ? NAN : std::log1p(x);
}

double logistic(double x) {
  return 1 / (1 + exp(-x));
}

double sqrt(double x) {
  return x < 0 ? NAN : std::sqrt(x);
}

double rsqrt(double x) {
  return 1 / sqrt(x);
}

double sin(double x) {
  return std::abs(x) < kLargeAngle ? std::sin(x) : large_sine(x, 0);
}

double cos(double x) {
  return std::abs(x) < kLargeAngle ? std::cos(x) : large_sine(x, 1);
}

double tan(double x) {
  if (std::abs(x) < kLargeAngle) return std::tan(x);
  if (!std::isfinite(x)) return NAN;
  const auto [quarter_turns, rest] = reduced(x);
  const double tangent = std::tan(rest);
  return quarter_turns % 2 == 0 ? tangent : -1 / tangent;
}

double asin(double x) {
  return std::abs(x) > 1 ? NAN : std::asin(x);
}

double acos(double x) {
  return std::abs(x) > 1 ? NAN : std::acos(x);
}

double sinh(double x) {
  return std::abs(x) > kExponentLimit ? x * HUGE_VAL : std::sinh(x);
}

double cosh(double x) {
  return std::abs(x) > kExponentLimit ? HUGE_VAL : std::cosh(x);
}

double acosh(double x) {
  return x < 1 ? NAN : std::acosh(x);
}

double atanh(double x) {
  return std::abs(x) > 1 ? NAN : std::atanh(x);
}

double erfc(double x) {
  return x > 28 ? 0 : std::erfc(x);
}

double erf_inv(double x) {
  constexpr double kHalfRootPi = 0.5 / std::numbers::inv_sqrtpi;
  const double a = std::abs(x);
  if (!(a < 1)) return a == 1 ? x * HUGE_VAL : NAN;
  if (a < 0x1p-7) {
    const double z = kHalfRootPi * x;
    const double s = z * z;
    return z * (1 + s * (1.0 / 3 + s * (7.0 / 30 + s * (127.0 / 630))));
  }
  // Winitzki's estimate has nearly three digits, and each of Halley's steps triples them.
  constexpr double kShape = 0.147;
  const double logarithm = std::log((1 - a) * (1 + a));
  const double middle = 2 / (pi * kShape) + logarithm / 2;
  double y = std::sqrt(std::sqrt(middle * middle - logarithm / kShape) - middle);
  for (int step = 0; step < 2; ++step) {
    const double excess = a < 0.5 ? std::erf(y) - a : (1 - a) - std::erfc(y);
    const double newton = excess * kHalfRootPi * std::exp(y * y);
    y -= newton / (1 + y * newton);
  }
  return std::copysign(y, x);
}

double lgamma(double x) {
  int sign = 0;
  return is_gamma_pole(x) ? HUGE_VAL : lgamma_r(x, &sign);
}

double digamma(double x) {
  if (std::abs(x) < 0x1p-26) return -1 / x - std::numbers::egamma;
  if (is_gamma_pole(x)) return NAN;
  const double result = x > 0 ? positive_digamma(x)
                              : positive_digamma(1 - x) - pi / std::tan(pi * (x - std::round(x)));
  // Close to a zero, too many digits have cancelled.
  return std::abs(result) < 0x1p-12 ? static_cast<double>(wide::evaluate(mpfr_digamma, x)) : result;
}

}  // namespace tenfold::references::narrow
