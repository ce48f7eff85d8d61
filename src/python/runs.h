#pragma once

#include "python/object.h"
#include "tenfold/executable.h"

namespace tenfold::python {

inline constexpr char kExecutableName[] = "tenfold.Executable";
using ExecutableCapsule = Capsule<Executable, kExecutableName>;

/// The custom call that asks the callback of its thread's innermost run.
void call_back(const Node& node, std::span<const void* const> operands,
               std::span<void* const> results);

}  // namespace tenfold::python
