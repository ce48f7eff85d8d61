#include "runtime/spare_blocks.h"

#include <pthread.h>

#include <algorithm>
#include <mutex>
#include <optional>
#include <utility>

#include "runtime/system_limits.h"

namespace tenfold::runtime {
namespace {

/// One for all, so that a forked child can always find it free.
std::mutex mutex;

[[maybe_unused]] const int spare_blocks_watch_forks =
    pthread_atfork([] { mutex.lock(); }, [] { mutex.unlock(); }, [] { mutex.unlock(); });

}  // namespace

SpareBlocks::SpareBlocks(int64_t most_bytes)
    : most_bytes_(std::min(most_bytes, memory_limit() / 16)) {}

Block SpareBlocks::take(int64_t least_bytes, int64_t most_bytes) {
  const std::thread::id self = std::this_thread::get_id();
  const auto rank = [&](size_t i) {
    return std::pair(spares_[i].giver != self, spares_[i].block.bytes);
  };
  const std::lock_guard lock(mutex);
  std::optional<size_t> best;
  for (size_t i = count_; i-- > 0;) {
    const int64_t bytes = spares_[i].block.bytes;
    if (bytes < least_bytes || bytes > most_bytes) continue;
    if (rank(i) == std::pair(false, least_bytes)) return remove(i);
    if (!best || rank(i) < rank(*best)) best = i;
  }
  return best ? remove(*best) : Block();
}

void SpareBlocks::keep(Block block, size_t spared) {
  if (block.bytes > most_bytes_ && spared == 0) return;
  while (true) {
    Block oldest;  // Freed once the lock is released.
    const std::lock_guard lock(mutex);
    if (count_ < spares_.size() && (count_ < spared || bytes_ + block.bytes <= most_bytes_)) {
      bytes_ += block.bytes;
      spares_[count_++] = {std::move(block), std::this_thread::get_id()};
      return;
    }
    oldest = remove(0);
  }
}

void SpareBlocks::clear() {
  const std::lock_guard lock(mutex);
  while (count_ > 0) remove(count_ - 1);
}

Block SpareBlocks::remove(size_t position) {
  Block block = std::move(spares_[position].block);
  std::move(spares_.begin() + position + 1, spares_.begin() + count_, &spares_[position]);
  --count_;
  bytes_ -= block.bytes;
  return block;
}

}  // namespace tenfold::runtime
