// Loops as vmap makes them. Every array has an axis of members, in any place. Most ops keep the
// members apart, and a few do not, which the compiler has to notice. Integers keep it all exact.

#include <algorithm>

#include "passes/arrays.h"
#include "programs/steps.h"
#include "support/numbers.h"

namespace tenfold::fuzz {
namespace {

struct Batched {
  Value value;
  int64_t axis;

  /// Of one member.
  Dims own_dims() const { return pick(value.dims(), other_axes(value.rank(), Dims{axis})); }
};

Dims with_members(Dims own, int64_t axis, int64_t members) {
  own.insert(own.begin() + axis, members);
  return own;
}

/// One region of an ensemble's loop.
class Ensemble {
 public:
  Ensemble(Choices& choose, GraphBuilder& b, std::vector<Batched> state, Value counter, int depth)
      : choose_(choose),
        b_(b),
        pool_(std::move(state)),
        counter_(counter),
        depth_(depth),
        members_(pool_[0].value.dims()[pool_[0].axis]),
        type_(pool_[0].value.type()) {}

  /// Adds a loop over `state`, and returns its last state. A batched one ends for each member
  /// when a count of its own runs out.
  std::vector<Batched> loop(std::vector<Batched> state, int64_t trips) {
    const bool is_batched = choose_.one_in(2);
    const Value start =
        is_batched ? below(any_like({}, 0), trips) : passes::integers(b_, Shape::scalar(type_), 0);
    Values initial = {start};
    for (const Batched& part : state) initial.push_back(part.value);
    const auto is_active = [&](GraphBuilder& b, Value count) {
      return b.compare(Comparison::Lt, count, passes::integers(b, count.shape(), trips));
    };

    GraphBuilder condition("condition");
    Value goes_on = is_active(condition, condition.parameters(shapes_of(initial))[0]);
    if (is_batched)
      goes_on = condition.reduce(Op::Or, goes_on,
                                 condition.full(Shape::scalar(ElementType::Pred), 0), {0});

    GraphBuilder body("body");
    const Values old = body.parameters(shapes_of(initial));
    for (size_t i = 0; i < state.size(); ++i) state[i].value = old[i + 1];
    Ensemble inner(choose_, body, state,
                   is_batched ? passes::integers(body, Shape::scalar(type_), 1) : old[0],
                   depth_ + 1);
    const Value active = is_active(body, old[0]);
    Values next = joined({passes::with_integer(body, Op::Add, old[0], 1)}, inner.successors(state));
    for (size_t i = 0; is_batched && i < next.size(); ++i) {
      // Now and then a finished member goes on changing, so no tile may leave early.
      if (i > 0 && choose_.one_in(12)) continue;
      next[i] = body.select(body.broadcast(active, old[i].dims(), {i == 0 ? 0 : state[i - 1].axis}),
                            next[i], old[i]);
    }
    const Values last =
        b_.add(Op::While, initial, {}, {condition.finish({goes_on}), body.finish(next)});
    for (size_t i = 0; i < state.size(); ++i) state[i].value = last[i + 1];
    // The counter is a result that all members share.
    if (!is_batched && choose_.one_in(3))
      state[0].value = b_.op(Op::Add, {last[1], b_.broadcast(last[0], last[1].dims())});
    return state;
  }

 private:
  Values successors(const std::vector<Batched>& state) {
    for (int64_t steps = choose_.between(2, 8); steps > 0; --steps) pool_.push_back(step());
    Values next;
    for (const Batched& part : state) {
      const int64_t way = choose_.below(6);
      if (way == 5) {
        next.push_back(part.value);
      } else if (way == 4) {
        next.push_back(updated(part).value);
      } else {
        next.push_back(b_.op(Op::Add, {part.value, any_like(part.own_dims(), part.axis)}));
      }
    }
    return next;
  }

  Batched any() {
    return pool_[std::ssize(pool_) - 1 - choose_.below(std::min<int64_t>(std::ssize(pool_), 4))];
  }
  Value integer(int64_t value) { return passes::integers(b_, Shape::scalar(type_), value); }
  Value below(Value x, int64_t limit) {
    return passes::with_integer(b_, Op::Remainder, passes::with_integer(b_, Op::And, x, 127),
                                limit);
  }

  Value moved(const Batched& x, int64_t axis) {
    Dims order = other_axes(x.value.rank(), Dims{x.axis});
    order.insert(order.begin() + axis, x.axis);
    return b_.transpose(x.value, order);
  }

