#pragma once

#include <cstdint>
#include <vector>

#include "accuracy/numbers.h"

// The values that are tried where there are too many to try all.
namespace tenfold::accuracy {

/// Values of a real type at which functions tend to fail. The more `parts` they are to be crossed
/// over, the fewer they are.
std::vector<Real> chosen_values(ElementType type, int parts);

/// Operands that depend on nothing but the arguments, and are yet to be rounded to `type`.
Operands seeded_operands(ElementType type, const Grid& grid, int arity, uint64_t seed,
                         int64_t index);

}  // namespace tenfold::accuracy
