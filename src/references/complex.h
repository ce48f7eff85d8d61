#pragma once

#include "tenfold/accuracy.h"

// References for c64 and c128, by MPC. Its special values are those of C's Annex G.
namespace tenfold::references::complex {

using accuracy::Number;

Number multiply(Number z, Number w);
Number divide(Number z, Number w);
Number abs(Number z);
Number sqrt(Number z);

Number exp(Number z);
Number expm1(Number z);
Number log(Number z);
Number log1p(Number z);
/// exp(w log z), but z^0 and 1^w are 1, and 0^w is 0 if the real part of w is positive.
Number pow(Number z, Number w);

Number sin(Number z);
Number cos(Number z);
Number tan(Number z);
Number sinh(Number z);
Number cosh(Number z);
Number tanh(Number z);

Number asin(Number z);
Number acos(Number z);
Number atan(Number z);
Number asinh(Number z);
Number acosh(Number z);
Number atanh(Number z);

}  // namespace tenfold::references::complex
