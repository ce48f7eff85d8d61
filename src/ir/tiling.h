#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "tenfold/error.h"
#include "tenfold/shape.h"

namespace tenfold {

/// A sharding as HLO states it: which partition holds which tile of an array.
struct Tiling {
  /// How many tiles each axis is cut into. The last tiles of an axis may be padded.
  Dims tiles;
  /// How many partitions hold terms whose sum is one tile.
  int64_t terms = 1;
  /// How many partitions hold each tile, or each term.
  int64_t copies = 1;
  /// Every partition, in row-major order over the tiles, then the terms, then the copies.
  Dims partitions;

  static Tiling replicated(int64_t rank, int64_t partition_count);
  /// Throws at `location` unless the text is one sharding that fits. One that names a single
  /// device, or says that the array is already a part, reads as replicated.
  static Tiling parse(std::string_view text, int64_t rank, int64_t partition_count,
                      const Location& location = {});
  std::string to_string() const;

  /// Their order means nothing, and is kept ascending.
  void sort_copies();

  bool is_replicated() const { return copies == std::ssize(partitions); }
  Dims tile_dims(const Dims& whole) const;
  /// The position of a partition's tile along each axis, then the number of its term and its copy.
  Dims position_of(int64_t partition) const;
};

/// The sum of index times stride over all axes, for each index in row-major order.
Dims strided_offsets(const Dims& sizes, const Dims& strides);

/// Where each element of an array's transpose is in the array. HLO writes this `<=[2,4]T(1,0)`.
Dims transposed_positions(const Dims& dims, const Dims& order);

/// The shardings in a tuple's, such as "{{replicated}, {maximal device=0}}", or else the one given.
std::vector<std::string> leaf_shardings(std::string_view text);
std::string tuple_sharding(const std::vector<std::string>& leaves);

/// The device of "{maximal device=1}", or -1 for any other sharding.
int64_t only_device(std::string_view sharding);

}  // namespace tenfold
