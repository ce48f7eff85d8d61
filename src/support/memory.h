#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

namespace tenfold {

enum class Contents : uint8_t { Zeros, Anything };

/// With overcommit, malloc may grant more than the machine has, and the process dies later.
bool fits_in_memory(int64_t bytes);

/// 64-byte aligned memory, or null if it cannot be had.
std::shared_ptr<std::byte> try_allocate(int64_t bytes, Contents contents);

}  // namespace tenfold
