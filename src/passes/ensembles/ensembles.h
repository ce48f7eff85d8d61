#pragma once

#include "passes/pipeline.h"

namespace tenfold::passes {

/// Undoes vmap on a function in the core form. A loop whose members are independent becomes tiles,
/// each of which runs the whole loop with a member in each lane. Where they are not, and the
/// state's last axis is short, a long axis takes its place.
FunctionPtr rearrange_loops(const FunctionPtr& entry, const PipelineOptions& options);

}  // namespace tenfold::passes
