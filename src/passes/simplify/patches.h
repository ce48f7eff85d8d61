#pragma once

#include <optional>

#include "passes/rewriter.h"

// A patch replaces a small window of a large array. An elementwise op that can change nothing
// outside its operands' patches needs to look only there, and can then work in place.
namespace tenfold::passes {

/// Whether a pass over the whole array costs much more than a patch.
bool is_worth_patching(const Shape& shape);

/// Whether `part` is so small a share of `whole` that work should follow the part.
bool is_sparse_in(const Shape& part, const Shape& whole);

/// A dynamic-update-slice of a small window, or a pad of a small array with margins only.
bool is_patch(const Node& node);

/// A dynamic-update-slice that is a patch, or a scatter into at most half of one array.
bool is_small_update(const Node& node);

/// Integers of any type, moved into [0, last], as s64.
Value clamped_start(Rewriter& b, Value start, int64_t last);

/// What the dynamic-slice `slice` reads after `patch`, given what it reads `before`.
Value slice_through(Rewriter& b, const Node& patch, const Node& slice, Value before);

/// Two chains of small updates of one array, each from its last update to its first.
struct Fork {
  Value base;
  Values if_true, if_false;

  bool has_scatter() const;
};

/// What a select chooses between, if those are versions of one large array.
std::optional<Fork> fork_of(const Node& select);

/// `target` with the contents of `op(operands)` in the window of each patch of the two lists. The
/// `built` patches are materialised. The `unbuilt` values, patches or their sums, are not: each
/// window of theirs is computed from their operands.
Value apply_in_windows(Rewriter& b, Op op, const Values& operands, Value target,
                       const Values& built, const Values& unbuilt);

/// A scatter that adds a few rows, each of which lies wholly inside the array or wholly outside.
bool is_scattered_sum(const Node& node);

/// `target` plus `sum`, which is made of zeros by such scatters and by additions. The target holds
/// no -0, and is read only in the rows that they touch.
Value add_scattered_sum(Rewriter& b, Value target, Value sum);

/// A choice between two patched versions of one array, as `where(c, x.at[i].set(v), x)` makes.
Replacement select_in_windows(Rewriter& b, const Node& select);

/// The same with scatters among the patches, where each member of a batch chooses as a whole.
Replacement select_by_masking(Rewriter& b, const Node& select);

/// A loop that reads both the old and the new version of an array, and keeps only one.
Replacement forward_updates(Rewriter& b, const Node& loop);

/// A loop that adds patched arrays of zeros to its state, as the gradient of reading `x[i]` does.
Replacement accumulate_in_windows(Rewriter& b, const Node& loop);

}  // namespace tenfold::passes
