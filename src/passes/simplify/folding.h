#pragma once

#include <cstdint>

#include "tenfold/program.h"

namespace tenfold::passes {

/// Roughly the scalar operations for each element of a dot's result, or of any other node's
/// largest array.
int64_t work_per_element(const Node& node);

}  // namespace tenfold::passes
