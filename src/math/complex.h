#pragma once

#include "kernel/value.h"

// Functions of complex numbers with f32 or f64 parts. The error is within 4 ULP of the result's
// magnitude, nothing overflows inside, and branch cuts and special values
// follow Annex G of C99.
namespace tenfold::math {

using kernel::Value;

struct Complex {
  Value re;
  Value im;
};

Complex operator+(const Complex& a, const Complex& b);
Complex operator-(const Complex& a, const Complex& b);
Complex operator-(const Complex& z);
/// An infinite operand gives what the schoolbook formula does, which may be NaN.
Complex operator*(const Complex& a, const Complex& b);
Complex operator/(const Complex& a, const Complex& b);

/// z / |z|, or `z` itself if that is zero.
Complex sign(const Complex& z);
Complex sqrt(const Complex& z);
Complex rsqrt(const Complex& z);
/// The principal root, as pow(z, 1/3) gives it.
Complex cbrt(const Complex& z);

Complex exp(const Complex& z);
/// With f64 parts, the error grows to 4 + 2 |z| ULP.
Complex exp2(const Complex& z);
Complex expm1(const Complex& z);
Complex logistic(const Complex& z);
Complex log(const Complex& z);
Complex log1p(const Complex& z);
Complex log2(const Complex& z);
/// The error grows by 5 |w log z| ULP of an f64. z^0 and 1^w are 1.
Complex pow(const Complex& z, const Complex& w);

Complex sin(const Complex& z);
Complex cos(const Complex& z);
Complex tan(const Complex& z);
Complex sinh(const Complex& z);
Complex cosh(const Complex& z);
Complex tanh(const Complex& z);

Complex asin(const Complex& z);
Complex acos(const Complex& z);
Complex atan(const Complex& z);
Complex asinh(const Complex& z);
Complex acosh(const Complex& z);
Complex atanh(const Complex& z);
/// -i log((x + iy) / sqrt(x^2 + y^2)), with the errors of those steps.
Complex atan2(const Complex& y, const Complex& x);

}  // namespace tenfold::math
