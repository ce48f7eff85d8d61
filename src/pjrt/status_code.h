#pragma once

#include <cstdint>
#include <string>
#include <utility>

#include "tenfold/error.h"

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

/// A foreign function's failure, which reaches the caller with its own code.
struct StatusError : Error {
  StatusError(StatusCode status_code, Location location, std::string message)
      : Error(Code::InvalidArgument, std::move(location), std::move(message)),
        status(status_code) {}

  StatusCode status;
};

}  // namespace tenfold::pjrt
