#pragma once

#include <string>
#include <vector>

#include "pjrt/abi.h"
#include "tenfold/program.h"

namespace tenfold::pjrt {

/// How each parameter, or each result, is split over the partitions, as XLA's OpSharding messages.
class ShardingList {
 public:
  /// A program for one partition has none.
  ShardingList() = default;
  /// `shardings` has one in HLO's notation for each of the `leaves`.
  ShardingList(const std::vector<std::string>& shardings, const std::vector<Value>& leaves,
               int partitions);
  ShardingList(ShardingList&&) = default;
  ShardingList& operator=(ShardingList&&) = default;

  TextList messages() const { return {sizes_.size(), starts_.data(), sizes_.data()}; }

 private:
  std::vector<std::string> messages_;
  std::vector<const char*> starts_;
  std::vector<size_t> sizes_;
};

}  // namespace tenfold::pjrt
