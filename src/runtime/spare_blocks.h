#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <thread>

namespace tenfold::runtime {

struct Block {
  std::shared_ptr<std::byte> memory;
  int64_t bytes = 0;
};

/// The blocks that were freed last, kept for any thread. The system would take large ones back, and
/// their next user would pay for a fault on every page.
class SpareBlocks {
 public:
  /// Keeps up to so many bytes, and no more than a sixteenth of what the process may use.
  explicit SpareBlocks(int64_t most_bytes);

  /// The smallest block of such a size, or an empty one. Those that this thread gave come first,
  /// since they may still be in its cache.
  Block take(int64_t least_bytes, int64_t most_bytes);
  /// Frees the oldest blocks that exceed the limit, but never the newest `spared`.
  void keep(Block block, size_t spared = 0);
  void clear();

 private:
  struct Spare {
    Block block;
    std::thread::id giver;
  };

  Block remove(size_t position);

  int64_t most_bytes_;
  /// Oldest first.
  std::array<Spare, 256> spares_;
  size_t count_ = 0;
  int64_t bytes_ = 0;
};

}  // namespace tenfold::runtime
