#include "plan/heap.h"

#include <algorithm>
#include <utility>

#include "support/fail.h"
#include "support/numbers.h"

namespace tenfold::plan {
namespace {

int64_t padded(int64_t bytes) {
  return round_up(std::max<int64_t>(bytes, 1), Heap::kAlignment);
}

}  // namespace

int64_t Heap::allocate(int64_t bytes, const Location& user) {
  check_addressable(bytes, user);
  const int64_t size = padded(bytes);
  auto best = holes_.end();
  for (auto hole = holes_.begin(); hole != holes_.end(); ++hole) {
    if (hole->bytes >= size && (best == holes_.end() || hole->bytes < best->bytes)) best = hole;
  }
  if (best == holes_.end()) {
    check_addressable(top_ + size, user);
    return std::exchange(top_, top_ + size);
  }
  const int64_t start = best->start;
  *best = {start + size, best->bytes - size};
  if (best->bytes == 0) holes_.erase(best);
  return start;
}

void Heap::release(int64_t start, int64_t bytes) {
  int64_t end = start + padded(bytes);
  auto next = std::ranges::lower_bound(holes_, start, {}, &Hole::start);
  if (next != holes_.end() && next->start == end) {
    end += next->bytes;
    next = holes_.erase(next);
  }
  if (next != holes_.begin() && next[-1].start + next[-1].bytes == start) {
    start = next[-1].start;
    next = holes_.erase(next - 1);
  }
  if (end == top_) {
    top_ = start;
  } else {
    holes_.insert(next, {start, end - start});
  }
}

Heap Heap::with_largest_holes(size_t count) const {
  Heap fewer;
  fewer.top_ = top_;
  fewer.holes_.resize(std::min(count, holes_.size()));
  std::ranges::partial_sort_copy(holes_, fewer.holes_, std::greater(), &Hole::bytes, &Hole::bytes);
  std::ranges::sort(fewer.holes_, {}, &Hole::start);
  return fewer;
}

void check_addressable(int64_t bytes, const Location& user) {
  constexpr int64_t kAddressSpace = int64_t{1} << 47;
  if (bytes <= kAddressSpace) return;
  fail(Code::ResourceExhausted, user,
       "the program needs {} bytes of temporary memory here, but at most {} can be addressed",
       bytes, kAddressSpace);
}

}  // namespace tenfold::plan
