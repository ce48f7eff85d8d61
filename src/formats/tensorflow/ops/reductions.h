#pragma once

#include "formats/tensorflow/ops/arrays.h"

// What the reductions and searches lend to other families.
namespace tenfold::tensorflow {

/// The running combination along an axis, each element included in its own result.
Expr prefix_scan(const Expr& x, int64_t axis, const BinaryFunction& combine, bool backward = false);

/// Element [i, j] is rows[i, columns[i, j]], with the column clamped.
Expr take_from_rows(const Expr& rows, const Expr& columns);

enum class Side : uint8_t { Left, Right };

/// For each of `values[i]`, the s32 position at which it would go into the ascending `rows[i]`, on
/// that side of its equals.
Expr search_rows(const Operation& op, const Expr& rows, const Expr& values, Side side);

}  // namespace tenfold::tensorflow