  /// An earlier array, summed and broadcast if its members have another shape.
  Value any_like(const Dims& own, int64_t axis) {
    const Batched x = any();
    if (x.own_dims() == own) return moved(x, axis);
    const Value sums = b_.reduce(choose_.among({Op::Add, Op::Xor, Op::Maximum}), x.value,
                                 integer(0), other_axes(x.value.rank(), Dims{x.axis}));
    const Value wide = b_.broadcast(sums, with_members(own, axis, members_), {axis});
    return b_.op(Op::Add, {wide, b_.iota(wide.shape(), choose_.below(wide.rank()))});
  }

  /// One of a member's own axes, but now and then, or if there is none, the members'.
  int64_t some_axis(const Batched& x) {
    if (x.value.rank() == 1 || choose_.one_in(16)) return x.axis;
    return other_axes(x.value.rank(), Dims{x.axis})[choose_.below(x.value.rank() - 1)];
  }

  Batched step() {
    Batched x = any();
    if (x.value.rank() == 1 || x.value.shape().element_count() > 32 * members_) {
      const Dims own = choose_.one_in(2) ? Dims{choose_.between(1, 20)}
                                         : Dims{choose_.between(1, 4), choose_.between(1, 4)};
      x.axis = choose_.below(std::ssize(own) + 1);
      x.value = any_like(own, x.axis);
    }
    switch (choose_.below(depth_ < 2 ? 11 : 9)) {
      case 0:
        return {b_.op(choose_.among({Op::Multiply, Op::Xor, Op::Minimum}),
                      {x.value, any_like(x.own_dims(), x.axis)}),
                x.axis};
      case 1: return {moved(x, 0), 0};
      case 2: return shifted(x);
      case 3: return reshaped(x);
      case 4: return multiplied(x);
      case 5: return looked_up(x);
      case 6: return updated(x);
      case 7: return chosen(x);
      case 8:
        return {b_.add(Op::Scan, {x.value}, {{Attr::Axis, some_axis(x)}},
                       {binary_region(Op::Add, type_)})[0],
                x.axis};
      case 9: return branched(x);
      default: return loop({x, any()}, choose_.between(1, 4))[0];
    }
  }

  Batched shifted(const Batched& x) {
    const int64_t axis = some_axis(x);
    const int64_t size = x.value.dims()[axis];
    if (size == 1 || choose_.one_in(3)) return {b_.reverse(x.value, {axis}), x.axis};
    const Value rest = b_.slice_axis(x.value, axis, 1, size);
    if (choose_.one_in(2))
      return {b_.concatenate({rest, b_.slice_axis(x.value, axis, 0, 1)}, axis), x.axis};
    Dims low(x.value.rank());
    low[axis] = 1;
    return {b_.pad(rest, integer(7), low, Dims(low.size())), x.axis};
  }

  Batched reshaped(const Batched& x) {
    const int64_t count = product(x.own_dims());
    if (choose_.one_in(8)) return {b_.reshape(x.value, {count, members_}), 1};
    return {b_.reshape(moved(x, 0), {members_, 1, count}), 0};
  }

  /// By a shared matrix, or by each member's own.
  Batched multiplied(const Batched& x) {
    const Value rows = moved(x, 0);
    const Dims matrix = {rows.dims().back(), choose_.between(1, 3)};
    const int64_t last = rows.rank() - 1;
    if (choose_.one_in(2)) return {b_.dot(b_.iota(Shape(type_, matrix), 0), rows, {0}, {last}), 1};
    return {b_.dot(rows, any_like(matrix, 1), {last}, {0}, {0}, {1}), 0};
  }

  /// One row along `axis` for each member, at an index of its own or at the counter.
  Attributes row_of(const Batched& x, int64_t axis, bool is_own) const {
    const int64_t window_rank = x.value.rank() - (is_own ? 2 : 1);
    return {{Attr::WindowDims, sequence(window_rank, 1)},
            {Attr::CollapsedDims, Dims{axis}},
            {Attr::IndexMap, Dims{axis}},
            {Attr::IndexVectorDim, 1},
            {Attr::OperandBatchDims, is_own ? Dims{x.axis} : Dims()},
            {Attr::IndexBatchDims, is_own ? Dims{0} : Dims()}};
  }

  Values at_counter(const Batched& x, int64_t axis) {
    Values starts(x.value.rank(), integer(0));
    starts[axis] = counter_;
    return starts;
  }

