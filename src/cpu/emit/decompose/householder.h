#pragma once

#include "cpu/emit/decompose/batch.h"

namespace tenfold::cpu {

/// The length of a column from some row down, which neither overflows nor underflows.
struct ColumnNorm {
  Scale scale;
  kernel::Value scaled;
};
ColumnNorm column_norm(const LaneMatrix& a, const Index& first_row, const Index& column);

/// Replaces `a` by the first result of the qr op, and returns the second.
LaneMatrix factor_qr(const LaneBatch& batch, const LaneMatrix& a);

/// The first columns of Q, from those two results.
LaneMatrix multiply_reflectors(const LaneBatch& batch, const LaneMatrix& vectors,
                               const LaneMatrix& taus, int64_t columns);

}  // namespace tenfold::cpu
