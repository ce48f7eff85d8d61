#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "plan/roots.h"
#include "plan/target.h"
#include "tenfold/program.h"

namespace tenfold::plan {

/// How a stage computes its results. Each target has an emitter for each.
enum class Algorithm : uint8_t {
  Map,     ///< Evaluates fused expressions at every point.
  Reduce,  ///< A reduce, or a dot too small or thin to pack.
  Gemv,    ///< A dot of a few rows with a large matrix, which is read once and in order.
  Gemm,    ///< A dot of packed operands.
  // These change parts of their first operands in place.
  UpdateSlice,
  Scatter,
  // These take some axes whole, and are parallel along the others.
  Scan,
  Sort,
  TopK,
  Fft,
  Cholesky,
  TriangularSolve,
  // These also give each matrix of a batch a lane.
  Lu,
  Qr,
  HouseholderProduct,
  Eigh,
  Svd,
  // These have no loops of their own.
  View,     ///< Its results share the memory of its operands.
  Control,  ///< A loop, a branch or an effect.
};

std::string_view to_string(Algorithm algorithm);

/// How the terms of a reduction or a scan are grouped, beyond what the lanes do.
enum class Summation : uint8_t {
  Sequential,
  Blocked,   ///< Blocks are summed by themselves, and then their totals.
  Pairwise,  ///< The totals of blocks are combined as a balanced tree.
};

/// A read of a stored value by a stage.
struct Access {
  Value source;
  /// For each axis of the stage's space, the source's axis that is read at the same index and
  /// nowhere else, or -1.
  Dims axes;

  bool operator==(const Access& other) const = default;
};

/// One loop nest: some nodes whose results are stored, and everything that is fused into them.
struct Stage {
  Algorithm algorithm = Algorithm::Map;
  Summation summation = Summation::Sequential;
  /// In graph order. Only a map has several.
  std::vector<const Node*> nodes;
  /// The results of `nodes` that are stored.
  std::vector<Value> outputs;
  std::vector<Access> accesses;
  /// For a stage with effects, the last node before it that has any.
  const Node* earlier_effect = nullptr;

  /// What it loops over: its first result's axes (but see block_length), or an update's new
  /// elements'.
  Dims space;
  /// The axes along which parts of the space can be computed independently.
  Dims parallel_axes;
  /// For a map, the positions along its last axis where a fused pad or concatenation changes
  /// operand, in order.
  Dims borders;

  /// Straight-line code with its results in registers.
  bool is_tiny = false;
  /// Instructions for each point or term, and in all.
  int cost = 1;
  double work = 0;
  /// The element width that decides how many lanes to use.
  int lane_bytes = 4;

  const Node& node() const { return *nodes.back(); }
  /// Whether it adds up terms straight from its operands, without packing them.
  bool is_reduction() const {
    return algorithm == Algorithm::Reduce || algorithm == Algorithm::Gemv;
  }
  bool sums_terms() const { return is_reduction() || algorithm == Algorithm::Gemm; }
  bool is_update() const {
    return algorithm == Algorithm::UpdateSlice || algorithm == Algorithm::Scatter;
  }
  bool has_whole_axes() const {
    return algorithm >= Algorithm::Scan && algorithm <= Algorithm::Svd;
  }
  bool has_matrix_lanes() const {
    return algorithm >= Algorithm::Lu && algorithm <= Algorithm::Svd;
  }

  /// How many steps along an axis of the space make one result. It is 1 except in a split-K
  /// sum: a column sum of f32[2048,768] in blocks of 16 rows reads it as [128,16,768] and
  /// gives [128,768]. Its space counts the rows, [2048,768], so that it can share tiles with the
  /// stages that compute them. Tiles hold whole blocks.
  int64_t block_length(int64_t axis) const;

  /// The nodes that must have run before it: those that it reads, and the earlier effect.
  std::vector<const Node*> prerequisites() const;
  /// Its own nodes, and then those that are fused into them.
  std::vector<const Node*> fused_nodes() const;
  /// Whether the access reads exactly the point that the stage writes.
  bool reads_in_place(const Access& access) const;
};

/// A stage for each root, or for several that share a loop, prerequisites first. Parameters and
/// constants are stored from the start and have no stage.
std::vector<Stage> plan_stages(const Function& function, std::span<const Reason> roots,
                               const Target& target);

}  // namespace tenfold::plan
