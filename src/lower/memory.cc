#include "lower/memory.h"

#include <algorithm>

#include "support/fail.h"
#include "support/numbers.h"

namespace tenfold::lower {
namespace {

constexpr int64_t kAlignment = 64;
constexpr int64_t kPageBytes = 4096;
constexpr int64_t kAddressSpace = int64_t{1} << 47;

void check_addressable(int64_t bytes, const Location& user) {
  if (bytes <= kAddressSpace) return;
  fail(Code::ResourceExhausted, user,
       "the program needs {} bytes of temporary memory here, but at most {} can be addressed",
       bytes, kAddressSpace);
}

int64_t padded_size(int64_t bytes, const Location& user) {
  check_addressable(bytes, user);
  return round_up(std::max<int64_t>(bytes, 1), kAlignment);
}

template <typename Release>
BufferPtr make_buffer(kernel::Value pointer, Release release) {
  return {new Buffer{pointer}, [release](Buffer* buffer) {
            release();
            delete buffer;
          }};
}

}  // namespace

BufferPtr Arena::allocate(int64_t bytes, const Location& user) {
  const int64_t size = padded_size(bytes, user);
  auto best = holes_.end();
  for (auto hole = holes_.begin(); hole != holes_.end(); ++hole) {
    if (hole->second >= size && (best == holes_.end() || hole->second < best->second)) best = hole;
  }
  int64_t start = top_;
  if (best == holes_.end()) {
    reserve_at_top(size, user);
    top_ += size;
  } else {
    start = best->first;
    if (best->second > size) holes_[start + size] = best->second - size;
    holes_.erase(best);
  }
  return make_buffer(offset(base_, start), [this, start, size] { release(start, size); });
}

void Arena::reserve_at_top(int64_t bytes, const Location& user) {
  check_addressable(top_ + bytes, user);
  peak_ = std::max(peak_, top_ + bytes);
  if (bytes > largest_) {
    largest_ = bytes;
    largest_user_ = user;
  }
}

void Arena::release(int64_t start, int64_t bytes) {
  if (auto following = holes_.extract(start + bytes)) bytes += following.mapped();
  if (const auto next = holes_.lower_bound(start); next != holes_.begin()) {
    const auto previous = std::prev(next);
    if (previous->first + previous->second == start) {
      start = previous->first;
      bytes += previous->second;
      holes_.erase(previous);
    }
  }
  if (start + bytes == top_) {
    top_ = start;
  } else {
    holes_[start] = bytes;
  }
}

WorkerScratch::WorkerScratch(kernel::Value base, kernel::Value worker, int workers)
    : workers_(workers),
      gap_(workers > 1 ? kPageBytes : 0),
      stride_(worker.builder().add({kernel::Opcode::Parameter, kernel::Scalar::S64})),
      arena_(offset(offset(base, worker * stride_), gap_)) {}

int64_t WorkerScratch::finish() {
  const int64_t stride = arena_.peak_bytes() > 0 ? gap_ + arena_.peak_bytes() : 0;
  stride_.instruction()->opcode = kernel::Opcode::Constant;
  stride_.instruction()->immediate = stride;
  return stride * workers_;
}

}  // namespace tenfold::lower
