#pragma once

#include <vector>

#include "passes/partition/local_ops.h"

namespace tenfold::passes::partition {

/// The cheapest way to split an op, given how its operands are sharded and how its results would
/// best be. Digits on an axis that the op needs whole move to another, if one has room.
Split choose_split(const Mesh& mesh, const Node& node, const std::vector<Sharding>& operands,
                   const std::vector<Sharding>& results);

}  // namespace tenfold::passes::partition
