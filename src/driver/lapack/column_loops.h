#pragma once

#include "tenfold/builder.h"

// The parts of QR that no op covers, as loops over columns. The first axis is always the batch.
namespace tenfold::lapack {

/// The conjugate transpose of each matrix.
Expr adjoint(const Expr& a);

/// The s32 position of the first true flag in each vector, or the vectors' length.
Expr first_true(Builder& builder, const Expr& flags);

/// Q c or Q^H c, for the Q that the results of `qr` stand for. Q itself may be far larger than c.
Expr apply_reflectors(Builder& builder, const Expr& reflectors, const Expr& taus, const Expr& c,
                      bool is_adjoint);

/// Orders columns for pivoted QR: those marked as leading, then always the one that lies farthest
/// from the span of those before. Returns the tuple (matrices, s32 column numbers from 1).
Expr pivot_columns(Builder& builder, const Expr& a, const Expr& is_leading);

}  // namespace tenfold::lapack
