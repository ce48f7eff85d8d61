#pragma once

#include <cstdint>
#include <map>
#include <utility>

#include "lower/memory.h"

namespace tenfold::lower {

/// Lends out buffers that their owners do not need while it lives, and turns to another allocator
/// when none fits. What it lends is aligned only as well as a result is.
class IdleMemory : public Allocator {
 public:
  IdleMemory(std::multimap<int64_t, BufferPtr> by_size, Allocator& fallback)
      : by_size_(std::move(by_size)), fallback_(fallback) {}

  BufferPtr allocate(int64_t bytes, const Location& user) override;

 private:
  std::multimap<int64_t, BufferPtr> by_size_;
  Allocator& fallback_;
};

/// The smallest of the buffers that holds `bytes`, or the end. One that is much too large is kept
/// for an array that saves more.
std::multimap<int64_t, BufferPtr>::const_iterator find_fit(
    const std::multimap<int64_t, BufferPtr>& by_size, int64_t bytes);

}  // namespace tenfold::lower
