#pragma once

// References in double for operands that are f32 or narrower. They are the C library's where it has
// one, and keep off its slow paths, since each is called for billions of inputs.
namespace tenfold::references::narrow {

double exp(double x);
double exp2(double x);
double expm1(double x);
double log(double x);
double log1p(double x);
double log2(double x);
double logistic(double x);
double sqrt(double x);
double rsqrt(double x);

double sin(double x);
double cos(double x);
double tan(double x);
double asin(double x);
double acos(double x);
double sinh(double x);
double cosh(double x);
double acosh(double x);
double atanh(double x);

double erfc(double x);
/// For any double.
double erf_inv(double x);
double lgamma(double x);
double digamma(double x);

}  // namespace tenfold::references::narrow
