// Reductions and running totals.

#include "formats/tensorflow/ops/reductions.h"

#include <algorithm>

#include "ir/builder/trace.h"
#include "ir/element_type.h"
#include "support/numbers.h"

namespace tenfold::tensorflow {
namespace {

int64_t reduction_axis(int64_t axis, int64_t rank) {
  require(axis >= -rank && axis < rank,
          "Invalid reduction dimension ({} for input with {} dimension(s))", axis, rank);
  return normal_axis(axis, rank);
}

/// Ascending.
Dims reduction_axes(const Operation& op) {
  Dims axes = op.integers(1);
  for (int64_t& axis : axes) axis = reduction_axis(axis, op.input(0).shape().rank());
  std::ranges::sort(axes);
  if (const auto repeated = std::ranges::adjacent_find(axes); repeated != axes.end())
    reject("Invalid reduction arguments: Axes contains duplicate dimension: {}", *repeated);
  return axes;
}

/// The reducer may give a wider type than it was given.
template <Expr (*Reducer)(const Operation&, const Expr&, const Dims&)>
Results reduction(const Operation& op) {
  const Expr x = op.input(0);
  const Dims axes = reduction_axes(op);
  const Expr result = convert(Reducer(op, widened(x), axes), x.type());
  if (!op.attr.flag("keep_dims")) return result;
  Dims dims = x.dims();
  for (int64_t axis : axes) dims[axis] = 1;
  return reshape(result, dims);
}

template <Op Combiner>
Expr combined(const Operation& op, const Expr& x, const Dims& axes) {
  return axes.empty() ? x : reduce_with(op, Combiner, x, axes);
}

/// Complex products have no exact identity, since 1 + 0i spoils infinite parts.
Expr multiplied(const Operation& op, const Expr& x, const Dims& axes) {
  if (!is_complex(x.type()) || axes.empty()) return combined<Op::Multiply>(op, x, axes);
  return reduce(x, 1, axes, std::multiplies{});
}

Expr mean(const Operation& op, const Expr& x, const Dims& axes) {
  const int64_t count = product(pick(x.dims(), axes));
  const ElementType whole = is_signed(x.type()) ? ElementType::S64 : ElementType::U64;
  Expr total = combined<Op::Add>(op, is_integer(x.type()) ? convert(x, whole) : x, axes);
  if (count == 0 && !is_float(x.type())) return total;
  if (is_complex(x.type())) return make_complex(real(total) / count, imag(total) / count);
  return total / count;
}

Expr euclidean_norm(const Operation& op, const Expr& x, const Dims& axes) {
  const Expr squares = is_complex(x.type()) ? real(x * conjugate(x)) : x * x;
  const Expr total = combined<Op::Add>(op, squares, axes);
  return sqrt(is_integer(x.type()) ? convert(total, ElementType::F64) : total);
}

Results l2_loss(const Operation& op) {
  const Expr x = widened(op.input(0));
  return convert(0.5 * sum(op, x * x, sequence(x.shape().rank())), op.input(0).type());
}

/// The first position of the best value. A NaN counts as the worst.
template <Op Better>
Results best_position(const Operation& op) {
  Expr x = op.input(0);
  const int64_t rank = x.shape().rank();
  const int64_t axis = reduction_axis(op.integer(1), rank);
  const int64_t size = x.dims()[axis];
  require(size > 0, "Reduction axis {} is empty in shape {}", axis, shown_dims(x.dims()));
  if (is_float(x.type())) x = select(x != x, Better == Op::Maximum ? -kInfinity : kInfinity, x);

  const Expr best =
      broadcast(reduce_with(op, Better, x, {axis}), x.dims(), other_axes(rank, Dims{axis}));
  const ElementType type = size <= INT32_MAX ? ElementType::S32 : ElementType::S64;
  const Expr positions = select(x == best, op.builder().iota({type, x.dims()}, axis), size);
  return convert(reduce_with(op, Op::Minimum, positions, {axis}),
                 op.attr.type("output_type", ElementType::S64));
}

Expr running(const Operation& op, double identity, const BinaryFunction& combine) {
  Expr x = op.input(0);
  const int64_t rank = x.shape().rank();
  const int64_t axis = normal_axis(op.integer(1), rank);
  if (x.shape().element_count() == 0) return x;
  const bool backward = op.attr.flag("reverse");
  Expr totals = prefix_scan(widened(x), axis, combine, backward);
  if (op.attr.flag("exclusive")) {
    Dims low(rank);
    Dims high(rank);
    low[axis] = backward ? -1 : 1;
    high[axis] = -low[axis];
    totals = pad(totals, identity, low, high);
  }
  return convert(totals, x.type());
}

Results running_sum(const Operation& op) {
  return running(op, 0, std::plus{});
}

Results running_product(const Operation& op) {
  return running(op, 1, std::multiplies{});
}

Results running_log_sum(const Operation& op) {
  return running(op, -kInfinity, [](const Expr& a, const Expr& b) {
    const Expr larger = maximum(a, b);
    return select(larger == -kInfinity, larger, larger + log1p(exp(-abs(a - b))));
  });
}

constexpr OpRow kReductionOps[] = {
    {"All", reduction<combined<Op::And>>},
    {"Any", reduction<combined<Op::Or>>},
    {"ArgMax", best_position<Op::Maximum>},
    {"ArgMin", best_position<Op::Minimum>},
    {"Cumprod", running_product},
    {"Cumsum", running_sum},
    {"CumulativeLogsumexp", running_log_sum},
    {"EuclideanNorm", reduction<euclidean_norm>},
    {"L2Loss", l2_loss},
    {"Max", reduction<combined<Op::Maximum>>},
    {"Mean", reduction<mean>},
    {"Min", reduction<combined<Op::Minimum>>},
    {"Prod", reduction<multiplied>},
    {"Sum", reduction<combined<Op::Add>>},
};

}  // namespace

Expr prefix_scan(const Expr& x, int64_t axis, const BinaryFunction& combine, bool backward) {
  const Site site(Op::Scan, {x});
  const TracedRegion region = site.trace_region([&](Scope& scope) {
    const Expr earlier = site.wrap(scope.graph.parameter(Shape::scalar(x.type())));
    const Expr later = site.wrap(scope.graph.parameter(Shape::scalar(x.type())));
    return combine(earlier, later);
  });
  const Attributes attributes = {{Attr::Axis, axis}, {Attr::Backward, backward}};
  return site.wrap(site.graph().add(Op::Scan, {site.array(x)}, attributes, {region.finish()})[0]);
}

OpRows reduction_ops() {
  return kReductionOps;
}

}  // namespace tenfold::tensorflow
