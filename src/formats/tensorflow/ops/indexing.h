#pragma once

#include "formats/tensorflow/ops/arrays.h"

// What the ops that move elements share.
namespace tenfold::tensorflow {

Dims dims_before(const Dims& dims, int64_t axis);
Dims dims_from(const Dims& dims, int64_t axis);
Dims with_size(Dims dims, int64_t axis, int64_t size);
Dims with_new_axis(Dims dims, int64_t axis, int64_t size = 1);

Expr input_of_least_rank(const Operation& op, int64_t index, int64_t rank);
/// Input `index`, a vector of integers that must be a compile-time constant.
Dims integer_vector(const Operation& op, int64_t index);

Expr slice_along(const Expr& x, int64_t axis, int64_t start, int64_t limit);
/// With zeros.
Expr pad_along(const Expr& x, int64_t axis, int64_t low, int64_t high);

/// The remainder in [0, size), as s64.
Expr wrapped_index(const Expr& indices, int64_t size);

/// The last axis of `positions` holds coordinates along the first axes of an array of `dims`. For
/// each coordinate, whether it is in range.
Expr are_coordinates_within(const Operation& op, const Expr& positions, const Dims& dims);

// These end the run if an index is out of range.
void check_indices(const Operation& op, const Expr& indices, int64_t size);
void check_coordinates(const Operation& op, const Expr& positions, const Dims& dims);
/// Whether the op asks to skip such indices instead.
bool ignores_bad_indices(const Operation& op);

enum class Combine : uint8_t { Replace, Add, Subtract, Multiply, Divide, Minimum, Maximum };

/// Combines a slice of `updates` into `x` at each of the `positions` in turn, and skips those that
/// are out of range.
Expr scatter_at(const Expr& x, const Expr& positions, const Expr& updates, Combine combine);
/// The same, where each element of `rows` is an index along the first axis.
Expr scatter_rows(const Expr& x, const Expr& rows, const Expr& updates, Combine combine);

/// What an op that changes the variable of input 0 gives: the variable, if that is of version 1.
Results variable_outputs(const Operation& op);

}  // namespace tenfold::tensorflow
