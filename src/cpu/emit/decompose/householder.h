#pragma once

#include "cpu/emit/decompose/batch.h"

namespace tenfold::cpu {

/// The 2-norm of a column from some row down, kept scaled to avoid overflow and underflow.
struct ColumnNorm {
  Scale scale;
  kernel::Value scaled;
};
ColumnNorm column_norm(const LaneMatrix& a, const Index& first_row, const Index& column);

/// Like LAPACK's geqrf: overwrites `a` with R and the reflectors, and returns their taus.
LaneMatrix factor_qr(const LaneBatch& batch, const LaneMatrix& a);

/// Like LAPACK's orgqr: the first `columns` columns of Q, from the reflectors and their taus.
LaneMatrix multiply_reflectors(const LaneBatch& batch, const LaneMatrix& vectors,
                               const LaneMatrix& taus, int64_t columns);

}  // namespace tenfold::cpu
