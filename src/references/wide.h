#pragma once

#include <mpfr.h>

// References for f64, by MPFR.
namespace tenfold::references::wide {

using Unary = int (*)(mpfr_ptr, mpfr_srcptr, mpfr_rnd_t);
using Binary = int (*)(mpfr_ptr, mpfr_srcptr, mpfr_srcptr, mpfr_rnd_t);

long double evaluate(Unary function, long double x);
long double evaluate(Binary function, long double x, long double y);

// What MPFR lacks or defines otherwise, in its style. The result must not be the operand.

/// Negative for -0.
int rsqrt(mpfr_ptr result, mpfr_srcptr x, mpfr_rnd_t rounding);
int logistic(mpfr_ptr result, mpfr_srcptr x, mpfr_rnd_t rounding);
int erf_inv(mpfr_ptr result, mpfr_srcptr x, mpfr_rnd_t rounding);
int lgamma(mpfr_ptr result, mpfr_srcptr x, mpfr_rnd_t rounding);

}  // namespace tenfold::references::wide
