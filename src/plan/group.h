#pragma once

#include <vector>

#include "plan/stage.h"

namespace tenfold::plan {

/// Stages that run tile by tile, all of them on one tile before the next. Tiles are the tasks
/// that threads share, and what a stage passes to the next stays in the cache: this is how
/// softmax works on a few rows at a time, and a bias becomes a GEMM's epilogue.
struct Group {
  struct Member {
    const Stage* stage;
    /// For each of the group's axes, the axis of the stage's space.
    Dims axes;

    /// What a tile of this size holds of one of the stage's outputs.
    int64_t tile_bytes(Value output, const Dims& tile) const;
  };

  /// Producers first.
  std::vector<Member> members;
  /// The group's axes: their sizes, and those of one tile.
  Dims extents;
  Dims tile;

  /// How many tiles there are along each axis, and in all.
  Dims tile_counts() const;
  int64_t tile_count() const;
  double work() const;
  /// The member that does the most work.
  const Stage& main_stage() const;
  /// Null if the value comes from outside the group.
  const Member* writer_of(Value value) const;
};

/// The groups, in the order in which they run.
std::vector<Group> plan_groups(const Function& function, const std::vector<Stage>& stages,
                               const Target& target);

}  // namespace tenfold::plan
