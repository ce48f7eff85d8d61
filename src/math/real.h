#pragma once

#include "kernel/value.h"

// Functions of f32 and f64 values with any number of lanes. Special values are as in C. The error
// bounds hold over the whole range, with or without FMA, and a lane's result does not depend on
// how many other lanes there are or on what they hold.
namespace tenfold::math {

using kernel::Value;

// Exact.
Value is_nan(Value x);
Value is_infinite(Value x);
Value is_finite(Value x);
/// -1 or 1, or `x` itself if that is zero or NaN.
Value sign(Value x);
/// NaN if either is, and -0 is less than +0.
Value maximum(Value a, Value b);
Value minimum(Value a, Value b);
Value floor(Value x);
Value ceil(Value x);
Value trunc(Value x);
Value round_to_even(Value x);
Value round_away_from_zero(Value x);
/// C's fmod: it has the sign of `x`.
Value remainder(Value x, Value y);
/// `a * b + c` rounded once, also where the CPU has no such instruction.
Value fused_multiply_add(Value a, Value b, Value c);
/// The same for three f32, as an f64 that rounds to any narrower type as the exact value would.
Value multiply_add_to_odd(Value a, Value b, Value c);

// Within 1 ULP.
Value exp(Value x);
Value log(Value x);
Value log1p(Value x);
/// Exact for a power of two.
Value log2(Value x);
Value pow(Value x, Value y);
Value rsqrt(Value x);
Value cbrt(Value x);
Value sin(Value x);
Value cos(Value x);

// Within 1 ULP in f32, and 3 in f64.
Value exp2(Value x);
Value expm1(Value x);
Value tan(Value x);
Value atan(Value x);
Value atan2(Value y, Value x);
Value tanh(Value x);
Value logistic(Value x);
Value erf(Value x);

// Within 2 ULP in f32, and 3 in f64.
Value asin(Value x);
Value acos(Value x);
Value sinh(Value x);
Value cosh(Value x);
Value asinh(Value x);
Value acosh(Value x);
Value atanh(Value x);
Value erfc(Value x);
Value erf_inv(Value x);
Value hypot(Value x, Value y);

}  // namespace tenfold::math
