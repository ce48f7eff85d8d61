#pragma once

#include <span>
#include <vector>

#include "ir/axes.h"
#include "passes/partition/mesh.h"

// To split an op is to give digits to its factors, from which follows how each array must be split.
namespace tenfold::passes::partition {

/// The digits of each factor of a rule. No digit is given twice.
class Assignment {
 public:
  Assignment(const Mesh& mesh, const AxisRule& rule)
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
  const AxisRule* rule_;
  std::vector<Digits> digits_;
};

}  // namespace tenfold::passes::partition
