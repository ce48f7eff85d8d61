#pragma once

#include "tenfold/builder.h"

// The parts of QR that no op covers, as loops over columns. The first axis is always the batch.
namespace tenfold::lapack {

/// Q c or Q^H c, for the Q that the results of `qr` stand for. Q itself may be far larger than c.
Expr apply_reflectors(const Expr& reflectors, const Expr& taus, const Expr& c, bool is_adjoint);

/// Orders columns for pivoted QR: those marked as leading, then always the one that lies farthest
/// from the span of those before. Returns the tuple (matrices, s32 column numbers from 1).
Expr pivot_columns(const Expr& a, const Expr& is_leading);

}  // namespace tenfold::lapack
