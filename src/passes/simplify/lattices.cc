#include "passes/simplify/lattices.h"

#include <algorithm>

#include "ir/elements.h"
#include "ir/patterns.h"
#include "passes/arrays.h"
#include "passes/simplify/patches.h"
#include "support/numbers.h"

namespace tenfold::passes {
namespace {

constexpr int kDeepestIndexFormula = 8;
// Keeps the arithmetic on progressions far from overflow.
constexpr Range kUsableIndices = {-(Wide{1} << 40), Wide{1} << 40};

/// An array of integers that are `first + step * position` along one axis, or all `first`.
struct Progression {
  Wide first = 0;
  Wide step = 0;
  int64_t axis = -1;
};

std::optional<Progression> progression_in(const Literal& array) {
  const Dims axes = long_axes(array.shape().dims());
  const Wide first = element_as_integer(array, 0);
  if (axes.empty()) return Progression{first};
  const Dims strides = row_major_strides(array.shape().dims());
  const auto step_along = [&](int64_t axis) {
    return element_as_integer(array, strides[axis]) - first;
  };
  const auto axis = std::ranges::find_if(axes, step_along);
  if (axis == axes.end()) return std::nullopt;
  const Wide step = step_along(*axis);
  for (int64_t i = 0; i < array.shape().element_count(); ++i) {
    const int64_t position = i / strides[*axis] % array.shape().dim(*axis);
    if (element_as_integer(array, i) != first + step * position) return std::nullopt;
  }
  return Progression{first, step, *axis};
}

std::optional<Progression> progression_of(Value x, int depth = 0);

std::optional<Progression> unwrapped_progression(const Node& node, int depth) {
  const auto operand = [&](size_t i) { return progression_of(node.operands[i], depth + 1); };
  switch (node.op) {
    case Op::Constant: return progression_in(node.attributes.literal(Attr::Value));
    case Op::Iota: return Progression{0, 1, node.attributes.integer(Attr::Axis)};
    case Op::Convert: return operand(0);
    case Op::Broadcast:
    case Op::Reshape: {
      std::optional<Progression> x = operand(0);
      if (!x || x->axis < 0) return x;
      const Dims& from = node.operands[0].dims();
      const Dims& to = node.shape().dims();
      if (node.op == Op::Broadcast) {
        x->axis = node.attributes.list(Attr::Dimensions)[x->axis];
      } else if (pick(from, long_axes(from)) == pick(to, long_axes(to))) {
        x->axis = long_axes(to)[position_of(long_axes(from), x->axis)];
      } else {
        return std::nullopt;
      }
      return x;
    }
    case Op::Add:
    case Op::Multiply: {
      std::optional<Progression> x = operand(0);
      std::optional<Progression> y = x ? operand(1) : std::nullopt;
      if (!y || (x->axis >= 0 && y->axis >= 0)) return std::nullopt;
      if (y->axis >= 0) x.swap(y);
      if (node.op == Op::Add) return Progression{x->first + y->first, x->step, x->axis};
      return Progression{x->first * y->first, x->step * y->first, x->axis};
    }
    default: return std::nullopt;
  }
}

std::optional<Progression> progression_of(Value x, int depth) {
  if (depth > kDeepestIndexFormula || !is_integer(x.type())) return std::nullopt;
  const std::optional<Progression> found = unwrapped_progression(*x.node, depth);
  if (!found) return std::nullopt;
  const Wide last =
      found->first + (found->axis < 0 ? 0 : found->step * (x.dims()[found->axis] - 1));
  const Range range = {std::min(found->first, last), std::max(found->first, last)};
  if (!range.within(Range::of_type(x.type())) || !range.within(kUsableIndices)) return std::nullopt;
  return range.is_point() ? Progression{last} : found;
}

/// A strided slice that holds the same elements as the array of windows.
struct Lattice {
  Dims starts, strides, sizes;
  /// For each axis of the slice: its axis in the array of windows, or -1.
  Dims sources;

  Value slice(Rewriter& b, Value x) const {
    Dims limits = starts;
    for (size_t axis = 0; axis < limits.size(); ++axis)
      limits[axis] += (sizes[axis] - 1) * strides[axis] + 1;
    return b.slice(x, starts, limits, strides);
  }

