#include "pjrt/storage.h"

#include <bit>

#include "runtime/spare_blocks.h"
#include "support/fail.h"
#include "support/memory.h"

namespace tenfold::pjrt {
namespace {

using Block = std::shared_ptr<std::byte>;

/// Below this, malloc keeps freed blocks itself. Larger ones it hands back to the system, and their
/// next user pays for a fault on every page.
constexpr int64_t kSmallestKept = 32 << 10;
constexpr int64_t kMostKept = 1 << 30;

/// Large sizes are rounded up by at most an eighth, so that similar arrays share blocks.
int64_t block_size(int64_t bytes) {
  if (bytes < kSmallestKept || bytes > INT64_MAX / 2) return bytes;
  const auto step = static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(bytes)) / 8);
  return (bytes + step - 1) / step * step;
}

/// Never destroyed, since arrays may be freed while the process exits.
runtime::SpareBlocks& spare_blocks() {
  static auto* const blocks = new runtime::SpareBlocks(kMostKept);
  return *blocks;
}

Block allocate(int64_t bytes) {
  const int64_t size = block_size(bytes);
  if (size >= kSmallestKept) {
    if (Block spare = spare_blocks().take(size, size).memory) return spare;
  }
  if (Block fresh = try_allocate(size, Contents::Anything)) return fresh;
  spare_blocks().clear();
  if (Block fresh = try_allocate(size, Contents::Anything)) return fresh;
  fail(Code::ResourceExhausted, {}, "out of memory: an array needs {} bytes", bytes);
}

void raise_to(std::atomic<int64_t>& record, int64_t value) {
  int64_t seen = record;
  while (seen < value && !record.compare_exchange_weak(seen, value)) {
  }
}

}  // namespace

Storage::Storage(int64_t bytes, std::shared_ptr<Usage> usage)
    : bytes_(bytes), block_(allocate(bytes)), usage_(std::move(usage)) {
  data_ = block_.get();
  raise_to(usage_->peak_bytes, usage_->bytes += bytes);
  raise_to(usage_->largest_allocation, bytes);
  ++usage_->allocations;
}

Storage::Storage(const void* data, std::function<void()> give_back)
    : data_(static_cast<std::byte*>(const_cast<void*>(data))), give_back_(std::move(give_back)) {}

Storage::~Storage() {
  if (is_borrowed()) {
    give_back_();
    return;
  }
  usage_->bytes -= bytes_;
  if (bytes_ >= kSmallestKept) spare_blocks().keep({std::move(block_), block_size(bytes_)});
}

}  // namespace tenfold::pjrt
