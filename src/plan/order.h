#pragma once

#include <cstddef>
#include <vector>

namespace tenfold::plan {

/// Items that must, or had better, come before an item.
struct Predecessors {
  std::vector<size_t> required;
  std::vector<size_t> preferred;
};

/// A topological order that stays close to the items' numbering. A preference is dropped only when
/// nothing else can go next.
std::vector<size_t> topological_order(const std::vector<Predecessors>& items);

}  // namespace tenfold::plan
