#include "cpu/arena.h"

#include <algorithm>

#include "support/numbers.h"

namespace tenfold::cpu {

void Arena::reserve(int64_t start, int64_t bytes, const Location& user) {
  plan::check_addressable(start + bytes, user);
  peak_ = std::max(peak_, start + round_up(bytes, plan::Heap::kAlignment));
  if (bytes > largest_) {
    largest_ = bytes;
    largest_user_ = user;
  }
}

void Arena::begin(const plan::Heap& free) {
  free_ = free;
  peak_ = std::max(peak_, free.top());
}

elements::ScratchPtr Arena::allocate(int64_t bytes, const Location& user) {
  const int64_t start = free_.allocate(bytes, user);
  reserve(start, std::max<int64_t>(bytes, 1), user);
  return {new elements::Scratch{at(start)}, [this, start, bytes](const elements::Scratch* scratch) {
            free_.release(start, bytes);
            delete scratch;
          }};
}

WorkerArenas::WorkerArenas(kernel::Value base, kernel::Value worker, int64_t workers)
    : workers_(workers),
      gap_(workers > 1 ? kPageBytes : 0),
      stride_(worker.builder().add({kernel::Opcode::Parameter, kernel::Scalar::S64})),
      arena_(offset(offset(base, worker * stride_), gap_)) {}

int64_t WorkerArenas::finish() {
  const int64_t stride = arena_.peak_bytes() > 0 ? gap_ + arena_.peak_bytes() : 0;
  stride_.instruction()->opcode = kernel::Opcode::Constant;
  stride_.instruction()->immediate = stride;
  return stride * workers_;
}

}  // namespace tenfold::cpu
