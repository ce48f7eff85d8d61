#pragma once

#include <cstdint>

#include "tenfold/builder.h"

namespace tenfold::algorithms {

enum class Side : uint8_t { Left, Right };

/// The position at which each value would go into its row, on that side of its equals. Rows are
/// the last axis, and ascend by `less`. Their other axes are the first of `values`. The result is
/// s32, or s64 for rows that are too long for that.
Expr search_sorted(const Expr& rows, const Expr& values, Side side,
                   const BinaryFunction& less = std::less{});

/// Whether `a` sorts before `b` in NumPy's order: the zeros tie, NaN comes last, and real parts
/// count first.
Expr precedes(const Expr& a, const Expr& b);

}  // namespace tenfold::algorithms
