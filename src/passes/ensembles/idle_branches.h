#pragma once

#include "tenfold/program.h"

namespace tenfold::passes {

/// Under vmap a `cond` computes both branches and selects. In a tile's function, this puts each
/// costly side of such selects into a conditional, which runs only if some member takes that side.
FunctionPtr skip_idle_branches(const FunctionPtr& tile);

}  // namespace tenfold::passes
