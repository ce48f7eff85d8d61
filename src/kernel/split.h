#pragma once

#include <cstdint>

#include "kernel/ir.h"

namespace tenfold::kernel {

/// A back end's scheduler and register allocator take far more than linear time on a function with
/// more instructions.
constexpr int64_t kLongFunction = 12'000;

/// Memory that the entry may use, from `offset` on behind one of its parameters. Both are 64-byte
/// aligned.
struct SpareMemory {
  int parameter = 0;
  int64_t offset = 0;
};

/// Outlines the code of each very long function into short ones, of which those that run once are
/// cold. Values pass between the pieces through memory: the entry's through `spare`, so that the
/// stack does not grow with the program. Returns how many bytes of that are used.
int64_t split_long_functions(Module& module, SpareMemory spare);

}  // namespace tenfold::kernel
