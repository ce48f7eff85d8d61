#pragma once

#include <unordered_map>
#include <vector>

#include "passes/partition/mesh.h"

namespace tenfold::passes::partition {

/// The sharding that suits each value of a program. Any choice gives the right results.
struct Preferences {
  /// For each result of each node. A loop's regions have its own as their parameters'.
  std::unordered_map<const Node*, std::vector<Sharding>> nodes;
  /// Of the entry.
  std::vector<Sharding> results;

  const Sharding& of(Value value) const { return nodes.at(value.node)[value.index]; }
};

/// Spreads the stated shardings through a program that has been flattened.
Preferences propagate(const Mesh& mesh, const Program& program);

}  // namespace tenfold::passes::partition
