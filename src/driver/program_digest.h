#pragma once

#include <cstdint>

#include "tenfold/program.h"

namespace tenfold {

/// A hash of all that the function computes, with every byte of its constants, but without names
/// and locations. It is the same in every process of one build.
uint64_t digest(const Function& function);

}  // namespace tenfold
