#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "support/function_ref.h"

namespace tenfold::runtime {

/// Runs `work`, interrupting it by a timer, and counts how often `slot` holds each number below
/// `count`. The timer follows the wall clock, so waiting for other threads counts. It takes over
/// SIGPROF meanwhile.
std::vector<int64_t> sample(const std::atomic<int32_t>& slot, size_t count,
                            FunctionRef<void()> work);

}  // namespace tenfold::runtime
