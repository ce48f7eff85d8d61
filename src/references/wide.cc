#include "references/wide.h"

#include <cmath>

#include "references/multiprecision.h"
#include "references/narrow.h"

namespace tenfold::references::wide {

long double evaluate(Unary function, long double x) {
  BigReal result;
  function(result, BigReal(x), MPFR_RNDN);
  return result.rounded();
}

long double evaluate(Binary function, long double x, long double y) {
  BigReal result;
  function(result, BigReal(x), BigReal(y), MPFR_RNDN);
  return result.rounded();
}

int rsqrt(mpfr_ptr result, mpfr_srcptr x, mpfr_rnd_t rounding) {
  mpfr_sqrt(result, x, rounding);
  return mpfr_ui_div(result, 1, result, rounding);
}

int logistic(mpfr_ptr result, mpfr_srcptr x, mpfr_rnd_t rounding) {
  mpfr_neg(result, x, rounding);
  mpfr_exp(result, result, rounding);
  mpfr_add_ui(result, result, 1, rounding);
  return mpfr_ui_div(result, 1, result, rounding);
}

// Newton's method. A step gains 50 bits, and up to 53 cancel in erf(y) - x.
int erf_inv(mpfr_ptr result, mpfr_srcptr x, mpfr_rnd_t rounding) {
  BigReal y(narrow::erf_inv(mpfr_get_d(x, rounding)));
  const long double estimate = y.rounded();
  if (estimate != 0 && std::isfinite(estimate)) {
    BigReal excess(0, kWorkingPrecision + 64);
    for (int step = 0; step < 2; ++step) {
      const long double slope = M_2_SQRTPIl * std::exp(-y.rounded() * y.rounded());
      mpfr_erf(excess, y, rounding);
      mpfr_sub(excess, excess, x, rounding);
      mpfr_sub(y, y, BigReal(excess.rounded() / slope), rounding);
    }
  }
  return (mpfr_set)(result, y, rounding);
}

int lgamma(mpfr_ptr result, mpfr_srcptr x, mpfr_rnd_t rounding) {
  int sign = 0;
  return mpfr_lgamma(result, &sign, x, rounding);
}

}  // namespace tenfold::references::wide
