// Reductions and scans with one op.

#include <algorithm>

#include "ir/op_info.h"
#include "ir/patterns.h"
#include "programs/steps.h"
#include "support/numbers.h"

namespace tenfold::fuzz {
namespace {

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

void reduce_window(Scope& s) {
  const Term x = s.any(1);
  const Attributes window = any_window(s.choose, x.dims(), window_room(s, x), true);
  const Combination c = any_combination(s, x, product(window.list(Attr::WindowSize)));
  s.keep_all(s.b.add(Op::ReduceWindow, {c.x.value, identity_for(s, c)}, window,
                     {binary_region(c.op, c.x.type())}),
             c.bound);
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

constexpr Step kSteps[] = {{reduce, 12}, {reduce_window, 3}, {scan, 3}, {scan_by_windows, 1}};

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

Value identity_for(Scope& s, const Combination& combination) {
  const ElementType type = combination.x.type();
  if (combination.op == Op::Add) return s.b.full(Shape::scalar(type), 0);
  return s.b.constant(identity_of(combination.op, type).value_or(Literal(Shape::scalar(type))));
}

int64_t window_room(const Scope& s, Term x) {
  return std::clamp<int64_t>(8 * s.most_elements() / extent_of(x.dims()), 2, 200);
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
    if (may_dilate_base && dims[axis] > 0 && product(base_dilation) <= 2)
      base_dilation[axis] =
          choose.one_in(60) && product(dims) < 400 ? 17 : choose.among({1, 1, 1, 1, 2, 3});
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
