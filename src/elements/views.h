#pragma once

#include "elements/index.h"
#include "tenfold/program.h"

// How points of an op's result map to points of its operands.
namespace tenfold::elements {

/// For an op with the view trait.
Point viewed_point(kernel::Builder& builder, const Node& view, const Point& point);

/// For a reduce: the operand's point, from the result's and one along the reduced axes.
Point reduced_point(const Node& reduce, const Point& kept, const Point& reduced);

/// For a dot: the point of operand 0 or 1, from the result's and one along the contracted axes.
Point dot_operand_point(const Node& dot, int operand, const Point& result, const Point& contracted);

/// For a gather's result or a scatter's updates: the point in the indices array that holds
/// `component` of the start vector.
Point start_index_point(const Node& node, Value indices, const Point& point, int64_t component);

/// For the same: the point in the operand, if the start vector were all zeros.
Point window_point(const Node& node, Value indices, const Point& point);

}  // namespace tenfold::elements
