#pragma once

#include "tenfold/builder.h"

// What follows from the LU factorisation of square matrices of f32, f64 or complex numbers.
// `factors` is the tuple that `lu` gives. Each front end has its own answer to a singular matrix.
namespace tenfold::algorithms {

/// The x for which A x = b. The batch of A is broadcast to that of `b`, as in NumPy.
Expr solve(const Expr& factors, const Expr& b);
Expr inverse(const Expr& factors);
/// Replaces the result of either by NaN for each matrix with a zero pivot.
Expr nan_if_singular(const Expr& factors, const Expr& x);

/// It overflows or underflows only if the result does.
Expr determinant(const Expr& factors);

struct LogDeterminant {
  Expr sign;       ///< Of magnitude 1, or 0 for a singular matrix.
  Expr logarithm;  ///< Of the magnitude, in the real type.
};

LogDeterminant log_determinant(const Expr& factors);

}  // namespace tenfold::algorithms
