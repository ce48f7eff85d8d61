#pragma once

#include "tenfold/program.h"

namespace tenfold::passes::partition {

/// Whether the op's regions work on whole arrays, and are partitioned too.
bool has_array_regions(Op op);

/// Gives each use of a function, a broadcast or an iota a copy of its own, which can then be
/// sharded as suits that use. Calls are inlined.
FunctionPtr flatten(const Function& function);

}  // namespace tenfold::passes::partition
