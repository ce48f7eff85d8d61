#pragma once

#include <cstdint>

namespace tenfold {

/// Of a file that is read whole, and of all that an archive holds once it is inflated.
constexpr int64_t kMaxFileBytes = int64_t{64} << 30;

/// A pipe or a device does not say how long it is, and may never end.
constexpr int64_t kMaxStreamBytes = int64_t{1} << 30;

}  // namespace tenfold
