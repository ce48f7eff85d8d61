#include "driver/workspace.h"

#include <utility>

#include "support/fail.h"
#include "support/memory.h"

namespace tenfold {
namespace {

constexpr int64_t kLargestOwnBlock = 1 << 20;
/// The workspaces of the last run are kept even if they exceed this, so a repeated call stays warm.
constexpr int64_t kMostSharedBytes = 256 << 20;

runtime::Block& own_block() {
  thread_local runtime::Block block;
  return block;
}

/// Never destroyed, since other threads may run while the process exits.
runtime::SpareBlocks& shared_blocks() {
  static auto* const blocks = new runtime::SpareBlocks(kMostSharedBytes);
  return *blocks;
}

}  // namespace

// The block is taken away, since a host call may start another run on this thread.
Workspace::Workspace(int64_t bytes, int peers, const Location& largest_user) : peers_(peers) {
  if (bytes == 0) return;
  const bool is_small = bytes <= kLargestOwnBlock;
  block_ = is_small ? std::exchange(own_block(), {}) : shared_blocks().take(bytes, INT64_MAX);
  if (block_.bytes >= bytes) return;
  // The new block serves for those that were too small, so they make room first.
  block_ = {};
  if (!is_small) shared_blocks().clear();
  block_ = {try_allocate(bytes, Contents::Anything), bytes};
  if (!block_.memory) {
    fail(Code::ResourceExhausted, largest_user,
         "out of memory: the program needs {} bytes of temporary memory, the most for this op",
         bytes);
  }
}

Workspace::~Workspace() {
  if (block_.bytes > kLargestOwnBlock) {
    shared_blocks().keep(std::move(block_), peers_);
  } else if (block_.bytes > 0 && block_.bytes > own_block().bytes) {
    own_block() = std::move(block_);
  }
}

}  // namespace tenfold
