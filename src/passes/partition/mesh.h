#pragma once

#include <optional>
#include <vector>

#include "ir/collectives.h"
#include "ir/tiling.h"

// The partitioner reads a partition's id as a number with digits of prime sizes, such as 12 =
// 2 * 2 * 3. An axis of a user's mesh is a run of these digits.
namespace tenfold::passes::partition {

/// Positions of digits in the id. Together they spell a number, the first being the highest.
using Digits = Dims;

bool starts_with(const Digits& whole, const Digits& prefix);
Digits without(Digits digits, const Digits& unwanted);
Digits common(const Digits& digits, const Digits& others);

struct Sharding {
  /// For each axis of the array, the digits that spell the position of a partition's tile.
  std::vector<Digits> axes;
  /// Partitions that differ in these hold terms of a sum. In ascending order.
  Digits unreduced = {};

  static Sharding replicated(int64_t rank) { return {std::vector<Digits>(rank)}; }

  /// Those of all axes, in order.
  Digits tiled() const;
  /// Partitions that agree in these hold the same.
  Digits used() const;
  bool operator==(const Sharding& other) const = default;
};

/// The strides in the id at which the axes of the tiling begin and end.
Dims cuts_of(const Tiling& tiling);

class Mesh {
 public:
  /// Digits begin at each of the cuts that agrees with the earlier ones.
  Mesh(int64_t partitions, const Dims& cuts);

  int64_t partitions() const { return partitions_; }
  Digits all() const;
  int64_t size(int64_t digit) const { return sizes_[digit]; }
  int64_t stride(int64_t digit) const { return strides_[digit]; }
  /// How many numbers the digits can spell.
  int64_t size(const Digits& digits) const;
  /// The digits that spell (id / stride) % size, if some do.
  std::optional<Digits> digits_of(int64_t stride, int64_t size) const;

  /// All ids, sorted by the number that an arrangement of all digits spells.
  Dims ids_in_order(const Digits& order) const;
  /// The partitions that differ only in these digits, in the order of the number that they spell.
  Groups groups(const Digits& digits) const;

  /// Nothing if the partitions are in an order that no digits spell.
  std::optional<Sharding> sharding_of(const Tiling& tiling) const;
  /// Also nothing if the tiles are padded.
  std::optional<Sharding> exact_sharding_of(const Tiling& tiling, const Dims& whole) const;
  Tiling tiling_of(const Sharding& sharding) const;
  Shape tile_shape(const Shape& whole, const Sharding& sharding) const;

  /// Drops digits until what is left is made of the user's mesh axes, and so has a name for them.
  Sharding in_whole_axes(Sharding sharding) const;

 private:
  int64_t partitions_;
  Dims cuts_;
  Dims sizes_;
  Dims strides_;
};

}  // namespace tenfold::passes::partition
