#pragma once

#include <vector>

#include "passes/partition/device_code.h"

namespace tenfold::passes::partition {

/// How an op is split.
struct Split {
  std::vector<Sharding> operands;
  /// Once any partial results have been combined.
  std::vector<Sharding> results;
  /// The digits of its reduced factors.
  Digits reduced;
};

/// One device's share of the op, on its parts of the operands. The terms of a sum are left
/// unreduced, and those of a product of narrow floats are in f32.
std::vector<Part> add_local_op(const DeviceCode& code, const Node& node, const Split& split,
                               Values operands);

/// Runs an op on whole arrays in one partition only, and gives all the others its results.
Values add_on_one_partition(const DeviceCode& code, const Node& node, const Values& operands,
                            int64_t partition);

}  // namespace tenfold::passes::partition
