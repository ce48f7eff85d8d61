#pragma once

#include "tenfold/custom_call.h"

namespace tenfold {

/// Replaces the calls of jaxlib's LAPACK handlers that `registered` lacks by our own ops, in every
/// region. Routines that we have nothing for stay calls. Returns `entry` if nothing changes.
FunctionPtr replace_lapack_calls(const FunctionPtr& entry, const CustomCalls& registered);

}  // namespace tenfold
