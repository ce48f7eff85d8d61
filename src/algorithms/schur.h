#pragma once

#include "tenfold/builder.h"

// The Schur form of one c128 matrix, by plane rotations and the shifted QR algorithm.
namespace tenfold::algorithms::schur {

inline constexpr double kEpsilon = 0x1p-52;
/// The largest element must be scaled to about kSize. What is below kTiny then counts as zero, and
/// the product of any two others is a normal number.
inline constexpr double kSize = 0x1p300;
inline constexpr double kTiny = 0x1p-500;

struct Result {
  Expr work;
  Expr has_converged;
};

/// `work` is the n by n matrix, with n >= 2, and below it any further rows. Those get only the
/// rotations of columns, so a basis that is put there becomes the triangle's basis.
Result triangularize(const Expr& work);

}  // namespace tenfold::algorithms::schur
