#pragma once

#include <optional>

#include "tenfold/builder.h"

namespace tenfold::algorithms {

/// Which eigenvectors are wanted.
struct EigOptions {
  bool right = false;  ///< A v = w v
  bool left = false;   ///< u^H A = w u^H
};

/// The vectors are columns of length 1, whose largest element is real and positive.
struct Eigensystem {
  Expr values;
  std::optional<Expr> right = {};
  std::optional<Expr> left = {};
};

/// Of general square matrices of f32, f64 or complex numbers. The results are complex and in no set
/// order. They are computed in c128, so those of a real matrix are real or conjugate only to within
/// rounding. A matrix that is not finite, or on which the iteration does not converge, gives NaN.
Eigensystem eig(const Expr& matrices, EigOptions options = {});

}  // namespace tenfold::algorithms
