#pragma once

#include "formats/tensorflow/ops/arrays.h"

// What the reductions lend to other families.
namespace tenfold::tensorflow {

/// The running combination along an axis, each element included in its own result.
Expr prefix_scan(const Expr& x, int64_t axis, const BinaryFunction& combine, bool backward = false);

}  // namespace tenfold::tensorflow
