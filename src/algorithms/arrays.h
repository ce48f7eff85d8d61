#pragma once

#include <vector>

#include "ir/builder/formulas.h"

// The small constructions that algorithms are written in. A matrix is the last two axes of an
// array, and the others are its batch.
namespace tenfold::algorithms {

using Exprs = std::vector<Expr>;

Dims batch_dims(const Expr& matrices);
/// The conjugate transpose of each matrix.
Expr adjoint(const Expr& matrices);
Expr diagonal(const Expr& matrices);

/// An array of any shape in the program of `sibling`, with the number `value` in every element.
Expr full(const Expr& sibling, const Shape& shape, const Input& value);
/// Each element's s32 position along an axis.
Expr positions(const Expr& like, int64_t axis);
/// Broadcasts `x`, whose axes are the first of `dims`.
Expr broadcast_leading(const Expr& x, const Dims& dims);
/// Replaces `axis` of `x` by the axes of `indices`, except for the first `batch_rank`, which the
/// two have in common. An index that is out of range is clamped.
Expr take(const Expr& x, const Expr& indices, int64_t axis, int64_t batch_rank = 0);

Expr sum(const Expr& x, Dims axes);
/// Of numbers that are not negative. It is 0 where there are none.
Expr largest(const Expr& x, Dims axes);
Expr all_true(const Expr& flags, Dims axes);
/// The s32 position of the first true flag along an axis, or else that axis's length.
Expr first_true(const Expr& flags, int64_t axis);

/// `for (i = first; i < stop; ++i) state = step(i, state)` as one loop, in the type of `first`.
Expr for_range(const Input& first, const Input& stop, const Expr& state,
               const BinaryFunction& step);

// Scaling, which keeps intermediate values away from overflow and underflow. For f32, f64 and
// complex numbers.

/// The larger of the parts' magnitudes, which is cheap and cannot overflow.
Expr rough_abs(const Expr& x);
/// Rounds down to a power of two, among those that are normal and have a normal reciprocal.
Expr binade(const Expr& magnitudes);
/// The power of two that brings the largest element along `axes` to about 1.
Expr unit_scale(const Expr& x, Dims axes);
/// Multiplies each part by real factors, which are broadcast as in NumPy.
Expr scaled(const Expr& x, const Expr& factors);

}  // namespace tenfold::algorithms
