#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "interpreter/interpreter.h"
#include "ir/axes.h"
#include "ir/patterns.h"
#include "passes/arrays.h"
#include "passes/rules.h"
#include "support/numbers.h"

// A long reduction becomes one over blocks and one over the blocks' results. That keeps a sum
// accurate and gives threads something to share, and the grouping depends on shapes alone.
// Searches for extremes are first given the form that is quickest to reduce.
namespace tenfold::passes {
namespace {

// Terms in a block. A row is summed in many lanes, but a column one term after another.
constexpr int64_t kRowBlock = 2048;
constexpr int64_t kColumnBlock = 64;
// Wide enough to share among threads as they are.
constexpr int64_t kManyColumns = 8192;
constexpr int64_t kLongDot = 16384;
// A dot is split if both free sides, the blocks and their number reach these. A block's operands
// have this many elements for each of its partial sums, of which there are so many in all.
constexpr int64_t kSplitSide = 8;
constexpr int64_t kSplitBlock = 512;
constexpr int64_t kLeastBlocks = 8;
constexpr int64_t kOperandsPerPartial = 16;
constexpr int64_t kMostPartials = 1 << 18;
// Enough terms, for each result and in all, to repay a faster way to their extreme.
constexpr int64_t kLongSearch = 64;
constexpr int64_t kLargeSearch = 4096;

/// The size up to `limit` that divides `extent`, if one above half of it does.
int64_t block_size(int64_t extent, int64_t limit) {
  for (int64_t size = limit; 2 * size > limit; --size) {
    if (extent % size == 0) return size;
  }
  return limit;
}

/// A block of wide rows is shorter, so that it is still in the cache after they are computed.
int64_t column_block(int64_t columns) {
  constexpr int64_t kCachedElements = 16384;
  return std::clamp(kCachedElements / columns, kColumnBlock / 4, kColumnBlock);
}

/// [..., n, ...] becomes [..., n / size, size, ...], without what is left over.
Value in_blocks(Rewriter& b, Value x, int64_t axis, int64_t size) {
  Dims dims = x.dims();
  const int64_t count = std::exchange(dims[axis], size) / size;
  dims.insert(dims.begin() + axis, count);
  return b.reshape(b.slice_axis(x, axis, 0, count * size), dims);
}

Replacement block_long_reduction(Rewriter& b, const Node& node) {
  const Value x = node.operands[0];
  Dims axes = node.attributes.list(Attr::Dimensions);
  std::ranges::sort(axes);
  const int64_t terms = product(pick(x.dims(), axes));
  if (terms <= 4 * kColumnBlock) return {};
  const bool is_column = !contains(axes, long_axes(x.dims()).back());
  const int64_t columns = node.shape().element_count();
  const int64_t block = is_column && columns < kManyColumns ? column_block(columns) : kRowBlock;
  const std::optional<Op> combiner = commutative_combiner(*node.regions[0]);
  const std::optional<Literal> identity =
      combiner ? identity_of(*combiner, x.type()) : std::nullopt;
  if (terms <= 2 * block || !combiner || !identity) return {};

  // The outermost long axis is cut into blocks.
  const int64_t axis = *std::ranges::find_if(axes, [&](int64_t i) { return x.dims()[i] > 1; });
  const int64_t extent = x.dims()[axis];
  const int64_t rows = block_size(extent, std::max<int64_t>(1, block / (terms / extent)));
  const int64_t whole = extent / rows * rows;
  Dims inner_axes;
  for (int64_t i : axes) inner_axes.push_back(i < axis ? i : i + 1);

  const Value start = b.constant(*identity);
  const Value blocks = b.reduce(*combiner, in_blocks(b, x, axis, rows), start, inner_axes);
  const Value total =
      b.reduce(*combiner, blocks, node.operands[1], {axis - position_of(axes, axis)});
  if (whole == extent) return total;
  return b.op(*combiner,
              {total, b.reduce(*combiner, b.slice_axis(x, axis, whole, extent), start, axes)});
}

/// Whether it is a view of an argument, so that no tile computes it.
bool is_given(Value x) {
  while (has_trait(x.op(), kView) || x.op() == Op::Pad) x = x.node->operands[0];
  return x.op() == Op::Parameter;
}

// Split-K: a dot with a small result and a long sum, such as the gradient of a layer's weights,
// becomes a batch of dots over blocks of the sum, and a reduce. The blocks run in parallel, and in
// the tiles that compute their operands.
Replacement split_long_dot(Rewriter& b, const Node& node) {
  const DotAxes axes = result_axes(node);
  const int64_t rows = product(pick(node.shape().dims(), axes.rows));
  const int64_t columns = product(pick(node.shape().dims(), axes.columns));
  // Constant weights are packed at compile time only for a single dot.
  if (!axes.batch.empty() || std::min(rows, columns) < kSplitSide ||
      node.operands[1].op() == Op::Constant || std::ranges::all_of(node.operands, is_given)) {
    return {};
  }
  const int64_t terms = product(reduced_dims(node));
  const int64_t most_blocks = std::max<int64_t>(1, kMostPartials / (rows * columns));
  const int64_t block =
      std::max({kSplitBlock, kOperandsPerPartial * (rows * columns / (rows + columns)),
                terms / most_blocks});
  if (terms < kLeastBlocks * block) return {};

  constexpr Attr kContracting[] = {Attr::LhsContracting, Attr::RhsContracting};
  const int64_t outermost =
      long_axes(pick(node.operands[0].dims(), node.attributes.list(kContracting[0]))).front();
  const int64_t extent = node.operands[0].dims()[node.attributes.list(kContracting[0])[outermost]];
  const int64_t size = block_size(extent, std::max<int64_t>(1, block / (terms / extent)));
  const int64_t whole = extent / size * size;
  Values blocks;
  Values rests;
  Attributes batched = node.attributes;
  for (const int side : {0, 1}) {
    const Value x = node.operands[side];
    Dims contracting = node.attributes.list(kContracting[side]);
    const int64_t axis = contracting[outermost];
    blocks.push_back(in_blocks(b, x, axis, size));
    if (whole < extent) rests.push_back(b.slice_axis(x, axis, whole, extent));
    for (int64_t& other : contracting) other += other >= axis ? 1 : 0;
    batched.set({kContracting[side], contracting});
    batched.set({side == 0 ? Attr::LhsBatch : Attr::RhsBatch, Dims{axis}});
  }
  const Shape partials = node.shape().with_dims(joined({extent / size}, node.shape().dims()));
  const Value total = b.reduce(Op::Add, b.add(Op::Dot, blocks, batched, {}, {partials})[0],
                               b.full(Shape::scalar(partials.type()), 0), {0});
  if (rests.empty()) return total;
  return b.op(Op::Add, {total, b.add(Op::Dot, rests, node.attributes, {}, node.shapes)[0]});
}

// A long dot of which one side is a vector is a long sum of products.
Replacement expand_long_dot(Rewriter& b, const Node& node) {
  const Attributes& attributes = node.attributes;
  const Dims lhs_axes =
      joined(attributes.list(Attr::LhsBatch), attributes.list(Attr::LhsContracting));
  const Dims rhs_axes =
      joined(attributes.list(Attr::RhsBatch), attributes.list(Attr::RhsContracting));
  const Value lhs = node.operands[0];
  const Value rhs = node.operands[1];
  if (product(pick(lhs.dims(), attributes.list(Attr::LhsContracting))) <= kLongDot) return {};
  const bool lhs_is_vector = lhs.rank() == std::ssize(lhs_axes);
  if (!lhs_is_vector && rhs.rank() != std::ssize(rhs_axes)) return {};

  const Value matrix = lhs_is_vector ? rhs : lhs;
  const Dims& matrix_axes = lhs_is_vector ? rhs_axes : lhs_axes;
  const Dims placement =
      pick(matrix_axes, inverse_permutation(lhs_is_vector ? lhs_axes : rhs_axes));
  const Value vector = b.broadcast(lhs_is_vector ? lhs : rhs, matrix.dims(), placement);
  const Dims& summed = attributes.list(lhs_is_vector ? Attr::RhsContracting : Attr::LhsContracting);
  const Dims& batch = attributes.list(lhs_is_vector ? Attr::RhsBatch : Attr::LhsBatch);
  const Value sums = b.reduce(Op::Add, b.op(Op::Multiply, {matrix, vector}),
                              b.full(Shape::scalar(matrix.type()), 0), summed);

  const Dims kept = other_axes(matrix.rank(), summed);
  Dims order = joined(batch, other_axes(matrix.rank(), batch, summed));
  for (int64_t& axis : order) axis = position_of(kept, axis);
  return b.transpose(sums, order);
}

bool is_long_search(const Node& reduce) {
  const Value x = reduce.operands[0];
  return x.shape().element_count() >= kLargeSearch &&
         product(pick(x.dims(), reduce.attributes.list(Attr::Dimensions))) >= kLongSearch;
}

// A minimum that respects NaN and the signs of zeros takes half the instructions of a maximum.
// Negation is exact, and turns the order of the zeros round too.
Replacement maximum_by_minimum(Rewriter& b, const Node& node) {
  const Value x = node.operands[0];
  if (!is_float(x.type()) || is_narrow_float(x.type()) || !is_long_search(node) ||
      commutative_combiner(*node.regions[0]) != Op::Maximum) {
    return {};
  }
  const Value least =
      b.reduce(Op::Minimum, b.op(Op::Negate, {x}), b.op(Op::Negate, {node.operands[1]}),
               node.attributes.list(Attr::Dimensions));
  return b.op(Op::Negate, {least});
}

/// Whether a region on two (value, position) pairs depends on nothing but how the two values
/// compare and how the two positions do.
bool only_compares_pairs(const Function& region) {
  const auto field = [](Value x) {
    return x.op() == Op::Parameter ? x.node->attributes.integer(Attr::Index) % 2 : -1;
  };
  return std::ranges::all_of(region.nodes, [&](const auto& node) {
    switch (node->op) {
      case Op::Parameter:
      case Op::Select: return true;
      case Op::And:
      case Op::Or:
      case Op::Not: return node->shape().type() == ElementType::Pred;
      case Op::Compare:
        return !node->attributes.flag(Attr::TotalOrder) && field(node->operands[0]) >= 0 &&
               field(node->operands[0]) == field(node->operands[1]);
      default: return false;
    }
  });
}

/// Whether such a region keeps the first NaN, or else the `extreme` value at its lowest position.
/// One example of each way to compare settles that.
bool keeps_first_extreme(const Function& region, Op extreme) {
  const Shape& value = region.parameters[0].shape();
  const Shape& position = region.parameters[1].shape();
  std::vector<double> examples = {1, 2};
  if (is_float(value.type())) examples.push_back(std::numeric_limits<double>::quiet_NaN());
  constexpr int kPosition = 4;
  for (double x : examples) {
    for (double y : examples) {
      for (int other : {kPosition - 1, kPosition, kPosition + 1}) {
        const std::vector pairs = {Literal::full(value, x), Literal::full(position, kPosition),
                                   Literal::full(value, y), Literal::full(position, other)};
        const bool is_better = extreme == Op::Maximum ? x > y : x < y;
        const bool stays = std::isnan(x) || is_better || (x == y && kPosition < other);
        const auto winner = pairs.begin() + (stays ? 0 : 2);
        if (interpreter::evaluate(region, pairs) != std::vector(winner, winner + 2)) return false;
      }
    }
  }
  return true;
}

bool counts_along(Value positions, int64_t axis) {
  if (positions.op() == Op::Broadcast) {
    axis = position_of(positions.node->attributes.list(Attr::Dimensions), axis);
    positions = positions.node->operands[0];
  }
  return positions.op() == Op::Iota && positions.node->attributes.integer(Attr::Axis) == axis &&
         positions.dims()[axis] > 1 &&
         positions.dims()[axis] <= std::numeric_limits<int32_t>::max() &&
         (positions.type() == ElementType::S32 || positions.type() == ElementType::S64);
}

// An argmax finds the maximum, and then the lowest position that holds it or a NaN. Unlike the
// reduction of pairs, both steps can take their terms in any order, and so in lanes and blocks.
Replacement find_extreme_then_position(Rewriter& b, const Node& node) {
  const Dims& axes = node.attributes.list(Attr::Dimensions);
  if (node.shapes.size() != 2 || axes.size() != 1 || !is_long_search(node)) return {};
  const Value x = node.operands[0];
  const Value positions = node.operands[1];
  const Function& region = *node.regions[0];
  const std::optional<double> start = splat_number(node.operands[2]);
  if (!start || std::isnan(*start) || !counts_along(positions, axes[0]) ||
      !only_compares_pairs(region)) {
    return {};
  }
  const Op extreme = keeps_first_extreme(region, Op::Maximum) ? Op::Maximum : Op::Minimum;
  if (extreme == Op::Minimum && !keeps_first_extreme(region, extreme)) return {};

  const Value best = b.reduce(extreme, x, node.operands[2], axes);
  Value wins =
      b.compare(Comparison::Eq, x, b.broadcast(best, x.dims(), other_axes(x.rank(), axes)));
  if (is_float(x.type())) wins = b.op(Op::Or, {wins, b.compare(Comparison::Ne, x, x)});
  const Value nowhere = b.constant(identity_of(Op::Minimum, positions.type()).value_or(Literal()));
  const Value first = b.reduce(
      Op::Minimum, b.select(wins, positions, b.broadcast(nowhere, x.dims())), nowhere, axes);

  const Value start_wins =
      b.compare(Comparison::Eq, best, b.broadcast(node.operands[2], best.dims()));
  const Value with_start = b.op(Op::Minimum, {first, b.broadcast(node.operands[3], best.dims())});
  // Which zero or NaN comes with the position is up to the region. Few programs read it.
  return Values{b.keep(node)[0], b.select(start_wins, with_start, first)};
}

constexpr Rule kLongSumRules[] = {
    {"find-extreme-then-position", Op::Reduce, find_extreme_then_position},
    {"maximum-by-minimum", Op::Reduce, maximum_by_minimum},
    {"block-long-reduction", Op::Reduce, block_long_reduction},
    {"split-long-dot", Op::Dot, split_long_dot},
    {"expand-long-dot", Op::Dot, expand_long_dot},
};

}  // namespace

Rules long_sum_rules() {
  return kLongSumRules;
}

}  // namespace tenfold::passes
