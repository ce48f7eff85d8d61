#pragma once

#include "elements/storage.h"

// The GEMM microkernel: a loop of rank-1 updates to a tile of accumulators.
namespace tenfold::cpu {

/// The largest block of results that is accumulated in registers: MR by NR, in BLIS's terms.
struct RegisterTile {
  int64_t rows;
  int64_t columns;
};

/// For a GEMM with `columns` columns. A wide f32 one gets 6 by 16 on AVX2, and 8 by 48 on AVX-512.
RegisterTile choose_register_tile(const kernel::Target& target, ElementType type, int64_t columns);

/// Adds `left` times `right` to `result`, or stores it there if `is_first`. All three are matrices
/// in memory, and `result` is no larger than a register tile and has contiguous rows. The sums are
/// converted if its type differs.
///
/// The code is a function that does not depend on the depth or on the result's row stride, so the
/// products of a program mostly share it.
void multiply_panels(kernel::Builder& builder, const Storage& left, const Storage& right,
                     const Storage& result, kernel::Value is_first);

}  // namespace tenfold::cpu
