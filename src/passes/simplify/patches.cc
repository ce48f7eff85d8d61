#include "passes/simplify/patches.h"

#include <algorithm>

#include "ir/patterns.h"
#include "passes/arrays.h"
#include "support/numbers.h"

namespace tenfold::passes {
namespace {

constexpr int64_t kFewestElements = 1024;
constexpr int64_t kFewestWindows = 16;
// However small, a patch costs as much as a pass over this many elements.
constexpr int64_t kElementsPerPatch = 64;
constexpr size_t kLongestChain = 256;
// Each window is read through every patch that is not built, which must not become quadratic.
constexpr size_t kMostOverlays = 512;

Value contents_of(const Node& patch) {
  if (patch.op == Op::Scatter) return patch.operands.back();
  return patch.operands[patch.op == Op::Pad ? 0 : 1];
}

Value position(Rewriter& b, int64_t value) {
  return integers(b, Shape::scalar(ElementType::S64), value);
}

struct Window {
  /// Of type s64, and clamped into the array.
  Values starts;
  Dims sizes;

  bool operator==(const Window& other) const = default;
};

/// Of a patch, or of a dynamic-slice.
Window window_of(Rewriter& b, const Node& node) {
  const bool is_slice = node.op == Op::DynamicSlice;
  Window window{.sizes = is_slice ? node.shape().dims() : contents_of(node).dims()};
  for (int64_t axis = 0; axis < node.shape().rank(); ++axis) {
    if (node.op == Op::Pad) {
      window.starts.push_back(position(b, node.attributes.list(Attr::PadLow)[axis]));
      continue;
    }
    const int64_t last = node.operands[0].dims()[axis] - window.sizes[axis];
    window.starts.push_back(clamped_start(b, node.operands[axis + (is_slice ? 1 : 2)], last));
  }
  return window;
}

/// The contents of `window` after `patch` is applied, given its contents `below` before.
Value overlay(Rewriter& b, const Node& patch, const Window& window, Value below) {
  const Window own = window_of(b, patch);
  const Value contents = contents_of(patch);
  if (own == window) return contents;
  // The margins are as wide as the window, so one that misses the patch is clamped into them.
  Dims margins;
  Values starts;
  for (int64_t axis = 0; axis < contents.rank(); ++axis) {
    margins.push_back(own.sizes[axis] == patch.shape().dim(axis) ? 0 : window.sizes[axis]);
    const Value distance = b.op(Op::Subtract, {window.starts[axis], own.starts[axis]});
    starts.push_back(with_integer(b, Op::Add, distance, margins.back()));
  }
  const auto shifted = [&](Value x) {
    const Value padded = b.pad(x, b.full(Shape::scalar(x.type()), 0), margins, margins);
    return b.dynamic_slice(padded, starts, window.sizes);
  };
  const Value is_covered = shifted(b.full(contents.shape().with_type(ElementType::Pred), 1));
  return b.select(is_covered, shifted(contents), below);
}

Value read_window(Rewriter& b, Value x, const Window& window, const Values& unbuilt) {
  if (x.rank() == 0) return b.broadcast(x, window.sizes);
  if (std::ranges::count(unbuilt, x) == 0) return b.dynamic_slice(x, window.starts, window.sizes);
  const Node& node = *x.node;
  const auto read = [&](size_t i) { return read_window(b, node.operands[i], window, unbuilt); };
  if (node.op == Op::Add) return b.op(Op::Add, {read(0), read(1)});
  return overlay(b, node, window, read(node.op == Op::Pad ? 1 : 0));
}

/// `x`, then what it is an update of, and so on, while the patches cost less than half a pass.
Values versions_of(Value x) {
  Values versions = {x};
  int64_t room = x.shape().element_count() / 2;
  while (versions.size() <= kLongestChain && is_small_update(*x.node)) {
    room -= std::max(contents_of(*x.node).shape().element_count(), kElementsPerPatch);
    if (room < 0) break;
    x = versions.emplace_back(x.node->operands[0]);
  }
  return versions;
}

std::vector<const Node*> scatters_in(Value sum) {
  if (sum.op() == Op::Scatter) return joined(scatters_in(sum.node->operands[0]), {sum.node});
  if (sum.op() != Op::Add) return {};
  return joined(scatters_in(sum.node->operands[0]), scatters_in(sum.node->operands[1]));
}

/// Computes `sum` within `target`, which is zero in the rows that it touches.
Value sum_into_cleared(Rewriter& b, Value target, Value sum) {
  if (sum.op() != Op::Scatter && sum.op() != Op::Add) return target;
  Values operands = sum.node->operands;
  operands[0] = sum_into_cleared(b, target, operands[0]);
  return sum.op() == Op::Add ? add_scattered_sum(b, operands[0], operands[1])
                             : b.copy(*sum.node, operands)[0];
}

}  // namespace

bool is_worth_patching(const Shape& shape) {
  return shape.element_count() >= kFewestElements;
}

bool is_sparse_in(const Shape& part, const Shape& whole) {
  return part.element_count() <= whole.element_count() / kFewestWindows;
}

bool is_patch(const Node& node) {
  if (node.op == Op::Pad) {
    const auto is_negative = [](int64_t margin) { return margin < 0; };
    const auto is_zero = [](int64_t gap) { return gap == 0; };
    if (std::ranges::any_of(node.attributes.list(Attr::PadLow), is_negative) ||
        std::ranges::any_of(node.attributes.list(Attr::PadHigh), is_negative) ||
        !std::ranges::all_of(node.attributes.list(Attr::PadInterior), is_zero)) {
      return false;
    }
  } else if (node.op != Op::DynamicUpdateSlice || is_strided_update(node)) {
    return false;
  }
  return is_sparse_in(contents_of(node).shape(), node.shape());
}

bool is_small_update(const Node& node) {
  if (node.op != Op::Scatter) return node.op == Op::DynamicUpdateSlice && is_patch(node);
  return node.shapes.size() == 1 && is_elementwise_region(*node.regions[0]) &&
         contents_of(node).shape().element_count() <= node.shape().element_count() / 2;
}

Value clamped_start(Rewriter& b, Value start, int64_t last) {
  start = b.convert(with_integer(b, Op::Maximum, start, 0), ElementType::U64);
  return b.convert(with_integer(b, Op::Minimum, start, last), ElementType::S64);
}

Value slice_through(Rewriter& b, const Node& patch, const Node& slice, Value before) {
  return overlay(b, patch, window_of(b, slice), before);
}

bool Fork::has_scatter() const {
  return std::ranges::any_of(joined(if_true, if_false),
                             [](Value x) { return x.op() == Op::Scatter; });
}

std::optional<Fork> fork_of(const Node& select) {
  if (!is_worth_patching(select.shape())) return std::nullopt;
  const Values left = versions_of(select.operands[1]);
  const Values right = versions_of(select.operands[2]);
  const auto base = std::ranges::find_first_of(left, right);
  if (base == left.end()) return std::nullopt;
  return Fork{*base, {left.begin(), base}, {right.begin(), std::ranges::find(right, *base)}};
}

Value apply_in_windows(Rewriter& b, Op op, const Values& operands, Value target,
                       const Values& built, const Values& unbuilt) {
  std::vector<Window> done;
  for (Value patch : joined(built, unbuilt)) {
    if (!is_patch(*patch.node)) continue;
    const Window window = window_of(b, *patch.node);
    if (std::ranges::count(done, window) > 0) continue;
    Values parts;
    for (Value operand : operands) parts.push_back(read_window(b, operand, window, unbuilt));
    target = b.dynamic_update_slice(target, b.op(op, parts), window.starts);
    done.push_back(window);
  }
  return target;
}

bool is_scattered_sum(const Node& node) {
  if (node.op != Op::Scatter || commutative_combiner(*node.regions[0]) != Op::Add) return false;
  return is_sparse_in(contents_of(node).shape(), node.shape()) &&
         product(pick(scatter_window_sizes(node), node.attributes.list(Attr::IndexMap))) == 1;
}

// To round as before, a row's updates must be summed before they are added to the target. So this
// saves the touched rows, zeroes them, scatters into them, and adds the saved rows back.
Value add_scattered_sum(Rewriter& b, Value target, Value sum) {
  const std::vector<const Node*> scatters = scatters_in(sum);
  const auto read_rows = [&](Value x) {
    Values rows;
    for (const Node* scatter : scatters) {
      Attributes reading = scatter->attributes;
      reading.set({Attr::UniqueIndices, false});
      reading.set({Attr::SliceSizes, scatter_window_sizes(*scatter)});
      rows.push_back(b.op(Op::Gather, {x, scatter->operands[1]}, reading));
    }
    return rows;
  };
  const Shape scalar = Shape::scalar(target.type());
  const FunctionPtr replace =
      b.region("replace", {scalar, scalar},
               [](Rewriter&, const Values& old_and_new) { return Values{old_and_new[1]}; });
  const auto write_rows = [&](Value x, FunctionRef<Value(size_t)> rows) {
    for (size_t i = 0; i < scatters.size(); ++i) {
      const Node& scatter = *scatters[i];
      x = b.add(Op::Scatter, {x, scatter.operands[1], rows(i)}, scatter.attributes, {replace})[0];
    }
    return x;
  };
  const Values before = read_rows(target);
  const Value cleared = write_rows(target, [&](size_t i) { return b.full_like(before[i], 0); });
  const Value summed = sum_into_cleared(b, cleared, sum);
  const Values after = read_rows(summed);
  return write_rows(summed, [&](size_t i) { return b.op(Op::Add, {before[i], after[i]}); });
}

// Materialises the version with more patches, and redoes the select only in the patched windows.
Replacement select_in_windows(Rewriter& b, const Node& select) {
  std::optional<Fork> fork = fork_of(select);
  if (!fork || fork->has_scatter()) return {};
  Values& built = fork->if_true;
  Values& unbuilt = fork->if_false;
  if (built.size() < unbuilt.size()) built.swap(unbuilt);
  if (built.empty() || (built.size() + unbuilt.size()) * unbuilt.size() > kMostOverlays) return {};
  return apply_in_windows(b, Op::Select, select.operands, built[0], built, unbuilt);
}

}  // namespace tenfold::passes
