#pragma once

#include <span>
#include <vector>

#include "lower/plan/group.h"

namespace tenfold::lower {

/// A result that belongs in the memory of a parameter.
struct Succession {
  Value parameter;
  Value result;
};

/// Moves each group that frees at least as much memory as it fills to the first place where it can
/// run. The others keep their order.
std::vector<Group> release_early(const Function& function, std::vector<Group> groups,
                                 std::span<const Succession> successions);

}  // namespace tenfold::lower
