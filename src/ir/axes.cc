#include "ir/axes.h"

#include <algorithm>
#include <numeric>

#include "ir/cost.h"
#include "ir/graph_builder.h"
#include "ir/op_info.h"
#include "ir/patterns.h"
#include "support/function_ref.h"
#include "support/numbers.h"

namespace tenfold {
namespace {

using enum Factor::Kind;

class RuleBuilder {
 public:
  /// An axis of an operand, or of a result.
  struct Axis {
    size_t array;
    int64_t index;
  };

  explicit RuleBuilder(const Node& node)
      : node_(node), shapes_(joined(shapes_of(node.operands), node.shapes)) {
    for (const Shape& shape : shapes_) rule_.arrays.emplace_back(shape.rank());
  }

  const Node& node() const { return node_; }
  const Dims& list(Attr key) const { return node_.attributes.list(key); }
  const Dims& dims(size_t array) const { return shapes_[array].dims(); }
  int64_t rank(size_t array) const { return shapes_[array].rank(); }
  size_t result() const { return node_.operands.size(); }
  size_t end() const { return shapes_.size(); }

  /// A factor below those that the axes have so far.
  void add(Factor factor, const std::vector<Axis>& axes) {
    for (const Axis axis : axes)
      rule_.arrays[axis.array][axis.index].push_back(std::ssize(rule_.factors));
    rule_.factors.push_back(factor);
  }

  /// A factor that is all of each axis.
  void tie(Factor::Kind kind, const std::vector<Axis>& axes) {
    int64_t size = 0;
    for (const Axis axis : axes) size = std::gcd(size, dims(axis.array)[axis.index]);
    add({size, kind}, axes);
  }

  /// One axis of each of the arrays from `first` to before `last` that has it.
  std::vector<Axis> across(int64_t axis, size_t first, size_t last) const {
    std::vector<Axis> axes;
    for (size_t array = first; array < last; ++array) {
      if (axis < rank(array)) axes.push_back({array, axis});
    }
    return axes;
  }
  std::vector<Axis> across(int64_t axis) const { return across(axis, 0, end()); }

  AxisRule finish() { return std::move(rule_); }

