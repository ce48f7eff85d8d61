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

Window window_of(Rewriter& b, const Node& patch) {
  Window window{.sizes = contents_of(patch).dims()};
  for (int64_t axis = 0; axis < patch.shape().rank(); ++axis) {
    if (patch.op == Op::Pad) {
      window.starts.push_back(position(b, patch.attributes.list(Attr::PadLow)[axis]));
      continue;
    }
    Value start = patch.operands[axis + 2];
    start = b.convert(with_integer(b, Op::Maximum, start, 0), ElementType::U64);
    start = with_integer(b, Op::Minimum, start, patch.shape().dim(axis) - window.sizes[axis]);
    window.starts.push_back(b.convert(start, ElementType::S64));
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
  while (versions.size() <= kLongestChain && x.op() == Op::DynamicUpdateSlice &&
         is_patch(*x.node)) {
    room -= std::max(contents_of(*x.node).shape().element_count(), kElementsPerPatch);
    if (room < 0) break;
    x = versions.emplace_back(x.node->operands[0]);
  }
  return versions;
}

}  // namespace

bool is_worth_patching(const Shape& shape) {
  return shape.element_count() >= kFewestElements;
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
  } else if (node.op != Op::DynamicUpdateSlice) {
    return false;
  }
  return contents_of(node).shape().element_count() <= node.shape().element_count() / kFewestWindows;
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
  const int64_t touched = node.operands[2].shape().element_count();
  return touched <= node.shape().element_count() / kFewestWindows &&
         product(pick(scatter_window_sizes(node), node.attributes.list(Attr::IndexMap))) == 1;
}

// To round as before, a row's updates must be summed before they are added to the target. So this
// saves the touched rows, zeroes them, scatters into them, and adds the saved rows back.
Value add_scattered_sum(Rewriter& b, Value target, const Node& scatter) {
  const Value indices = scatter.operands[1];
  const Value updates = scatter.operands[2];
  Attributes reading = scatter.attributes;
  reading.set({Attr::UniqueIndices, false});
  reading.set({Attr::SliceSizes, scatter_window_sizes(scatter)});
  const auto read_rows = [&](Value x) { return b.op(Op::Gather, {x, indices}, reading); };
  const FunctionPtr replace =
      b.region("replace", shapes_of(scatter.regions[0]->parameters),
               [](Rewriter&, const Values& old_and_new) { return Values{old_and_new[1]}; });
  const auto write_rows = [&](Value x, Value rows) {
    return b.add(Op::Scatter, {x, indices, rows}, scatter.attributes, {replace})[0];
  };
  const Value before = read_rows(target);
  const Value cleared = write_rows(target, b.full_like(updates, 0));
  const Value summed = b.copy(scatter, {cleared, indices, updates})[0];
  return write_rows(summed, b.op(Op::Add, {before, read_rows(summed)}));
}

// Materialises the version with more patches, and redoes the select only in the patched windows.
Replacement select_in_windows(Rewriter& b, const Node& select) {
  if (!is_worth_patching(select.shape())) return {};
  Values built = versions_of(select.operands[1]);
  Values unbuilt = versions_of(select.operands[2]);
  const auto common = std::ranges::find_first_of(built, unbuilt);
  if (common == built.end()) return {};
  unbuilt.erase(std::ranges::find(unbuilt, *common), unbuilt.end());
  built.erase(common, built.end());
  if (built.size() < unbuilt.size()) built.swap(unbuilt);
  if (built.empty() || (built.size() + unbuilt.size()) * unbuilt.size() > kMostOverlays) return {};
  return apply_in_windows(b, Op::Select, select.operands, built[0], built, unbuilt);
}

}  // namespace tenfold::passes
