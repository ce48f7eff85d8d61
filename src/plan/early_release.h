#pragma once

#include <span>
#include <vector>

#include "plan/group.h"

namespace tenfold::plan {

/// A result that belongs in the buffer of a parameter, as a loop's next state does.
struct AliasedResult {
  Value parameter;
  Value result;
};

/// Moves each group that frees at least as much memory as it fills to the first place where it can
/// run. The others keep their order.
std::vector<Group> release_early(const Function& function, std::vector<Group> groups,
                                 std::span<const AliasedResult> aliased);

}  // namespace tenfold::plan
