// The ops that pick or arrange elements by comparing them.

#include <algorithm>
#include <limits>

#include "programs/steps.h"
#include "support/numbers.h"

namespace tenfold::fuzz {
namespace {

Term any_real(Scope& s, int64_t least_rank) {
  const Term x = s.any(least_rank);
  return s.convert(x, real_type(x.type()));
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
  const Term x = any_real(s, 1);
  const int64_t axis = s.choose.below(x.rank());
  const bool is_max = s.choose.one_in(2);
  const Value positions = s.b.iota({ElementType::S32, x.dims()}, axis);
  const Value worst = identity_for(s, {is_max ? Op::Maximum : Op::Minimum, x, kWild});
  const Values found =
      s.b.add(Op::Reduce, {x.value, positions, worst, s.b.full(Shape::scalar(ElementType::S32), 0)},
              {{Attr::Dimensions, Dims{axis}}},
              {extremum_region(is_max ? Comparison::Gt : Comparison::Lt, x.type())});
  // Which of two zeros is found is not settled.
  if (!is_float(x.type()) && s.choose.one_in(2)) s.keep(found[0]);
  s.keep(found[1]);
}

/// How a comparator orders floats.
enum class Order : uint8_t { Partial, Total, AsInJax };

/// JAX makes the zeros equal, and the NaNs too.
Value key_of(GraphBuilder& b, Value x, Order order) {
  if (order != Order::AsInJax || !is_float(x.type())) return x;
  const Value zero = b.full_like(x, 0);
  return b.select(b.compare(Comparison::Ne, x, x),
                  b.full_like(x, std::numeric_limits<double>::quiet_NaN()),
                  b.select(b.compare(Comparison::Eq, x, zero), zero, x));
}

FunctionPtr comparator(const Terms& arrays, Comparison direction, Order order, size_t keys) {
  GraphBuilder b("comparator");
  Values p;
  for (const Term& array : arrays)
    p = joined(p, b.parameters(std::vector(2, Shape::scalar(array.type()))));
  Value before;
  for (size_t key = keys; key-- > 0;) {
    const Value left = key_of(b, p[2 * key], order);
    const Value right = key_of(b, p[2 * key + 1], order);
    const auto compare = [&](Comparison how) {
      return b.compare(how, left, right, order != Order::Partial && is_float(left.type()));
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
  const FunctionPtr selector = comparator(
      {x}, s.choose.among({Comparison::Ge, Comparison::Le, Comparison::Gt}), Order::Partial, 1);
  s.keep_all(s.b.add(Op::SelectAndScatter, {x.value, source.value, zero}, window, {selector, sum}),
             source.bound * static_cast<double>(product(window.list(Attr::WindowSize))));
}

void sort(Scope& s) {
  const auto order = static_cast<Order>(s.choose.below(3));
  const Term keys = any_real(s, 1);
  Terms arrays = {order == Order::Partial ? s.without_nan(keys) : s.with_one_nan(keys)};
  for (int64_t left = s.choose.among({0, 0, 1, 1, 2}); left > 0; --left)
    arrays.push_back(s.array({any_type(s.choose), keys.dims()}));
  const bool has_two_keys =
      arrays.size() > 1 && !is_inexact(arrays[1].type()) && s.choose.one_in(2);
  const bool ties_are_alike = arrays.size() == 1 && order == Order::Total;
  const Comparison direction = s.choose.among({Comparison::Lt, Comparison::Gt});
  const FunctionPtr region = comparator(arrays, direction, order, has_two_keys ? 2 : 1);
  const Values sorted = s.b.add(Op::Sort, values_of(arrays),
                                {{Attr::Axis, s.choose.below(keys.rank())},
                                 {Attr::Stable, !ties_are_alike || s.choose.one_in(2)}},
                                {region});
  for (size_t i = 0; i < sorted.size(); ++i) s.keep(sorted[i], arrays[i].bound);
}

void top_k(Scope& s) {
  const Term x = s.with_one_nan(any_real(s, 1));
  const int64_t count = x.dims().back() == 0 ? 0 : any_size(s.choose, x.dims().back());
  s.keep_all(
      s.b.add(Op::TopK, {x.value}, {{Attr::Count, count}, {Attr::Largest, !s.choose.one_in(4)}}),
      x.bound);
}

constexpr Step kSteps[] = {{argmax, 3}, {select_and_scatter, 1}, {sort, 3}, {top_k, 2}};

}  // namespace

std::span<const Step> ordering_steps() {
  return kSteps;
}

}  // namespace tenfold::fuzz
