#pragma once

#include "tenfold/program.h"

namespace tenfold::lower {

/// Throws if combiners and comparators hold one another too deeply. Their code is repeated for each
/// lane and each unrolled step, so it grows exponentially with that depth.
void check_combiner_nesting(const Function& entry);

}  // namespace tenfold::lower
