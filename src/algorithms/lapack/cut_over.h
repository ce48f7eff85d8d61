#pragma once

#include "tenfold/program.h"

namespace tenfold::lapack {

/// Whether LAPACK beats the code that we generate for a factorisation or a triangular solve, whose
/// first operand has these sizes. For front ends that have LAPACK's handlers at hand.
bool is_faster(Op op, const Dims& matrices);

}  // namespace tenfold::lapack
