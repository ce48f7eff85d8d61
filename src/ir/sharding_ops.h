#pragma once

#include <string>

#include "ir/graph_builder.h"

// The nodes for the annotations that both HLO and StableHLO have.
namespace tenfold {

/// `x` under a constraint, unless the sharding says nothing that the partitioner could use.
Value constrained(GraphBuilder& b, Value x, const std::string& sharding, Dims open_axes = {});

/// The axes that the backend_config of a Sharding call leaves open: "unspecified_dims=[0,2]".
Dims unspecified_axes(std::string_view config);

// XLA's older way to write a manual computation is a call on each array that enters or leaves it.
// Between the two, devices differ in arrays that the partitioner takes to be replicated.

/// SPMDFullToShardShape, whose operand comes from a constraint.
Value enter_manual(GraphBuilder& b, Value whole, const Shape& part, const std::string& sharding);
/// SPMDShardToFullShape.
Value leave_manual(GraphBuilder& b, Value part, const Shape& whole, const std::string& sharding);

}  // namespace tenfold
