#pragma once

#include "math/arithmetic.h"

// Forms of exp that other functions are built on.
namespace tenfold::math {

/// e^x 2^shift, with no overflow before the end. `shift` is between -4 and 0.
Value scaled_exp(Value x, int shift);

/// e^x for an f64 argument in twice the precision.
Value exp(const Pair& x);

/// factor e^(tiny - x^2) in f32 with FMA, for x below 13.
Value scaled_gaussian(Value x, Value tiny, const Pair& factor);

/// e^x in f64, but only as accurate as an f32 result needs.
Value exp_for_f32(Value x);

}  // namespace tenfold::math
