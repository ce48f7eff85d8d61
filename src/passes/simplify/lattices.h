#pragma once

#include "passes/rewriter.h"

// Gathers and scatters whose indices are evenly spaced along each axis, as `x[1::2, ::2]` makes.
// They need no indices, cannot collide, and so run in vectors and on several threads.
namespace tenfold::passes {

Replacement gather_to_strided_slice(Rewriter& b, const Node& gather);
Replacement scatter_to_strided_update(Rewriter& b, const Node& scatter);

}  // namespace tenfold::passes
