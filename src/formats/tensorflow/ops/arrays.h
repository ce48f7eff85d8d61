#pragma once

#include <limits>

#include "formats/tensorflow/ops/table.h"
#include "ir/builder/formulas.h"

// Small constructions that several families of ops share.
namespace tenfold::tensorflow {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

/// Such as "[2,3]".
std::string shown_dims(const Dims& dims);

/// An axis below `rank`, from one that may count from the end.
int64_t normal_axis(int64_t axis, int64_t rank);

/// NumPy's rule.
Dims broadcast_dims(const Dims& a, const Dims& b);
/// The first `count` inputs, broadcast against one another.
Exprs broadcast_inputs(const Operation& op, int64_t count);

/// A constant of an integer type: a vector of `values`, or an array of `dims` that they fill.
Expr integer_array(const Operation& op, ElementType type, const Dims& values,
                   std::optional<Dims> dims = {});

/// f16 and bf16 as f32, so that a formula rounds once. Any other type stays.
Expr widened(const Expr& x);

/// Reduces with add, multiply, maximum, minimum, and, or or xor, from that op's identity.
Expr reduce_with(const Operation& op, Op combiner, const Expr& x, Dims axes);
/// Narrow floats are summed in f32.
Expr sum(const Operation& op, const Expr& x, Dims axes);

/// For each element of an integer array, whether it is in [0, limit).
Expr is_index_below(const Expr& indices, int64_t limit);

std::vector<Input> as_inputs(const Exprs& arrays);

}  // namespace tenfold::tensorflow
