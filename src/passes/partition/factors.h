#pragma once

#include <limits>
#include <span>
#include <vector>

#include "passes/partition/mesh.h"

// An op as a nest of loops, its factors, with each axis of each array made of some of them. A
// matrix product is ik, kj -> ij, and a reshape from 6 to 2 by 3 is (ij) -> i, j. To split the op
// is to give digits to its factors, from which follows how each array must be split.
namespace tenfold::passes::partition {

struct Factor {
  enum class Kind : uint8_t {
    Parallel,
    Reduced,  ///< Splitting it leaves each device with a partial result.
    Whole,    ///< It cannot be split, but its arrays are best sharded alike.
  };
  /// The number of tiles must divide this.
  int64_t size;
  Kind kind;
  int64_t most_tiles = std::numeric_limits<int64_t>::max();
};

struct FactorRule {
  std::vector<Factor> factors;
  /// For each operand and then each result, for each axis: its factors, highest first. An axis
  /// without any must be whole.
  std::vector<std::vector<Dims>> arrays;

  /// For `count` arrays that should be sharded alike.
  static FactorRule alike(const Dims& dims, size_t count);
};

/// For an op that has no regions of control flow. What it does not know, it cannot split.
FactorRule factors_of(const Node& node);

/// The digits of each factor of a rule. No digit is given twice.
class Assignment {
 public:
  Assignment(const Mesh& mesh, const FactorRule& rule)
      : mesh_(&mesh), rule_(&rule), digits_(rule.factors.size()) {}

  /// Gives the array's factors of this kind the digits that they have in its sharding, as far as
  /// those are free.
  void adopt(size_t array, const Sharding& sharding, Factor::Kind kind);
  /// Gives each free one of the digits to any parallel factor of the array that has room.
  void place(size_t array, const Digits& digits);
  /// A lower factor of an axis can only be split once the higher ones are used up.
  void drop_gaps();

  Sharding sharding(size_t array) const;
  Digits reduced() const;
  /// How many trips of the loop nest each device makes.
  double work() const;

 private:
  bool add(int64_t factor, int64_t digit);
  bool is_used_up(int64_t factor) const;

  const Mesh* mesh_;
  const FactorRule* rule_;
  std::vector<Digits> digits_;
};

}  // namespace tenfold::passes::partition