 private:
  const Node& node_;
  std::vector<Shape> shapes_;
  AxisRule rule_;
};

void leading_axes(RuleBuilder& r, int64_t count) {
  for (int64_t axis = 0; axis < count; ++axis) r.tie(Parallel, r.across(axis));
}

/// For an op that keeps the axes in their places, and moves elements along some.
void same_axes(RuleBuilder& r, FunctionRef<bool(int64_t)> moves_along) {
  for (int64_t axis = 0; axis < r.rank(0); ++axis)
    r.tie(moves_along(axis) ? Whole : Parallel, r.across(axis));
}

void broadcast(RuleBuilder& r) {
  for (int64_t axis = 0; axis < r.rank(r.result()); ++axis) {
    const int64_t source = position_of(r.list(Attr::Dimensions), axis);
    if (source >= 0 && r.dims(0)[source] == r.dims(r.result())[axis]) {
      r.tie(Parallel, {{0, source}, {r.result(), axis}});
    } else {
      r.tie(Parallel, {{r.result(), axis}});
    }
  }
}

/// Both shapes are cut into the same pieces, as far as that goes. From [6, 4] to [4, 6] they share
/// a 2, and what follows is whole until the two meet again.
void reshape(RuleBuilder& r) {
  if (r.node().shape().element_count() == 0) return;
  struct Side {
    size_t array;
    int64_t axis = -1;
    int64_t left = 1;
    int64_t done = 1;
  };
  Side from = {0};
  Side to = {1};
  const auto has_more = [&](Side& side) {
    while (side.left == 1 && side.axis + 1 < r.rank(side.array))
      side.left = r.dims(side.array)[++side.axis];
    return side.left > 1;
  };
  const auto take = [](Side& side, int64_t size) {
    side.left /= size;
    side.done *= size;
    return RuleBuilder::Axis{side.array, side.axis};
  };
  while (has_more(from) && has_more(to)) {
    const int64_t size = std::gcd(from.left, to.left);
    if (from.done == to.done && size > 1) {
      r.add({size, Parallel}, {take(from, size), take(to, size)});
      continue;
    }
    Side& behind = from.done <= to.done ? from : to;
    const int64_t rest = behind.left;
    r.add({rest, Whole}, {take(behind, rest)});
  }
}

void reduce(RuleBuilder& r) {
  int64_t kept = 0;
  for (int64_t axis = 0; axis < r.rank(0); ++axis) {
    const std::vector<RuleBuilder::Axis> operands = r.across(axis, 0, r.result());
    if (contains(r.list(Attr::Dimensions), axis)) {
      r.tie(Reduced, operands);
    } else {
      r.tie(Parallel, joined(operands, r.across(kept++, r.result(), r.end())));
    }
  }
}

void dot(RuleBuilder& r) {
  const Dims batch[] = {r.list(Attr::LhsBatch), r.list(Attr::RhsBatch)};
  const Dims contracting[] = {r.list(Attr::LhsContracting), r.list(Attr::RhsContracting)};
  int64_t next = 0;
  for (size_t i = 0; i < batch[0].size(); ++i)
    r.tie(Parallel, {{0, batch[0][i]}, {1, batch[1][i]}, {2, next++}});
  for (const size_t side : {0, 1}) {
    for (const int64_t axis : other_axes(r.rank(side), batch[side], contracting[side]))
      r.tie(Parallel, {{side, axis}, {2, next++}});
  }
  for (size_t i = 0; i < contracting[0].size(); ++i)
    r.tie(Reduced, {{0, contracting[0][i]}, {1, contracting[1][i]}});
}

/// A border comes from the next neighbour only.
int64_t most_tiles(int64_t input, Halo halo) {
  return input / std::max<int64_t>({std::abs(halo.low), std::abs(halo.high), 1});
}

/// A border from a neighbour cannot stand in for holes, nor for the padding of a transposed
/// convolution, which has no terms there.
bool takes_halo(const RuleBuilder& r, size_t entry) {
  const Dims& dilations = r.list(Attr::BaseDilation);
  return r.node().op == Op::Convolution ? long_axes(dilations).empty() : dilations[entry] == 1;
}

/// An axis that windows slide along can be split if each tile of the input gives one of the
/// result, with a border from its next neighbours.
void slide(RuleBuilder& r, size_t entry, int64_t input_axis, int64_t result_axis) {
  const int64_t input = r.dims(0)[input_axis];
  const int64_t count = r.dims(r.result())[result_axis];
  const std::vector<RuleBuilder::Axis> axes = joined(
      r.across(input_axis, 0, r.node().shapes.size()), r.across(result_axis, r.result(), r.end()));
  if (!takes_halo(r, entry) || count * r.list(Attr::Strides)[entry] != input)
    return r.tie(Whole, axes);
  r.add({count, Parallel, most_tiles(input, halo_of(r.node(), entry))}, axes);
}

/// As in the gradient of a kernel: there are few windows, and each is as long as the input.
bool window_spans(const RuleBuilder& r, size_t entry, int64_t input, int64_t count) {
  const auto of = [&](Attr key) { return r.list(key)[entry]; };
  return takes_halo(r, entry) && of(Attr::WindowReversal) == 0 && count > 0 &&
         count < of(Attr::WindowSize) && of(Attr::WindowSize) * of(Attr::WindowDilation) == input;
}

void convolution(RuleBuilder& r) {
  const Dims& input = r.list(Attr::InputAxes);
  const Dims& kernel = r.list(Attr::KernelAxes);
  const Dims& output = r.list(Attr::OutputAxes);
  const int64_t batch_groups = r.node().attributes.integer(Attr::BatchGroups);
  const int64_t groups = batch_groups * r.node().attributes.integer(Attr::FeatureGroups);
  if (groups > 1) {
    r.add({groups, Parallel},
          {{0, input[batch_groups > 1 ? 0 : 1]}, {1, kernel[0]}, {2, output[1]}});
  }
  r.add({r.dims(2)[output[0]], Parallel}, {{0, input[0]}, {2, output[0]}});
  r.add({r.dims(1)[kernel[0]] / groups, Parallel}, {{1, kernel[0]}, {2, output[1]}});
  r.add({r.dims(1)[kernel[1]], Reduced}, {{0, input[1]}, {1, kernel[1]}});
  for (size_t i = 2; i < input.size(); ++i) {
    const int64_t size = r.dims(0)[input[i]];
    if (window_spans(r, i - 2, size, r.dims(2)[output[i]])) {
      const int64_t tiles = most_tiles(size, halo_of_split_kernel(r.node(), i - 2));
      r.add({r.dims(1)[kernel[i]], Reduced, tiles}, {{0, input[i]}, {1, kernel[i]}});
    } else {
      slide(r, i - 2, input[i], output[i]);
    }
  }
}

bool has_window_along(const RuleBuilder& r, int64_t axis) {
  return r.list(Attr::WindowSize)[axis] != 1 || r.list(Attr::Strides)[axis] != 1 ||
         r.list(Attr::PadLow)[axis] != 0 || r.list(Attr::PadHigh)[axis] != 0;
}

// For the ops with indices, an axis from which they take one position can be split too. Only the
// device that has the position then reads or writes.

void dynamic_slice(RuleBuilder& r) {
  for (int64_t axis = 0; axis < r.rank(0); ++axis) {
    const int64_t size = r.list(Attr::SliceSizes)[axis];
    if (size == r.dims(0)[axis]) {
      r.tie(Parallel, r.across(axis));
    } else if (size == 1) {
      r.tie(Reduced, {{0, axis}});
    }
  }
}

void dynamic_update_slice(RuleBuilder& r) {
  for (int64_t axis = 0; axis < r.rank(0); ++axis) {
    const int64_t size = r.dims(1)[axis];
    if (size == r.dims(0)[axis]) {
      r.tie(Parallel, r.across(axis));
    } else {
      const bool can_split = size == 1 && !is_strided_update(r.node());
      r.tie(can_split ? Parallel : Whole, {{0, axis}, {r.result(), axis}});
    }
  }
}

/// A gather's result and a scatter's updates have the same form: a window for each index.
struct Indexing {
  /// For each axis of the indices but their vector: its axis in the array of windows, and in the
  /// operand or -1.
  Dims index_axes, window_array_axes, operand_batch_axes;
  /// For each axis of the operand: its axis in the array of windows, or -1.
  Dims window_axes;
};

Indexing indexing_of(const RuleBuilder& r, size_t indices, size_t windows) {
  Indexing x;
  x.index_axes =
      other_axes(r.rank(indices), Dims{r.node().attributes.integer(Attr::IndexVectorDim)});
  x.window_array_axes = other_axes(r.rank(windows), r.list(Attr::WindowDims));
  for (const int64_t axis : x.index_axes) {
    const int64_t pair = position_of(r.list(Attr::IndexBatchDims), axis);
    x.operand_batch_axes.push_back(pair < 0 ? -1 : r.list(Attr::OperandBatchDims)[pair]);
  }
  x.window_axes.assign(r.rank(0), -1);
  size_t next = 0;
  for (const int64_t axis :
       other_axes(r.rank(0), r.list(Attr::CollapsedDims), r.list(Attr::OperandBatchDims)))
    x.window_axes[axis] = r.list(Attr::WindowDims)[next++];
  return x;
}

void gather(RuleBuilder& r) {
  const Indexing x = indexing_of(r, 1, 2);
  for (size_t i = 0; i < x.index_axes.size(); ++i) {
    std::vector<RuleBuilder::Axis> axes = {{1, x.index_axes[i]}, {2, x.window_array_axes[i]}};
    if (x.operand_batch_axes[i] >= 0) axes.push_back({0, x.operand_batch_axes[i]});
    r.tie(Parallel, axes);
  }
  for (int64_t axis = 0; axis < r.rank(0); ++axis) {
    const int64_t size = r.list(Attr::SliceSizes)[axis];
    if (x.window_axes[axis] >= 0 && size == r.dims(0)[axis]) {
      r.tie(Parallel, {{0, axis}, {2, x.window_axes[axis]}});
    } else if (size == 1 && contains(r.list(Attr::IndexMap), axis)) {
      r.tie(Reduced, {{0, axis}});
    }
  }
}

void scatter(RuleBuilder& r) {
  const size_t indices = r.node().shapes.size();
  const Indexing x = indexing_of(r, indices, indices + 1);
  const auto targets = [&](int64_t axis) {
    return joined(r.across(axis, 0, indices), r.across(axis, r.result(), r.end()));
  };
  const auto updates = [&](int64_t axis) { return r.across(axis, indices + 1, r.result()); };
  const std::optional<Op> combiner = commutative_combiner(*r.node().regions[0]);
  const bool can_reduce = combiner && identity_of(*combiner, r.node().shape().type());
  for (size_t i = 0; i < x.index_axes.size(); ++i) {
    const auto axes = joined(updates(x.window_array_axes[i]), {{indices, x.index_axes[i]}});
    if (x.operand_batch_axes[i] >= 0) {
      r.tie(Parallel, joined(axes, targets(x.operand_batch_axes[i])));
    } else {
      r.tie(can_reduce ? Reduced : Whole, axes);
    }
  }
  for (const int64_t axis : other_axes(r.rank(0), r.list(Attr::OperandBatchDims))) {
    const int64_t size = x.window_axes[axis] < 0 ? 1 : r.dims(indices + 1)[x.window_axes[axis]];
    if (x.window_axes[axis] >= 0 && size == r.dims(0)[axis]) {
      r.tie(Parallel, joined(targets(axis), updates(x.window_axes[axis])));
      continue;
    }
    const bool is_indexed = contains(r.list(Attr::IndexMap), axis);
    r.tie(size == 1 && is_indexed ? Parallel : Whole, targets(axis));
    // Parts of a window that stays put never meet, but would not line up with a device's tile.
    if (x.window_axes[axis] >= 0 && !is_indexed)
      r.add({size, Parallel, 1}, updates(x.window_axes[axis]));
  }
}

void add_factors(RuleBuilder& r) {
  const Node& node = r.node();
  if (has_trait(node.op, kElementwise)) return leading_axes(r, r.rank(0));
  if (is_matrix_algorithm(node.op)) return leading_axes(r, r.rank(0) - 2);
  switch (node.op) {
    case Op::AllReduce:
    case Op::CollectiveBroadcast:
    case Op::CollectivePermute:
    case Op::Copy:
    case Op::AddDependency:
    case Op::Iota:
    case Op::Map: return leading_axes(r, r.rank(0));
    case Op::BitcastConvert: return leading_axes(r, std::min(r.rank(0), r.rank(1)));
    case Op::TopK: return leading_axes(r, r.rank(0) - 1);
    case Op::Fft: return leading_axes(r, r.rank(0) - std::ssize(r.list(Attr::FftLength)));

    case Op::AllGather:
    case Op::AllToAll:
    case Op::Concatenate:
    case Op::ReduceScatter:
    case Op::Scan:
    case Op::Sort:
      return same_axes(r,
                       [&](int64_t axis) { return axis == node.attributes.integer(Attr::Axis); });
    case Op::Reverse:
      return same_axes(r, [&](int64_t axis) { return contains(r.list(Attr::Dimensions), axis); });
    case Op::Slice:
      return same_axes(r, [&](int64_t axis) { return r.dims(0)[axis] != r.dims(1)[axis]; });
    case Op::Pad:
      return same_axes(r, [&](int64_t axis) {
        return r.list(Attr::PadLow)[axis] != 0 || r.list(Attr::PadHigh)[axis] != 0 ||
               r.list(Attr::PadInterior)[axis] != 0;
      });
    case Op::SelectAndScatter:
      return same_axes(r, [&](int64_t axis) { return has_window_along(r, axis); });
    case Op::ReduceWindow:
      for (int64_t axis = 0; axis < r.rank(0); ++axis) slide(r, axis, axis, axis);
      return;
    case Op::Windows:
      for (int64_t axis = 0; axis < r.rank(0); ++axis) {
        if (r.dims(0)[axis] == r.dims(1)[axis]) r.tie(Parallel, r.across(axis));
      }
      return;
    case Op::Transpose:
      for (int64_t axis = 0; axis < r.rank(0); ++axis)
        r.tie(Parallel, {{0, r.list(Attr::Dimensions)[axis]}, {1, axis}});
      return;

    case Op::Broadcast: return broadcast(r);
    case Op::Convolution: return convolution(r);
    case Op::Dot: return dot(r);
    case Op::DynamicSlice: return dynamic_slice(r);
    case Op::DynamicUpdateSlice: return dynamic_update_slice(r);
    case Op::Gather: return gather(r);
    case Op::Reduce: return reduce(r);
    case Op::Reshape: return reshape(r);
    case Op::Scatter: return scatter(r);
    default: return;
  }
}

}  // namespace

AxisRule AxisRule::alike(const Dims& dims, size_t count) {
  AxisRule rule;
  std::vector<Dims> axes;
  for (const int64_t size : dims) {
    axes.push_back({std::ssize(rule.factors)});
    rule.factors.push_back({size, Parallel});
  }
  rule.arrays.assign(count, axes);
  return rule;
}

bool AxisRule::is_parallel(size_t array, int64_t axis) const {
  const Dims& own = arrays[array][axis];
  return !own.empty() &&
         std::ranges::all_of(own, [&](int64_t factor) { return factors[factor].kind == Parallel; });
}

AxisRule axis_rule(const Node& node) {
  RuleBuilder builder(node);
  add_factors(builder);
  return builder.finish();
}

std::vector<Dims> operand_axes(const Node& node) {
  const size_t result = node.operands.size();
  const int64_t rank = node.shape().rank();
  const AxisRule rule = axis_rule(node);
  std::vector<Dims> axes(result, Dims(rank, -1));
  for (int64_t axis = 0; axis < rank; ++axis) {
    if (!rule.is_parallel(result, axis)) continue;
    for (size_t i = 0; i < result; ++i) {
      const std::vector<Dims>& own = rule.arrays[i];
      const int64_t match = std::ranges::find(own, rule.arrays[result][axis]) - own.begin();
      if (match < std::ssize(own) && node.operands[i].dims()[match] == node.shape().dim(axis))
        axes[i][axis] = match;
    }
  }
  return axes;
}

bool reuses_operand(const Node& node, size_t operand) {
  const auto count = static_cast<double>(node.operands[operand].shape().element_count());
  switch (node.op) {
    case Op::Broadcast:
    case Op::Dot:
    case Op::Windows: return step_count(node) > count;
    case Op::Gather: return operand == 0 || product(node.attributes.list(Attr::SliceSizes)) > 1;
    case Op::Scatter: return operand == node.shapes.size();
    default: return is_matrix_algorithm(node.op);
  }
}

int64_t reshaped_axis(const Dims& from, int64_t axis, const Dims& to) {
  if (from[axis] == 1) return -1;
  const int64_t wanted = product(std::span(from).first(axis));
  int64_t before = 1;
  for (int64_t i = 0; i < std::ssize(to); before *= to[i++]) {
    if (before == wanted && to[i] == from[axis]) return i;
  }
  return -1;
}

bool is_matrix_algorithm(Op op) {
  return op == Op::Cholesky || op == Op::TriangularSolve || op == Op::Lu || op == Op::Qr ||
         op == Op::HouseholderProduct || op == Op::Eigh || op == Op::Svd;
}

DotAxes result_axes(const Node& dot) {
  const int64_t batch = std::ssize(dot.attributes.list(Attr::LhsBatch));
  const int64_t contracted = std::ssize(dot.attributes.list(Attr::LhsContracting));
  const int64_t rows = dot.operands[0].rank() - batch - contracted;
  return {sequence(batch), sequence(rows, batch),
          sequence(dot.shape().rank() - batch - rows, batch + rows)};
}

Dims reduced_dims(const Node& node) {
  Dims axes = node.attributes.list(node.op == Op::Dot ? Attr::LhsContracting : Attr::Dimensions);
  if (node.op == Op::Reduce) std::ranges::sort(axes);
  return pick(node.operands[0].dims(), axes);
}

Halo halo_of(const Node& node, size_t entry) {
  const auto of = [&](Attr key) { return node.attributes.list(key)[entry]; };
  const int64_t extent = (of(Attr::WindowSize) - 1) * of(Attr::WindowDilation) + 1;
  return {of(Attr::PadLow), extent - of(Attr::Strides) - of(Attr::PadLow)};
}

Halo halo_of_split_kernel(const Node& node, size_t entry) {
  const auto of = [&](Attr key) { return node.attributes.list(key)[entry]; };
  const int64_t count = node.shape().dim(node.attributes.list(Attr::OutputAxes)[entry + 2]);
  const int64_t extent = (count - 1) * of(Attr::Strides) + 1;
  return {of(Attr::PadLow), extent - of(Attr::WindowDilation) - of(Attr::PadLow)};
}

}  // namespace tenfold
