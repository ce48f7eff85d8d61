#pragma once

#include <cstdint>

// What every verified program stays within, so that the layers above need no checks of their own.
namespace tenfold {

/// No array has more bytes, even leaving out its axes of size zero. That is far more than any
/// machine holds, and leaves room to add sizes and offsets without overflow.
constexpr int64_t kMaxArrayBytes = int64_t{1} << 56;

constexpr int kMaxRank = 64;

/// In one function, also once its calls are inlined and its composite ops expanded.
constexpr int64_t kMaxOps = 2'000'000;

/// Regions nest no deeper, so a walk may recurse into them.
constexpr int kMaxRegionDepth = 512;

/// Replicas times partitions.
constexpr int kMaxDevices = 1 << 16;

}  // namespace tenfold
