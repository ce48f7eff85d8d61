#pragma once

#include <cstdint>
#include <limits>
#include <vector>

#include "tenfold/program.h"

// An op as a nest of loops, its factors, with each axis of each array made of some of them. A
// matrix product is ik, kj -> ij, and a reshape from 6 to 2 by 3 is (ij) -> i, j. The partitioner
// splits factors over devices, and the planner lines them up to fuse and tile.
namespace tenfold {

struct Factor {
  enum class Kind : uint8_t {
    Parallel,
    Reduced,  ///< Splitting it leaves each part with a partial result.
    Whole,    ///< It cannot be split, but its arrays are best sharded alike.
  };
  /// The number of tiles must divide this.
  int64_t size;
  Kind kind;
  /// Limits a split over devices, whose tiles have separate memories.
  int64_t most_tiles = std::numeric_limits<int64_t>::max();
};

struct AxisRule {
  std::vector<Factor> factors;
  /// For each operand and then each result, for each axis: its factors, highest first. An axis
  /// without any must be whole.
  std::vector<std::vector<Dims>> arrays;

  /// For `count` arrays that should be sharded alike.
  static AxisRule alike(const Dims& dims, size_t count);

  /// Whether the axis has factors, and only parallel ones.
  bool is_parallel(size_t array, int64_t axis) const;
};

/// For an op that has no regions of control flow. Every axis of an op that it does not know is
/// whole.
AxisRule axis_rule(const Node& node);

/// For each operand, and each axis of the first result: the operand's axis that index i reads at
/// index i and nowhere else, or -1. Along such axes a producer and its consumer can share a loop.
std::vector<Dims> operand_axes(const Node& node);

/// Whether the op reads some element of the operand for more than one element of its result.
bool reuses_operand(const Node& node, size_t operand);

/// Where a reshape from `from` to `to` puts `axis`. -1 if it is split or merged, or has size 1.
int64_t reshaped_axis(const Dims& from, int64_t axis, const Dims& to);

/// Whether the op factors or solves with each matrix in its first operand's last two axes.
bool is_matrix_algorithm(Op op);

/// The axes of a dot's result that come from the batch and from each operand alone.
struct DotAxes {
  Dims batch;
  Dims rows;
  Dims columns;
};
DotAxes result_axes(const Node& dot);

/// The sizes of the axes that a reduce or dot sums over.
Dims reduced_dims(const Node& node);

/// How far the windows of a tile's results reach into its neighbours. Negative if they stop short.
struct Halo {
  int64_t low;
  int64_t high;
};

/// For one entry of a window op's lists.
Halo halo_of(const Node& node, size_t entry);
/// Where a convolution's kernel is split instead of its result, the two swap roles.
Halo halo_of_split_kernel(const Node& node, size_t entry);

}  // namespace tenfold
