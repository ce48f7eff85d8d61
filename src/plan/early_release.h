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

/// Greedy scheduling for lower peak memory: a group that is the last reader of large arrays, and
/// frees at least as much as it allocates, runs as soon as its inputs are ready. A large weight's
/// gradient, say, is applied right away instead of staying live through the rest of the backward
/// pass. The others keep their order.
std::vector<Group> release_early(const Function& function, std::vector<Group> groups,
                                 std::span<const AliasedResult> aliased);

}  // namespace tenfold::plan
