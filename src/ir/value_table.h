#pragma once

#include <cstddef>
#include <vector>

#include "tenfold/program.h"

namespace tenfold {

/// An entry for each value of one function, all in one block of memory.
template <typename Entry>
class ValueTable {
 public:
  explicit ValueTable(const Function& function) {
    first_.reserve(function.nodes.size());
    size_t count = 0;
    for (const auto& node : function.nodes) {
      first_.push_back(count);
      count += node->shapes.size();
    }
    entries_.resize(count);
  }

  Entry& operator[](Value value) { return entries_[first_[value.node->id] + value.index]; }
  const Entry& operator[](Value value) const {
    return entries_[first_[value.node->id] + value.index];
  }

 private:
  std::vector<size_t> first_;  ///< By node.
  std::vector<Entry> entries_;
};

}  // namespace tenfold
