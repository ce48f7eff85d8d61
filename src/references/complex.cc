#include "references/complex.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "references/multiprecision.h"

namespace tenfold::references::complex {
namespace {

using Real = long double;

Number evaluate(int (*function)(mpc_ptr, mpc_srcptr, mpc_rnd_t), Number z) {
  BigComplex result;
  function(result, BigComplex(z), MPC_RNDNN);
  return result.rounded();
}

Number evaluate(int (*function)(mpc_ptr, mpc_srcptr, mpc_srcptr, mpc_rnd_t), Number z, Number w) {
  BigComplex result;
  function(result, BigComplex(z), BigComplex(w), MPC_RNDNN);
  return result.rounded();
}

bool is_small(Number z) {
  return std::abs(z) < 0.5;
}

// (e^x - 1) cos y - 2 sin^2(y/2) + i e^x sin y.
Number small_expm1(Number z) {
  BigReal real(z.real());
  BigReal cosine(z.imag());
  BigReal half_sine(z.imag() / 2);
  mpfr_expm1(real, real, MPFR_RNDN);
  mpfr_cos(cosine, cosine, MPFR_RNDN);
  mpfr_sin(half_sine, half_sine, MPFR_RNDN);
  mpfr_sqr(half_sine, half_sine, MPFR_RNDN);
  mpfr_fmms(real, real, cosine, BigReal(2), half_sine, MPFR_RNDN);
  return {real.rounded(), exp(z).imag()};
}

// log1p(x (2 + x) + y^2) / 2 + i atan2(y, 1 + x).
Number small_log1p(Number z) {
  BigReal x(z.real());
  BigReal y(z.imag());
  BigReal real;
  BigReal imaginary;
  mpfr_add_ui(real, x, 2, MPFR_RNDN);
  mpfr_fmma(real, real, x, y, y, MPFR_RNDN);
  mpfr_log1p(real, real, MPFR_RNDN);
  mpfr_add_ui(imaginary, x, 1, MPFR_RNDN);
  mpfr_atan2(imaginary, y, imaginary, MPFR_RNDN);
  return {real.rounded() / 2, imaginary.rounded()};
}

// (sinh x cosh x + i sin y cos y) / (sinh^2 x + cos^2 y). mpc_tanh takes minutes for a large x.
Number finite_tanh(Number z) {
  constexpr Real kSaturated = 1e5;
  BigReal real;
  BigReal cosh_x;
  BigReal imaginary;
  BigReal cos_y;
  BigReal divisor;
  BigReal x(std::clamp(z.real(), -kSaturated, kSaturated));
  mpfr_sinh(real, x, MPFR_RNDN);
  mpfr_cosh(cosh_x, x, MPFR_RNDN);
  mpfr_sin_cos(imaginary, cos_y, BigReal(z.imag()), MPFR_RNDN);
  mpfr_fmma(divisor, real, real, cos_y, cos_y, MPFR_RNDN);
  const auto part = [&](BigReal& a, BigReal& b) {
    mpfr_mul(a, a, b, MPFR_RNDN);
    mpfr_div(a, a, divisor, MPFR_RNDN);
    return a.rounded();
  };
  return {part(real, cosh_x), part(imaginary, cos_y)};
}

}  // namespace

Number multiply(Number z, Number w) {
  return evaluate(mpc_mul, z, w);
}

Number divide(Number z, Number w) {
  return evaluate(mpc_div, z, w);
}

Number abs(Number z) {
  BigReal result;
  mpc_abs(result, BigComplex(z), MPFR_RNDN);
  return result.rounded();
}

Number sqrt(Number z) {
  return evaluate(mpc_sqrt, z);
}

Number exp(Number z) {
  return evaluate(mpc_exp, z);
}

Number log(Number z) {
  return evaluate(mpc_log, z);
}

Number sin(Number z) {
  return evaluate(mpc_sin, z);
}

Number cos(Number z) {
  return evaluate(mpc_cos, z);
}

Number sinh(Number z) {
  return evaluate(mpc_sinh, z);
}

Number cosh(Number z) {
  return evaluate(mpc_cosh, z);
}

Number asin(Number z) {
  return evaluate(mpc_asin, z);
}

Number acos(Number z) {
  return evaluate(mpc_acos, z);
}

Number atan(Number z) {
  return evaluate(mpc_atan, z);
}

Number asinh(Number z) {
  return evaluate(mpc_asinh, z);
}

Number atanh(Number z) {
  return evaluate(mpc_atanh, z);
}

Number expm1(Number z) {
  if (is_small(z)) return small_expm1(z);
  BigComplex result(z, 2 * kWorkingPrecision);  // Up to 64 bits cancel near 2 pi i k.
  mpc_exp(result, result, MPC_RNDNN);
  mpc_sub_ui(result, result, 1, MPC_RNDNN);
  return result.rounded();
}

Number log1p(Number z) {
  if (is_small(z)) return small_log1p(z);
  BigComplex result(z);
  mpc_add_ui(result, result, 1, MPC_RNDNN);
  mpc_log(result, result, MPC_RNDNN);
  return result.rounded();
}

Number pow(Number z, Number w) {
  if (w == Real{0} || z == Real{1}) return 1;
  if (z == Real{0} && w.real() > 0) return 0;
  BigComplex result(z, 2 * kWorkingPrecision);
  mpc_log(result, result, MPC_RNDNN);
  mpc_mul(result, result, BigComplex(w), MPC_RNDNN);
  mpc_exp(result, result, MPC_RNDNN);
  return result.rounded();
}

Number tan(Number z) {
  const Number turned = tanh({-z.imag(), z.real()});
  return {turned.imag(), -turned.real()};
}

// C17 corrected two special values of C99, which MPC keeps.

Number tanh(Number z) {
  if (std::isfinite(z.real()) && std::isfinite(z.imag())) return finite_tanh(z);
  return z.real() == 0 ? Number(z.real(), NAN) : evaluate(mpc_tanh, z);
}

Number acosh(Number z) {
  if (z.real() == 0 && std::isnan(z.imag())) return {NAN, std::numbers::pi_v<Real> / 2};
  return evaluate(mpc_acosh, z);
}

}  // namespace tenfold::references::complex
