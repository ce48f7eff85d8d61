#pragma once

#include <optional>
#include <vector>

#include "cpu/emit/flat_array.h"

namespace tenfold::cpu {

/// One line of each of a node's operands, to be read once in order and then in any order. Those
/// that would be slow to read again are copied on the first reading.
class OperandLine {
 public:
  OperandLine(const Job& job, Point start, int64_t axis);

  Elements read_first(const Index& position) const;
  Elements read_again(const Index& position) const;

 private:
  const Job& job_;
  Point start_;
  int64_t axis_;
  std::vector<std::optional<FlatArray>> copies_;
};

}  // namespace tenfold::cpu
