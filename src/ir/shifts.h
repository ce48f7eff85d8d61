#pragma once

#include <cstdint>
#include <optional>

#include "tenfold/program.h"

// A shift is a pad or a concatenation that only moves an array along its axes and fills what that
// leaves open: a roll, or a halo of constants, copies or mirror images. Stencils are made of them.
namespace tenfold {

/// The array that the node shifts, if its rows are worth a vector loop with the borders peeled.
std::optional<Value> shifted_array(const Node& node);

/// The positions along the last axis at which a pad or a concatenation changes operand.
Dims row_borders(const Node& node);

/// What a fused node adds to an index along its last axis, to get the one along its operand's.
/// Nothing if its rows are not pieces of the operand's rows.
std::optional<int64_t> row_offset(const Node& node, size_t operand);

}  // namespace tenfold
