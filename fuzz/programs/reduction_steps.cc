// Reductions, scans and orderings.

#include <algorithm>

#include "ir/op_info.h"
#include "ir/patterns.h"
#include "programs/steps.h"
#include "support/numbers.h"

namespace tenfold::fuzz {
namespace {

Term any_real(Scope& s, int64_t least_rank) {
  const Term x = s.any(least_rank);
  return s.convert(x, real_type(x.type()));
}

Value identity_for(Scope& s, const Combination& combination) {
  const ElementType type = combination.x.type();
  if (combination.op == Op::Add) return s.b.full(Shape::scalar(type), 0);
  return s.b.constant(identity_of(combination.op, type).value_or(Literal(Shape::scalar(type))));
}

void reduce(Scope& s) {
  const Term x = s.any(1);
  const Dims axes =
      s.choose.one_in(2) ? any_axes(s.choose, x.rank()) : Dims{s.choose.below(x.rank())};
  const Combination c = any_combination(s, x, product(pick(x.dims(), axes)) + 1);
  const Value initial = s.choose.one_in(5)
                            ? s.tame(s.array(Shape::scalar(c.x.type())), c.x.bound).value
                            : identity_for(s, c);
  const Term result = s.keep(s.b.reduce(c.op, c.x.value, initial, axes), c.bound);
  if (!s.choose.one_in(2)) return;
  // As in softmax and the normalisations.
  const Value spread = s.b.broadcast(result.value, x.dims(), other_axes(x.rank(), axes));
  s.keep(s.b.op(accepts(Op::Subtract, spread.type()) ? Op::Subtract : Op::Xor, {c.x.value, spread}),
         c.x.bound + c.bound);
}

/// As JAX writes it: NaN wins, and then the first position.
FunctionPtr extremum_region(Comparison direction, ElementType type) {
  GraphBuilder b("extremum");
  const Shape value = Shape::scalar(type);
  const Shape index = Shape::scalar(ElementType::S32);
  const Values p = b.parameters(std::vector{value, index, value, index});
  const Value wins =
      b.op(Op::Or, {b.compare(direction, p[0], p[2]), b.compare(Comparison::Ne, p[0], p[0])});
  const Value ties =
      b.op(Op::And, {b.compare(Comparison::Eq, p[0], p[2]), b.compare(Comparison::Lt, p[1], p[3])});
  return b.finish({b.select(wins, p[0], p[2]), b.select(b.op(Op::Or, {wins, ties}), p[1], p[3])});
}

void argmax(Scope& s) {
  const Term x = s.without_nan(any_real(s, 1));
  const int64_t axis = s.choose.below(x.rank());
  const bool is_max = s.choose.one_in(2);
  const Value positions = s.b.iota({ElementType::S32, x.dims()}, axis);
  const Value worst = identity_for(s, {is_max ? Op::Maximum : Op::Minimum, x, kWild});
  s.keep(s.b.add(Op::Reduce,
                 {x.value, positions, worst, s.b.full(Shape::scalar(ElementType::S32), 0)},
                 {{Attr::Dimensions, Dims{axis}}},
                 {extremum_region(is_max ? Comparison::Gt : Comparison::Lt, x.type())})[1]);
}

int64_t window_room(const Scope& s, Term x) {
  return std::clamp<int64_t>(
      8 * s.most_elements() / std::max<int64_t>(x.shape().element_count(), 1), 2, 200);
}

void reduce_window(Scope& s) {
  const Term x = s.any(1);
  const Attributes window = any_window(s.choose, x.dims(), window_room(s, x), true);
  const Combination c = any_combination(s, x, product(window.list(Attr::WindowSize)));
  s.keep_all(s.b.add(Op::ReduceWindow, {c.x.value, identity_for(s, c)}, window,
                     {binary_region(c.op, c.x.type())}),
             c.bound);
}

FunctionPtr comparator(const Terms& arrays, Comparison direction, bool total_order, size_t keys) {
  GraphBuilder b("comparator");
  Values p;
  for (const Term& array : arrays)
    p = joined(p, b.parameters(std::vector(2, Shape::scalar(array.type()))));
  Value before;
  for (size_t key = keys; key-- > 0;) {
    const auto compare = [&](Comparison how) {
      return b.compare(how, p[2 * key], p[2 * key + 1], total_order && is_float(p[2 * key].type()));
    };
    before = before ? b.op(Op::Or,
                           {compare(direction), b.op(Op::And, {compare(Comparison::Eq), before})})
                    : compare(direction);
  }
  return b.finish({before});
}

void select_and_scatter(Scope& s) {
  const Term any = s.any(1);
  const Term x =
      s.without_nan(s.convert(any, s.choose.among({ElementType::F32, ElementType::S32})));
  const Attributes window = any_window(s.choose, x.dims(), window_room(s, x), false);
  if (std::ranges::any_of(window.list(Attr::WindowDilation), [](int64_t step) { return step > 1; }))
    return;
  const Value zero = s.b.full(Shape::scalar(x.type()), 0);
  const FunctionPtr sum = binary_region(Op::Add, x.type());
  const Term source =
      s.tame(s.array(s.b.add(Op::ReduceWindow, {x.value, zero}, window, {sum})[0].shape()), 40);
  const FunctionPtr selector =
      comparator({x}, s.choose.among({Comparison::Ge, Comparison::Le, Comparison::Gt}), false, 1);
  s.keep_all(s.b.add(Op::SelectAndScatter, {x.value, source.value, zero}, window, {selector, sum}),
             source.bound * static_cast<double>(product(window.list(Attr::WindowSize))));
}

void scan(Scope& s) {
  const Term x = s.any(1);
  const int64_t axis = s.choose.below(x.rank());
  const Combination c = any_combination(s, x, x.dims()[axis]);
  s.keep_all(
      s.b.add(Op::Scan, {c.x.value}, {{Attr::Axis, axis}, {Attr::Backward, s.choose.one_in(3)}},
              {binary_region(c.op, c.x.type())}),
      c.bound);
}

/// As JAX writes a cumulative sum.
void scan_by_windows(Scope& s) {
  const Term x = s.any(1);
  const int64_t axis = s.choose.below(x.rank());
  const int64_t size = x.dims()[axis];
  if (size == 0 || size * x.shape().element_count() > 100'000) return;
  const Dims ones(x.rank(), 1);
  const Dims zeros(x.rank(), 0);
  Dims window = ones;
  Dims padding = zeros;
  window[axis] = size;
  padding[axis] = size - 1;
  const bool is_backward = s.choose.one_in(3);
  const Attributes attributes = {{Attr::WindowSize, window},
                                 {Attr::Strides, ones},
                                 {Attr::PadLow, is_backward ? zeros : padding},
                                 {Attr::PadHigh, is_backward ? padding : zeros},
                                 {Attr::BaseDilation, ones},
                                 {Attr::WindowDilation, ones}};
  const Combination c = any_combination(s, x, size);
  s.keep_all(s.b.add(Op::ReduceWindow, {c.x.value, identity_for(s, c)}, attributes,
                     {binary_region(c.op, c.x.type())}),
             c.bound);
}

void sort(Scope& s) {
  Terms arrays = {s.without_nan(any_real(s, 1))};
  const Dims dims = arrays[0].dims();
  for (int64_t left = s.choose.among({0, 1, 1, 2}); left > 0; --left)
    arrays.push_back(s.array({any_type(s.choose), dims}));
  const bool has_two_keys =
      arrays.size() > 1 && !is_inexact(arrays[1].type()) && s.choose.one_in(2);
  const Comparison direction = s.choose.among({Comparison::Lt, Comparison::Gt});
  const FunctionPtr order = comparator(arrays, direction, s.choose.one_in(2), has_two_keys ? 2 : 1);
  const Values sorted =
      s.b.add(Op::Sort, values_of(arrays),
              {{Attr::Axis, s.choose.below(std::ssize(dims))}, {Attr::Stable, true}}, {order});
  for (size_t i = 0; i < sorted.size(); ++i) s.keep(sorted[i], arrays[i].bound);
}

void top_k(Scope& s) {
  const Term x = s.without_nan(any_real(s, 1));
  const int64_t count = x.dims().back() == 0 ? 0 : any_size(s.choose, x.dims().back());
  s.keep_all(
      s.b.add(Op::TopK, {x.value}, {{Attr::Count, count}, {Attr::Largest, !s.choose.one_in(4)}}),
      x.bound);
}

constexpr Step kSteps[] = {
    {reduce, 12}, {argmax, 3},          {reduce_window, 3}, {select_and_scatter, 1},
    {scan, 3},    {scan_by_windows, 1}, {sort, 2},          {top_k, 2}};

}  // namespace

Combination any_combination(Scope& s, Term x, int64_t count) {
  using enum Op;
  Op op = is_complex(x.type())
              ? Add
              : s.choose.among({Add, Add, Add, Maximum, Minimum, Multiply, And, Or, Xor});
  if (!accepts(op, x.type())) op = Add;
  if (!is_inexact(x.type())) return {op, x, kWild};
  if (op == Maximum || op == Minimum) return {op, x, x.bound};
  const auto terms = static_cast<double>(std::max<int64_t>(count, 1));
  if (exact_limit(x.type()) < terms) x = s.convert(x, ElementType::F32);
  x = s.tame(x, op == Multiply ? 1 : exact_limit(x.type()) / terms);
  return {op, x, op == Multiply ? 1 : x.bound * terms};
}

Attributes any_window(Choices& choose, const Dims& dims, int64_t most, bool may_dilate_base) {
  const Dims ones(dims.size(), 1);
  Dims sizes = ones, strides = ones, dilation = ones, base_dilation = ones;
  Dims low(dims.size(), 0), high = low;
  int64_t changed = 0;
  for (const int64_t axis : any_permutation(choose, std::ssize(dims))) {
    if (changed == 3 || choose.one_in(4)) continue;
    ++changed;
    const int64_t longest = std::min(std::max<int64_t>(dims[axis], 1), most / product(sizes));
    sizes[axis] = choose.one_in(6) ? longest : choose.between(1, std::min<int64_t>(longest, 5));
    strides[axis] = choose.among({1, 1, 1, 2, 2, 3});
    dilation[axis] = choose.among({1, 1, 1, 1, 2, 3});
    if (may_dilate_base && dims[axis] > 0 && product(base_dilation) == 1)
      base_dilation[axis] = choose.among({1, 1, 1, 1, 2, 3});
    const int64_t least = dims[axis] >= 2 ? -1 : 0;
    low[axis] = choose.among<int64_t>({0, sizes[axis] / 2, sizes[axis] - 1, 1, least});
    high[axis] = choose.among<int64_t>({0, (sizes[axis] - 1) / 2, sizes[axis] - 1, 2, least});
  }
  return {{Attr::WindowSize, sizes},
          {Attr::Strides, strides},
          {Attr::PadLow, low},
          {Attr::PadHigh, high},
          {Attr::BaseDilation, base_dilation},
          {Attr::WindowDilation, dilation}};
}

std::span<const Step> reduction_steps() {
  return kSteps;
}

}  // namespace tenfold::fuzz
