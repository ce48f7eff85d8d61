#pragma once

#include "math/arithmetic.h"

namespace tenfold::math {

/// 1/sqrt(x) of a positive, normal f64, to 38 bits. It is finite for zero.
Value rsqrt_for_f32(Value x);

}  // namespace tenfold::math
