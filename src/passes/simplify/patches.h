#pragma once

#include "passes/rewriter.h"

// A patch replaces a small window of a large array. An elementwise op that can change nothing
// outside its operands' patches needs to look only there, and can then work in place.
namespace tenfold::passes {

/// Whether a pass over the whole array costs much more than a patch.
bool is_worth_patching(const Shape& shape);

/// A dynamic-update-slice of a small window, or a pad of a small array with margins only.
bool is_patch(const Node& node);

/// `target` with the contents of `op(operands)` in the window of each patch of the two lists. The
/// `built` patches are materialised. The `unbuilt` values, patches or their sums, are not: each
/// window of theirs is computed from their operands.
Value apply_in_windows(Rewriter& b, Op op, const Values& operands, Value target,
                       const Values& built, const Values& unbuilt);

/// A scatter that adds a few rows, each of which lies wholly inside the array or wholly outside.
bool is_scattered_sum(const Node& node);

/// `target` plus such a scatter into zeros, which is read only in the rows that it touches.
Value add_scattered_sum(Rewriter& b, Value target, const Node& scatter);

/// A choice between two patched versions of one array, as `where(c, x.at[i].set(v), x)` makes.
Replacement select_in_windows(Rewriter& b, const Node& select);

/// A loop that adds patched arrays of zeros to its state, as the gradient of reading `x[i]` does.
Replacement accumulate_in_windows(Rewriter& b, const Node& loop);

}  // namespace tenfold::passes