  Batched looked_up(const Batched& x) {
    const int64_t axis = some_axis(x);
    Dims sizes = x.value.dims();
    sizes[axis] = 1;
    if (axis != x.axis && choose_.one_in(3))
      return {b_.dynamic_slice(x.value, at_counter(x, axis), sizes), x.axis};
    sizes[x.axis] = 1;
    Attributes attributes = row_of(x, axis, axis != x.axis);
    attributes.set({Attr::SliceSizes, sizes});
    return {
        b_.op(Op::Gather, {x.value, below(any_like({}, 0), x.value.dims()[axis] + 1)}, attributes),
        0};
  }

  Batched updated(const Batched& x) {
    const int64_t axis = some_axis(x);
    Dims row = x.value.dims();
    row[axis] = 1;
    if (axis == x.axis)
      return {b_.dynamic_update_slice(x.value, b_.broadcast(counter_, row), at_counter(x, axis)),
              x.axis};
    const int64_t way = choose_.below(3);
    const Value rows = any_like(pick(row, other_axes(x.value.rank(), Dims{x.axis})), x.axis);
    if (way == 0) return {b_.dynamic_update_slice(x.value, rows, at_counter(x, axis)), x.axis};
    const Dims window =
        pick(row, other_axes(x.value.rank(), Dims{axis}, way == 1 ? Dims{x.axis} : Dims()));
    // Each member has an index of its own, or all share two.
    const Value indices =
        way == 1 ? below(any_like({}, 0), x.value.dims()[axis] + 1)
                 : b_.op(Op::Add, {b_.iota(Shape(type_, {2}), 0), b_.broadcast(counter_, {2})});
    const Value updates = way == 1 ? any_like(window, 0)
                                   : b_.broadcast(b_.reshape(rows, window), joined({2}, window),
                                                  sequence(std::ssize(window), 1));
    return {b_.add(Op::Scatter, {x.value, indices, updates}, row_of(x, axis, way == 1),
                   {binary_region(Op::Add, type_)})[0],
            x.axis};
  }

  /// A `cond` under vmap, with a costly side that few members take.
  Batched chosen(const Batched& x) {
    const Value dice = below(any_like({}, 0), choose_.among({2, 40}));
    const Value is_taken = b_.compare(Comparison::Eq, dice, b_.full_like(dice, 1));
    Value costly = x.value;
    for (int64_t i = choose_.among({1, 40}); i > 0; --i)
      costly = passes::with_integer(b_, Op::Add, b_.op(Op::Multiply, {costly, x.value}), i);
    const Value mask = b_.broadcast(is_taken, x.value.dims(), {x.axis});
    return {choose_.one_in(2) ? b_.select(mask, costly, x.value) : b_.select(mask, x.value, costly),
            x.axis};
  }

  /// On the counter, but now and then on all members together.
  Batched branched(const Batched& x) {
    const Value source = choose_.one_in(8)
                             ? b_.reduce(Op::Add, x.value, integer(0), sequence(x.value.rank()))
                             : counter_;
    Values operands = {b_.convert(below(source, 2), ElementType::Pred)};
    std::vector<FunctionPtr> branches;
    while (branches.size() < 2) {
      GraphBuilder branch("branch");
      const Batched own = {branch.parameter(x.value.shape()), x.axis};
      Ensemble inner(choose_, branch, {own}, branch.parameter(counter_.shape()), depth_ + 1);
      branches.push_back(branch.finish(inner.successors({own})));
      operands = joined(operands, {x.value, counter_});
    }
    return {b_.add(Op::Conditional, operands, {}, branches)[0], x.axis};
  }

  Choices& choose_;
  GraphBuilder& b_;
  std::vector<Batched> pool_;
  /// A scalar that all members share.
  Value counter_;
  int depth_;
  int64_t members_;
  ElementType type_;
};

void ensemble(Scope& s) {
  if (!s.is_entry() || s.devices().count() > 1) return;
  const int64_t members = s.choose.among({64, 37, 100, 131, 256});
  const ElementType type = s.choose.among({ElementType::S32, ElementType::S64, ElementType::S16});
  std::vector<Batched> state;
  for (int64_t count = s.choose.between(1, 3); count > 0; --count) {
    const Dims own = s.choose.among<Dims>({{}, {3}, {2, 2}, {1}, {12}, {20}});
    const int64_t axis = s.choose.below(std::ssize(own) + 1);
    state.push_back({s.array({type, with_members(own, axis, members)}).value, axis});
  }
  Ensemble outside(s.choose, s.b, state, passes::integers(s.b, Shape::scalar(type), 0), 0);
  for (const Batched& last : outside.loop(state, s.choose.between(8, 28))) s.keep(last.value);
}

constexpr Step kSteps[] = {{ensemble, 8}};

}  // namespace

std::span<const Step> ensemble_steps() {
  return kSteps;
}

}  // namespace tenfold::fuzz
