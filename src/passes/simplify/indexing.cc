// Indexing ops, each replaced by a simpler one where its indices allow.

#include <algorithm>

#include "ir/patterns.h"
#include "passes/arrays.h"
#include "passes/rules.h"
#include "passes/simplify/lattices.h"
#include "passes/simplify/patches.h"
#include "support/numbers.h"

namespace tenfold::passes {
namespace {

// The window's start on each axis of `array`, or nothing unless there is just one index vector.
std::optional<Values> only_starts(Rewriter& b, const Node& node, Value array, Value indices) {
  const Dims& index_map = node.attributes.list(Attr::IndexMap);
  const int64_t length = std::ssize(index_map);
  if (indices.shape().element_count() != length) return std::nullopt;
  const Value vector = b.reshape(indices, {length});
  Values starts(array.rank(), integers(b, Shape::scalar(indices.type()), 0));
  for (int64_t i = 0; i < length; ++i) starts[index_map[i]] = take(b, vector, 0, i);
  return starts;
}

// Both ops clamp the window into the array.
Replacement gather_to_dynamic_slice(Rewriter& b, const Node& gather) {
  const Value array = gather.operands[0];
  const Dims& sizes = gather.attributes.list(Attr::SliceSizes);
  if (contains(sizes, 0)) return {};
  const std::optional<Values> starts = only_starts(b, gather, array, gather.operands[1]);
  if (!starts) return {};
  return b.reshape(b.dynamic_slice(array, *starts, sizes), gather.shape().dims());
}

Value is_in_bounds(Rewriter& b, const Values& starts, const Dims& sizes, const Dims& dims) {
  Value fits = b.full(Shape::scalar(ElementType::Pred), 1);
  for (size_t axis = 0; axis < starts.size(); ++axis) {
    // A negative start becomes huge, so one comparison tests both ends.
    const Value start = b.convert(starts[axis], ElementType::U64);
    const Value limit = integers(b, start.shape(), dims[axis] - sizes[axis]);
    fits = b.op(Op::And, {fits, b.compare(Comparison::Le, start, limit)});
  }
  return fits;
}

// A scatter skips a window that is out of bounds, where an update clamps it. The clamped window is
// then written back as it was.
Replacement scatter_to_update(Rewriter& b, const Node& scatter) {
  const size_t count = scatter.shapes.size();
  const Function& region = *scatter.regions[0];
  if (!is_elementwise_region(region)) return {};
  const std::optional<Values> starts =
      only_starts(b, scatter, scatter.operands[0], scatter.operands[count]);
  if (!starts) return {};

  const Dims sizes = scatter_window_sizes(scatter);
  Values old;
  Values updates;
  for (size_t i = 0; i < count; ++i) {
    old.push_back(b.dynamic_slice(scatter.operands[i], *starts, sizes));
    updates.push_back(b.reshape(scatter.operands[count + 1 + i], sizes));
  }
  const Value fits = b.broadcast(is_in_bounds(b, *starts, sizes, scatter.shape().dims()), sizes);
  Values results = apply_elementwise(b, region, joined(old, updates), sizes);
  for (size_t i = 0; i < count; ++i) {
    results[i] =
        b.dynamic_update_slice(scatter.operands[i], b.select(fits, results[i], old[i]), *starts);
  }
  return results;
}

// Applies when every start is the same after clamping, whatever its value.
Replacement dynamic_slice_to_slice(Rewriter& b, const Node& node) {
  const Value array = node.operands[0];
  Dims starts;
  Dims limits;
  for (int64_t axis = 0; axis < array.rank(); ++axis) {
    const Range given = b.ranges().of(node.operands[axis + 1]);
    const Wide last = array.dims()[axis] - node.shape().dim(axis);
    const Wide start = std::clamp<Wide>(given.low, 0, last);
    if (start != std::clamp<Wide>(given.high, 0, last)) return {};
    starts.push_back(static_cast<int64_t>(start));
    limits.push_back(starts.back() + node.shape().dim(axis));
  }
  return b.slice(array, starts, limits);
}

Replacement dynamic_slice_of_broadcast(Rewriter& b, const Node& node) {
  const Node& broadcast = *node.operands[0].node;
  if (broadcast.op != Op::Broadcast || contains(broadcast.operands[0].dims(), 1)) return {};
  const Dims& axes = broadcast.attributes.list(Attr::Dimensions);
  const Values starts(node.operands.begin() + 1, node.operands.end());
  const Dims& sizes = node.shape().dims();
  const Value part = b.dynamic_slice(broadcast.operands[0], pick(starts, axes), pick(sizes, axes));
  return b.broadcast(part, sizes, axes);
}

Replacement update_whole_array(Rewriter& /*b*/, const Node& node) {
  return node.operands[1].shape() == node.shape() ? node.operands[1] : Value{};
}

constexpr Rule kIndexingRules[] = {
    {"gather-to-dynamic-slice", Op::Gather, gather_to_dynamic_slice},
    {"scatter-to-update", Op::Scatter, scatter_to_update},
    {"gather-to-strided-slice", Op::Gather, gather_to_strided_slice},
    {"scatter-to-strided-update", Op::Scatter, scatter_to_strided_update},
    {"dynamic-slice-to-slice", Op::DynamicSlice, dynamic_slice_to_slice},
    {"dynamic-slice-of-broadcast", Op::DynamicSlice, dynamic_slice_of_broadcast},
    {"update-whole-array", Op::DynamicUpdateSlice, update_whole_array},
    {"select-in-windows", Op::Select, select_in_windows},
    {"select-by-masking", Op::Select, select_by_masking},
    {"accumulate-in-windows", Op::While, accumulate_in_windows},
    {"forward-updates", Op::While, forward_updates},
};

}  // namespace

Rules indexing_rules() {
  return kIndexingRules;
}

}  // namespace tenfold::passes
