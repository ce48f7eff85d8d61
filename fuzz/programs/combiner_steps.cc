// Reductions, scans and scatters whose region is more than one op.

#include <functional>

#include "passes/arrays.h"
#include "programs/steps.h"
#include "support/numbers.h"

namespace tenfold::fuzz {
namespace {

/// An associative region, with arrays that it can combine without rounding.
struct Combiner {
  Terms arrays;
  Values identities;
  FunctionPtr region;
};

using Formula = std::function<Values(GraphBuilder& b, const Values& earlier, const Values& later)>;

Combiner combiner_of(Terms arrays, Values identities, const Formula& formula) {
  GraphBuilder b("combiner");
  const Values earlier = b.parameters(shapes_of(identities));
  const Values later = b.parameters(shapes_of(identities));
  return {std::move(arrays), std::move(identities), b.finish(formula(b, earlier, later))};
}

Combiner side_by_side(Scope& s, Term x, int64_t count) {
  const Combination first = any_combination(s, x, count);
  const Combination second =
      any_combination(s, s.array({summable_type(s.choose), x.dims()}), count);
  return combiner_of({first.x, second.x}, {identity_for(s, first), identity_for(s, second)},
                     [&](GraphBuilder& b, const Values& p, const Values& q) -> Values {
                       return {b.op(first.op, {p[0], q[0]}), b.op(second.op, {q[1], p[1]})};
                     });
}

Term as_integers(Scope& s, Term x) {
  return is_integer(x.type()) ? x : s.convert(x, index_type(s.choose));
}

/// (1 + p) (1 + q) - 1.
Values compound_growth(GraphBuilder& b, const Values& p, const Values& q) {
  return {b.op(Op::Add, {b.op(Op::Add, {p[0], q[0]}), b.op(Op::Multiply, {p[0], q[0]})})};
}

Values sum_through_array(GraphBuilder& b, const Values& p, const Values& q) {
  const Value zero = b.full_like(p[0], 0);
  const Value pair = passes::stack(b, {p[0], q[0]}, 0);
  return {b.reduce(Op::Add, b.pad(pair, zero, {1}, {3}), zero, {0})};
}

Combiner of_one_integer(Scope& s, Term x) {
  x = as_integers(s, x);
  const Value zero = s.b.full(Shape::scalar(x.type()), 0);
  if (x.shape().element_count() <= 2000 && s.choose.one_in(2))
    return combiner_of({x}, {zero}, sum_through_array);
  return combiner_of({x}, {zero}, compound_growth);
}

/// Composes maps v -> a v + c, and so depends on the order of its terms.
Combiner affine(Scope& s, Term x) {
  x = as_integers(s, x);
  const Term odd = {passes::with_integer(s.b, Op::Or, x.value, 1)};
  const Shape scalar = Shape::scalar(x.type());
  return combiner_of({odd, s.array(x.shape())}, {s.b.full(scalar, 1), s.b.full(scalar, 0)},
                     [](GraphBuilder& b, const Values& p, const Values& q) -> Values {
                       return {b.op(Op::Multiply, {p[0], q[0]}),
                               b.op(Op::Add, {b.op(Op::Multiply, {p[1], q[0]}), q[1]})};
                     });
}

Combiner any_commutative(Scope& s, Term x, int64_t count) {
  return s.choose.one_in(2) ? of_one_integer(s, x) : side_by_side(s, x, count);
}

void reduce(Scope& s) {
  const Term x = s.any(1);
  const Dims axes = any_axes(s.choose, x.rank());
  const Combiner c = any_commutative(s, x, product(pick(x.dims(), axes)) + 1);
  s.keep_all(s.b.add(Op::Reduce, joined(values_of(c.arrays), c.identities),
                     {{Attr::Dimensions, axes}}, {c.region}));
}

void reduce_window(Scope& s) {
  const Term x = s.any(1);
  if (x.shape().element_count() > 5000) return;
  const Attributes window = any_window(s.choose, x.dims(), window_room(s, x), true);
  const Combiner c = any_commutative(s, x, product(window.list(Attr::WindowSize)));
  s.keep_all(
      s.b.add(Op::ReduceWindow, joined(values_of(c.arrays), c.identities), window, {c.region}));
}

void scan(Scope& s) {
  const Term x = s.any(1);
  const int64_t axis = s.choose.below(x.rank());
  const Combiner c = s.choose.one_in(2) ? affine(s, x) : any_commutative(s, x, x.dims()[axis]);
  s.keep_all(s.b.add(Op::Scan, values_of(c.arrays),
                     {{Attr::Axis, axis}, {Attr::Backward, s.choose.one_in(3)}}, {c.region}));
}

void scatter(Scope& s) {
  const Term x = s.any(1);
  if (x.rank() > 6) return;
  const Indexing indexing = any_indexing(s, x.dims());
  const int64_t count = indexing.indices.shape().element_count() + product(indexing.windows) + 1;
  const Combiner c = any_commutative(s, s.array({x.type(), indexing.windows}), count);
  Values operands;
  for (const Term& updates : c.arrays)
    operands.push_back(s.tame(s.array({updates.type(), x.dims()}), updates.bound).value);
  operands.push_back(indexing.indices);
  s.keep_all(
      s.b.add(Op::Scatter, joined(operands, values_of(c.arrays)), indexing.attributes, {c.region}));
}

constexpr Step kSteps[] = {{reduce, 2}, {reduce_window, 1}, {scan, 1}, {scatter, 1}};

}  // namespace

std::span<const Step> combiner_steps() {
  return kSteps;
}

}  // namespace tenfold::fuzz
