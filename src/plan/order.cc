#include "plan/order.h"

#include <set>

#include "support/fail.h"

namespace tenfold::plan {

std::vector<size_t> topological_order(const std::vector<Predecessors>& items) {
  struct State {
    size_t required_left = 0;
    size_t preferred_left = 0;
    std::vector<size_t> requiring;
    std::vector<size_t> preferring;
    bool is_placed = false;
  };
  std::vector<State> states(items.size());
  // Kahn's ready set. Items with an unplaced preferred predecessor sort last, then by number.
  std::set<std::pair<bool, size_t>> ready;
  const auto offer = [&](size_t item) {
    const State& state = states[item];
    if (state.required_left > 0 || state.is_placed) return;
    ready.erase({true, item});
    ready.emplace(state.preferred_left > 0, item);
  };
  for (size_t item = 0; item < items.size(); ++item) {
    for (size_t earlier : items[item].required) states[earlier].requiring.push_back(item);
    for (size_t earlier : items[item].preferred) states[earlier].preferring.push_back(item);
    states[item].required_left = items[item].required.size();
    states[item].preferred_left = items[item].preferred.size();
    offer(item);
  }

  std::vector<size_t> order;
  while (!ready.empty()) {
    const size_t item = ready.extract(ready.begin()).value().second;
    order.push_back(item);
    states[item].is_placed = true;
    for (size_t later : states[item].requiring) {
      --states[later].required_left;
      offer(later);
    }
    for (size_t later : states[item].preferring) {
      --states[later].preferred_left;
      offer(later);
    }
  }
  TENFOLD_ASSERT(order.size() == items.size());
  return order;
}

}  // namespace tenfold::plan
