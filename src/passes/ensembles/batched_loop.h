#pragma once

#include <optional>
#include <unordered_set>

#include "tenfold/program.h"

namespace tenfold::passes {

/// What vmap makes of a `while` whose trip count differs from member to member:
///
///   while any(active(state)): state = select(active(state), step(state), state)
///
/// Any subset of the members can leave it as soon as none of them is active.
struct BatchedExit {
  /// In the condition.
  Value active;
  /// The nodes of the condition that reduce `active` to a scalar.
  std::unordered_set<const Node*> reduction;
};

/// Nothing unless the body provably leaves all state as it is where no member is active.
std::optional<BatchedExit> batched_exit(const Node& loop);

}  // namespace tenfold::passes
