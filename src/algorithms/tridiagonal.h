#pragma once

#include <cstdint>
#include <vector>

#include "tenfold/builder.h"

// Tridiagonal systems. Arrays have the axes row, batch and column, and a diagonal has one column.
// Its element i is in row i, so the first below and the last above are never read.
namespace tenfold::algorithms {

/// Adds rows of zeros at either end, or removes rows for a negative count.
Expr with_rows(const Expr& x, int64_t before, int64_t after);

/// Multiplies each row by its element of a diagonal.
Expr scale_rows(const Expr& factors, const Expr& rows);

/// Gaussian elimination, on the whole batch at once. There must be at least one row. Returns the
/// upper triangular factor's three diagonals, from the main one up, and then the solution.
std::vector<Expr> solve_tridiagonal(const Expr& below, const Expr& middle, const Expr& above,
                                    const Expr& b, bool with_pivoting);

}  // namespace tenfold::algorithms