  /// The transpose that takes the squeezed windows to the squeezed slice.
  Dims permutation(const Dims& windows) const {
    Dims order = pick(sources, long_axes(sizes));
    for (int64_t& axis : order) axis = position_of(long_axes(windows), axis);
    return order;
  }
};

/// Nothing unless every window is in bounds, and no two overlap.
std::optional<Lattice> lattice_of(Rewriter& b, const Node& node, const Dims& window_sizes,
                                  const Dims& windows) {
  const Attributes& attributes = node.attributes;
  const Dims& dims = node.operands[0].dims();
  const Value indices = node.operands[1];
  if (!attributes.list(Attr::OperandBatchDims).empty()) return std::nullopt;

  Lattice lattice{Dims(dims.size(), 0), Dims(dims.size(), 1), window_sizes, Dims(dims.size(), -1)};
  const Dims& window_axes = attributes.list(Attr::WindowDims);
  const Dims spanned = other_axes(std::ssize(dims), attributes.list(Attr::CollapsedDims));
  for (size_t i = 0; i < spanned.size(); ++i) lattice.sources[spanned[i]] = window_axes[i];

  const Dims index_axes = other_axes(std::ssize(windows), window_axes);
  const Dims& index_map = attributes.list(Attr::IndexMap);
  const int64_t vector_axis = attributes.integer(Attr::IndexVectorDim);
  for (int64_t i = 0; i < std::ssize(index_map); ++i) {
    const int64_t axis = index_map[i];
    const std::optional<Progression> x =
        progression_of(vector_axis < indices.rank() ? take(b, indices, vector_axis, i) : indices);
    if (!x || x->first < 0) return std::nullopt;
    lattice.starts[axis] = static_cast<int64_t>(x->first);
    if (x->axis >= 0) {
      const int64_t source = index_axes[x->axis];
      if (x->step < 0 || window_sizes[axis] != 1 || contains(lattice.sources, source))
        return std::nullopt;
      lattice.strides[axis] = static_cast<int64_t>(x->step);
      lattice.sizes[axis] = windows[source];
      lattice.sources[axis] = source;
    }
    if (x->first + Wide{lattice.sizes[axis] - 1} * lattice.strides[axis] >= dims[axis])
      return std::nullopt;
  }
  if (product(lattice.sizes) != product(windows)) return std::nullopt;
  return lattice;
}

}  // namespace

Replacement gather_to_strided_slice(Rewriter& b, const Node& gather) {
  const Value array = gather.operands[0];
  const Dims& windows = gather.shape().dims();
  if (!is_worth_patching(array.shape())) return {};
  const std::optional<Lattice> lattice =
      lattice_of(b, gather, gather.attributes.list(Attr::SliceSizes), windows);
  if (!lattice) return {};
  const Dims order = inverse_permutation(lattice->permutation(windows));
  return b.reshape(b.transpose(squeeze(b, lattice->slice(b, array)), order), windows);
}

// A sparse scatter stays as it is, for the rules that make work follow the patches.
Replacement scatter_to_strided_update(Rewriter& b, const Node& scatter) {
  const Function& region = *scatter.regions[0];
  if (scatter.shapes.size() != 1 || !is_worth_patching(scatter.shape())) return {};
  const Value array = scatter.operands[0];
  const Value windows = scatter.operands[2];
  if (is_sparse_in(windows.shape(), array.shape()) || !is_elementwise_region(region)) return {};
  const std::optional<Lattice> lattice =
      lattice_of(b, scatter, scatter_window_sizes(scatter), windows.dims());
  if (!lattice) return {};

  const Value updates = b.reshape(
      b.transpose(squeeze(b, windows), lattice->permutation(windows.dims())), lattice->sizes);
  Values operands = {
      array, apply_elementwise(b, region, {lattice->slice(b, array), updates}, lattice->sizes)[0]};
  for (int64_t start : lattice->starts)
    operands.push_back(integers(b, Shape::scalar(ElementType::S64), start));
  Attributes attributes;
  if (!long_axes(lattice->strides).empty()) attributes.set({Attr::Strides, lattice->strides});
  return b.op(Op::DynamicUpdateSlice, operands, attributes);
}

}  // namespace tenfold::passes
