#include "lower/idle_memory.h"

namespace tenfold::lower {

BufferPtr IdleMemory::allocate(int64_t bytes, const Location& user) {
  const auto fit = find_fit(by_size_, bytes);
  if (fit == by_size_.end()) return fallback_.allocate(bytes, user);
  const std::pair<int64_t, BufferPtr> lent = *fit;
  by_size_.erase(fit);
  return {new Buffer{lent.second->pointer}, [this, lent](Buffer* loan) {
            by_size_.insert(lent);
            delete loan;
          }};
}

std::multimap<int64_t, BufferPtr>::const_iterator find_fit(
    const std::multimap<int64_t, BufferPtr>& by_size, int64_t bytes) {
  const auto fit = by_size.lower_bound(bytes);
  return fit == by_size.end() || fit->first / 2 > bytes ? by_size.end() : fit;
}

}  // namespace tenfold::lower
