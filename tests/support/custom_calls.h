#pragma once

#include <cstring>
#include <span>

#include "tenfold/custom_call.h"

// The host function that op cases and fuzzed programs may call.
namespace tenfold::test {

inline constexpr const char* kReverseOperands = "reverse_operands";

/// Copies the operands to the results, last first.
inline void reverse_operands(const Node& node, std::span<const void* const> operands,
                             std::span<void* const> results) {
  for (size_t i = 0; i < results.size(); ++i) {
    const int64_t bytes = node.shapes[i].byte_size();
    if (bytes > 0) std::memcpy(results[i], operands[operands.size() - 1 - i], bytes);
  }
}

inline CustomCalls custom_calls() {
  return {{kReverseOperands, reverse_operands}};
}

}  // namespace tenfold::test
