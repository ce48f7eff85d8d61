#pragma once

#include "cpu/emit/gemm/matrices.h"

namespace tenfold::cpu {

/// If the right operand is a constant, packs it at compile time into panels that are `width` wide
/// and hold all terms. Returns the address of the panel where the job's columns start, or nothing
/// if the operand is no constant or they start within a panel.
kernel::Value packed_constant(const Matrices& matrices, int64_t width);

}  // namespace tenfold::cpu
