#pragma once

#include <cstddef>
#include <optional>

#include "ir/patterns.h"
#include "passes/rewriter.h"

// What the rules for while loops share.
namespace tenfold::passes {

/// What each iteration adds to state `index`, if that is an integer scalar with a constant step.
std::optional<Wide> counter_step(const Node& loop, size_t index);

/// An upper bound on the trip count minus one, if an induction variable gives one. `ranges` are
/// those of the loop's function.
std::optional<Wide> most_steps(const Ranges& ranges, const Node& loop);

/// The trip count, if the condition compares a counter with a bound and both start as constants.
/// Nothing if it is under 2.
std::optional<Wide> trip_count(const Ranges& ranges, const Node& loop);

/// Says what stands for the values of the old condition or body. `state` is in the old order, and
/// null where it was not kept; `added` is the new state.
using BindState = FunctionRef<ValueMap(Rewriter& inner, const Function& old_region,
                                       const Values& state, const Values& added)>;

/// Adds a loop like `loop` that carries the old state at the indices `kept`, and `added`
/// unchanged. Returns the results in the old order, null where they were not kept.
Values rebuild_loop(Rewriter& b, const Node& loop, const Dims& kept, const Values& added,
                    BindState bind);

}  // namespace tenfold::passes
