#pragma once

#include <optional>
#include <vector>

#include "passes/partition/mesh.h"

// The shardings that a program states.
namespace tenfold::passes::partition {

/// One for each leaf: nothing where the partitioner may choose.
using Declared = std::vector<std::optional<Tiling>>;

Declared declared_parameters(const Program& program);
Declared declared_results(const Program& program);
Tiling constraint_of(const Node& constraint, int64_t partitions);

/// The mesh that can spell as many of the shardings as possible. The program has no calls.
Mesh mesh_of(const Program& program);

/// How an array enters or leaves a manual computation.
struct Crossing {
  Tiling tiling;
  /// Nothing if the mesh cannot spell the tiling. All digits are then manual.
  std::optional<Sharding> sharding;
};

struct ManualRegion {
  /// The digits that the region's own code deals with. The partitioner may use the others in it.
  Digits digits;
  std::vector<Crossing> operands;
  std::vector<Crossing> results;

  /// Throws if the node's shapes and shardings do not fit together.
  ManualRegion(const Mesh& mesh, const Node& node);

  /// The sharding of the whole array, given the one that its part has inside.
  Sharding outside(const Sharding& declared, const Sharding& inner) const;
};

}  // namespace tenfold::passes::partition
