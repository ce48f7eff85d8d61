#pragma once

#include <optional>

#include "tenfold/program.h"

// Questions about a graph that both the passes and the planner ask.
namespace tenfold {

/// The one value in every element of a constant, seen through any views, as a scalar.
std::optional<Literal> splat_constant(Value value);

/// The op, if the region is just one commutative op on its two parameters.
std::optional<Op> commutative_combiner(const Function& region);

/// Whether so many terms must be combined as a balanced tree, since a running total that is rounded
/// at every step would stop growing. This is for regions of several ops, such as log-add-exp.
bool needs_pairwise_order(const Function& region, int64_t terms);

/// The scalar that leaves any other unchanged under add, multiply, maximum, minimum, and, or or
/// xor; for a float add that is -0. Nothing for other ops.
std::optional<Literal> identity_of(Op combiner, ElementType type);

/// The size of a scatter's windows along each axis of its results.
Dims scatter_window_sizes(const Node& scatter);

/// Whether a dynamic-update-slice has `strides`, and so spreads its update out as a strided slice
/// would read it. HLO has no such attribute: the passes make it out of scatters.
bool is_strided_update(const Node& update);

/// The step between the elements that a dynamic-update-slice writes, along each axis.
Dims update_strides(const Node& update);

/// Whether a loop's body returns state `index` as it got it, if only through barriers.
bool is_invariant(const Node& loop, size_t index);

/// A conditional's operands, by branch.
std::vector<std::vector<Value>> branch_arguments(const Node& conditional);

/// Whether a custom-call only hints at placement or layout, and so returns its operands.
bool is_annotation(const Node& call);

}  // namespace tenfold
