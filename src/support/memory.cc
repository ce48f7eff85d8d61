#include "support/memory.h"

#include <sys/mman.h>
#include <unistd.h>

#include <cstdlib>

namespace tenfold {
namespace {

constexpr size_t kAlignment = 64;

/// A small array shares one block with its reference count.
struct SmallBlock {
  static constexpr int64_t kMostBytes = 64;

  std::byte room[kMostBytes + kAlignment] = {};
};

std::byte* aligned(void* start, int64_t bytes) {
  size_t space = bytes + kAlignment;
  return static_cast<std::byte*>(std::align(kAlignment, bytes, start, space));
}

/// Large pages spare the page faults of first use, and many misses of the address cache.
void prefer_large_pages(void* start, size_t bytes) {
  constexpr size_t kLargePage = 2 << 20;
  if (std::align(kLargePage, kLargePage, start, bytes) == nullptr) return;
  madvise(start, bytes / kLargePage * kLargePage, MADV_HUGEPAGE);
}

}  // namespace

bool fits_in_memory(int64_t bytes) {
  static const int64_t physical_bytes = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
  return bytes <= physical_bytes;
}

std::shared_ptr<std::byte> try_allocate(int64_t bytes, Contents contents) {
  if (bytes <= SmallBlock::kMostBytes) {
    const auto block = std::make_shared<SmallBlock>();
    return {block, aligned(block->room, bytes)};
  }
  if (!fits_in_memory(bytes)) return nullptr;
  const size_t space = bytes + kAlignment;
  void* start = contents == Contents::Zeros ? std::calloc(space, 1) : std::malloc(space);
  if (start == nullptr) return nullptr;
  const std::shared_ptr<void> block(start, std::free);
  prefer_large_pages(start, space);
  return {block, aligned(start, bytes)};
}

}  // namespace tenfold
