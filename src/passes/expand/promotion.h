#pragma once

#include "tenfold/program.h"

namespace tenfold::passes {

/// The type in which a dot or convolution multiplies and sums. It is no narrower than the result,
/// nor than an operand whose digits would be lost.
ElementType product_type(const Node& node);

}  // namespace tenfold::passes
