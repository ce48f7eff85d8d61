#pragma once

#include <cstdint>
#include <optional>

#include "ir/axes.h"
#include "ir/element_type.h"
#include "ir/patterns.h"
#include "passes/rewriter.h"

// Small constructions and questions that several families of rules share.
namespace tenfold::passes {

/// `value`, wrapped to the integer type, in every element.
Value integers(GraphBuilder& b, const Shape& shape, int64_t value);
/// A binary op on integers, whose second operand is `value` in every element.
Value with_integer(GraphBuilder& b, Op op, Value x, int64_t value);

/// The elements at one position of `axis`, without that axis.
Value take(GraphBuilder& b, Value x, int64_t axis, int64_t position);
/// Joins arrays of one shape along a new axis.
Value stack(GraphBuilder& b, Values pieces, int64_t axis);
/// Takes an element from each lane in turn along `axis`, until that axis has `size` elements.
Value interleave(GraphBuilder& b, const Values& lanes, int64_t axis, int64_t size);

/// `x` without its axes of size 1.
Value squeeze(GraphBuilder& b, Value x);

/// One flag for the whole array.
Value any_true(GraphBuilder& b, Value flags);

/// The inverse of `pick`: `size` values, with `values` at `positions` and null elsewhere.
Values spread(const Values& values, const Dims& positions, size_t size);

/// The value of a scalar constant, or of its broadcast, if it is not complex. Wide integers round.
std::optional<double> splat_number(Value x);

/// Whether a region holds nothing but elementwise ops on scalars.
bool is_elementwise_region(const Function& region);
/// Whether a node computes arrays and does nothing else, and is sure to end. It can then run early.
bool is_plain_computation(const Node& node);
/// Applies an elementwise region to each element of arrays that have the dimensions `dims`.
Values apply_elementwise(GraphBuilder& b, const Function& region, const Values& arrays,
                         const Dims& dims);

}  // namespace tenfold::passes
