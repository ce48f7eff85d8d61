#pragma once

#include <cstdint>

namespace tenfold::pjrt {

/// absl::StatusCode, which both PJRT and foreign functions use.
enum class StatusCode : int32_t {  // NOLINT(performance-enum-size)
  Cancelled = 1,
  InvalidArgument = 3,
  NotFound = 5,
  ResourceExhausted = 8,
  Unimplemented = 12,
  Internal = 13,
};

}  // namespace tenfold::pjrt
