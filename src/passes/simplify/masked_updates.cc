// Predication. Under vmap, a `cond` or a `while` chooses between whole arrays, member by member.
// Where those are updates of one array, each update can instead be skipped by the members that do
// not choose it.

#include <algorithm>

#include "ir/patterns.h"
#include "passes/arrays.h"
#include "passes/simplify/patches.h"
#include "support/numbers.h"

namespace tenfold::passes {
namespace {

/// Which members take an update.
struct Mask {
  Value members;
  /// The array's axis for each axis of `members`.
  Dims axes;
  bool takes_if;

  Value choose(Rewriter& b, Value spread_members, Value taken, Value skipped) const {
    return takes_if ? b.select(spread_members, taken, skipped)
                    : b.select(spread_members, skipped, taken);
  }
};

std::optional<Mask> mask_of(Rewriter& b, Value predicate) {
  if (predicate.rank() == 0) return Mask{predicate, {}, true};
  if (predicate.op() != Op::Broadcast) return std::nullopt;
  const Value members = predicate.node->operands[0];
  const Dims& axes = predicate.node->attributes.list(Attr::Dimensions);
  return Mask{squeeze(b, members), pick(axes, long_axes(members.dims())), true};
}

/// Whether each window lies within one member, or can be cut into windows that do.
bool can_be_masked(const Node& update, const Mask& mask) {
  if (update.op != Op::Scatter) return true;
  const Dims& index_map = update.attributes.list(Attr::IndexMap);
  const Dims sizes = scatter_window_sizes(update);
  return !index_map.empty() && std::ranges::all_of(mask.axes, [&](int64_t axis) {
    return contains(update.attributes.list(Attr::OperandBatchDims), axis) ||
           (!contains(index_map, axis) && sizes[axis] == update.shape().dim(axis));
  });
}

/// A scatter's indices, and the attributes that say how to read them.
struct ScatterIndices {
  Value indices;
  Attributes attributes;

  /// Gives each position along `axis`, which the windows span, its own copy of the indices.
  void batch_along(Rewriter& b, const Node& scatter, int64_t axis) {
    const Dims batch = attributes.list(Attr::OperandBatchDims);
    if (contains(batch, axis)) return;
    Dims window = attributes.list(Attr::WindowDims);
    const Dims spanned =
        other_axes(scatter.shape().rank(), attributes.list(Attr::CollapsedDims), batch);
    const int64_t entry = position_of(spanned, axis);
    const int64_t vector_axis = attributes.integer(Attr::IndexVectorDim);
    int64_t added = window[entry] - entry;
    if (added > vector_axis) ++added;
    window.erase(window.begin() + entry);

    Dims dims = indices.dims();
    dims.insert(dims.begin() + added, scatter.shape().dim(axis));
    indices = b.broadcast(indices, dims, other_axes(std::ssize(dims), Dims{added}));
    Dims index_batch = attributes.list(Attr::IndexBatchDims);
    for (int64_t& other : index_batch) other += other >= added ? 1 : 0;
    attributes.set({Attr::WindowDims, window});
    attributes.set({Attr::OperandBatchDims, joined(batch, {axis})});
    attributes.set({Attr::IndexBatchDims, joined(index_batch, {added})});
    attributes.set({Attr::IndexVectorDim, vector_axis + (added <= vector_axis ? 1 : 0)});
  }

  /// Leaves index vectors of one element implicit, so that no reshape comes to hide the mask.
  void drop_vector_axis(Rewriter& b) {
    const int64_t axis = attributes.integer(Attr::IndexVectorDim);
    if (axis == indices.rank() || indices.dims()[axis] != 1) return;
    indices = take(b, indices, axis, 0);
    Dims index_batch = attributes.list(Attr::IndexBatchDims);
    for (int64_t& other : index_batch) other -= other > axis ? 1 : 0;
    attributes.set({Attr::IndexBatchDims, index_batch});
    attributes.set({Attr::IndexVectorDim, indices.rank()});
  }
};

// A scatter skips a window that is out of bounds.
Value masked_scatter(Rewriter& b, const Node& scatter, Value target, const Mask& mask) {
  ScatterIndices at{scatter.operands[1], scatter.attributes};
  if (Range::of_type(at.indices.type()).low == 0)
    at.indices = b.convert(at.indices, ElementType::S64);
  for (int64_t axis : mask.axes) at.batch_along(b, scatter, axis);
  at.drop_vector_axis(b);
  at.attributes.set({Attr::UniqueIndices, false});
  at.attributes.set({Attr::IndicesSorted, false});

  Dims axes;
  for (int64_t axis : mask.axes) {
    const int64_t pair = position_of(at.attributes.list(Attr::OperandBatchDims), axis);
    axes.push_back(at.attributes.list(Attr::IndexBatchDims)[pair]);
  }
  const Value indices = mask.choose(b, b.broadcast(mask.members, at.indices.dims(), axes),
                                    at.indices, integers(b, at.indices.shape(), -1));
  return b.add(Op::Scatter, {target, indices, scatter.operands[2]}, at.attributes,
               scatter.regions)[0];
}

Value masked_update(Rewriter& b, const Node& update, Value target, const Mask& mask) {
  if (update.op == Op::Scatter) return masked_scatter(b, update, target, mask);
  const Values starts(update.operands.begin() + 2, update.operands.end());
  const Value contents = update.operands[1];
  const auto window = [&](Value x) { return b.dynamic_slice(x, starts, contents.dims()); };
  const Value members = window(b.broadcast(mask.members, target.dims(), mask.axes));
  return b.dynamic_update_slice(target, mask.choose(b, members, contents, window(target)), starts);
}

}  // namespace

Replacement select_by_masking(Rewriter& b, const Node& select) {
  const std::optional<Fork> fork = fork_of(select);
  if (!fork || !fork->has_scatter()) return {};
  std::optional<Mask> mask = mask_of(b, select.operands[0]);
  const auto is_maskable = [&](Value x) { return can_be_masked(*x.node, *mask); };
  if (!mask || !std::ranges::all_of(joined(fork->if_true, fork->if_false), is_maskable)) return {};

  Value result = fork->base;
  for (const Values& updates : {fork->if_true, fork->if_false}) {
    for (size_t i = updates.size(); i-- > 0;)
      result = masked_update(b, *updates[i].node, result, *mask);
    mask->takes_if = false;
  }
  return result;
}

}  // namespace tenfold::passes
