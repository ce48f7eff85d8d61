// Loops, with counters that rise, fall or wrap around, and exits that depend on data.

#include "passes/arrays.h"
#include "programs/steps.h"
#include "support/numbers.h"

namespace tenfold::fuzz {
namespace {

using enum Comparison;

/// Two pieces of state: one that moves by `step`, and the limit that it is compared with.
struct Counter {
  Value first;
  Value limit;
  int64_t step;
  Comparison direction;
};

/// It ends the loop after at most `trips`.
Counter sure_counter(Scope& s, int64_t trips) {
  const Shape s32 = Shape::scalar(ElementType::S32);
  const int64_t low = s.choose.among({0, 0, 0, 1, -1});
  const Value bottom = passes::integers(s.b, s32, low);
  Value top = passes::integers(s.b, s32, low + trips);
  const int64_t way = s.choose.below(8);
  if (way == 7) return {bottom, top, 1, Ne};
  if (s.choose.one_in(3)) top = s.b.op(Op::Minimum, {top, s.indices(s32, trips + 1)});
  const int64_t stride = s.choose.among({1, 1, 1, 2});
  if (way < 5) return {bottom, top, stride, way == 4 ? Le : Lt};
  return {top, bottom, -stride, way == 6 ? Ge : Gt};
}

/// It starts near the end of some type's range, and may or may not end the loop.
Counter wild_counter(Scope& s) {
  const Shape scalar = Shape::scalar(index_type(s.choose));
  const int64_t edge = s.choose.among<int64_t>({0, 127, 255, 32'767, 2'147'483'647});
  const auto near_edge = [&] {
    return passes::integers(s.b, scalar, edge + s.choose.between(-4, 4));
  };
  return {near_edge(), near_edge(), s.choose.among({1, -1, 2, -3, 100}),
          s.choose.among({Lt, Le, Gt, Ge, Ne})};
}

Comparison mirrored(Comparison direction) {
  switch (direction) {
    case Lt: return Gt;
    case Le: return Ge;
    case Gt: return Lt;
    case Ge: return Le;
    default: return direction;
  }
}

/// The state starts with the counters, and then has the flag if there is one.
FunctionPtr condition_of(Choices& choose, const Values& state, std::span<const Counter> counters,
                         bool has_flag) {
  GraphBuilder b("condition");
  const Values p = b.parameters(shapes_of(state));
  Value holds = has_flag ? p[2 * counters.size()] : Value();
  for (size_t i = counters.size(); i-- > 0;) {
    const Comparison direction = counters[i].direction;
    const Value guard = choose.one_in(4) ? b.compare(mirrored(direction), p[2 * i + 1], p[2 * i])
                                         : b.compare(direction, p[2 * i], p[2 * i + 1]);
    holds = holds ? b.op(Op::And, {holds, guard}) : guard;
  }
  return b.finish({holds});
}

void loop(Scope& s) {
  if (s.depth() < kDeepest) add_loop(s, s.several(1, 3), successor);
}

constexpr Step kSteps[] = {{loop, 10}};

}  // namespace

void add_loop(Scope& s, const Terms& changing, Value (*next_of)(Scope& body, Term state)) {
  const int64_t trips = s.most_elements() <= 400 && s.depth() == 0 && s.choose.one_in(5)
                            ? s.choose.between(5, 20)
                            : s.choose.among({2, 3, 1, 0, 4});
  std::vector<Counter> counters = {sure_counter(s, trips)};
  const bool in_lockstep = s.is_in_lockstep() && !s.choose.one_in(3);
  for (Value* end : {&counters[0].first, &counters[0].limit}) {
    if (in_lockstep && end->op() != Op::Constant) *end = agreed(s, *end);
  }
  if (s.choose.one_in(4)) counters.push_back(wild_counter(s));
  const bool has_flag = s.choose.one_in(6);
  const Shape pred = Shape::scalar(ElementType::Pred);

  Terms state;
  for (const Counter& counter : counters) state = joined(state, {{counter.first}, {counter.limit}});
  if (has_flag) state.push_back({s.b.full(pred, 1)});
  const int64_t changing_begin = std::ssize(state);
  for (const Term& initial : changing) state.push_back({initial.value});
  const int64_t changing_end = std::ssize(state);
  state = joined(state, s.several(0, 2));

  Scope body(s, state, in_lockstep, trips);
  Values next = values_of(body.parameters());
  body.count_with(body.b.convert(next[2 * s.choose.below(std::ssize(counters))], ElementType::S32));
  add_steps(body, 2);
  for (int64_t i = changing_begin; i < changing_end; ++i)
    next[i] = next_of(body, body.parameters()[i]);
  if (has_flag) {
    const Value flag = body.array(pred).value;
    next[changing_begin - 1] = in_lockstep ? agreed(body, flag) : flag;
  }
  for (size_t i = 0; i < counters.size(); ++i)
    next[2 * i] = passes::with_integer(body.b, Op::Add, next[2 * i], counters[i].step);

  const FunctionPtr condition = condition_of(s.choose, values_of(state), counters, has_flag);
  const Values last = s.b.add(Op::While, values_of(state), {}, {condition, body.b.finish(next)});
  s.keep_all(
      {last.begin() + (s.choose.one_in(4) ? 0 : changing_begin), last.begin() + changing_end});
}

Values add_maybe_in_loop(Scope& s, Op op, const Values& operands, const Attributes& attributes) {
  if (!s.choose.one_in(4)) return s.b.add(op, operands, attributes);
  GraphBuilder alone("alone");
  const Values like = alone.add(op, alone.parameters(shapes_of(operands)), attributes);
  Values state = joined({s.b.full(Shape::scalar(ElementType::S32), 0)}, operands);
  const int64_t first_result = std::ssize(state);
  for (const Value result : like) state.push_back(s.b.full(result.shape(), 0));

  GraphBuilder condition("condition");
  const Value counter = condition.parameters(shapes_of(state))[0];
  const Value has_more = condition.compare(Lt, counter, condition.full_like(counter, 2));

  GraphBuilder body("body");
  Values next = body.parameters(shapes_of(state));
  next.resize(first_result);
  next[0] = passes::with_integer(body, Op::Add, next[0], 1);
  // Else the op would be hoisted.
  next = body.add(Op::OptimizationBarrier, next);
  next = joined(next, body.add(op, {next.begin() + 1, next.end()}, attributes));
  const Values last =
      s.b.add(Op::While, state, {}, {condition.finish({has_more}), body.finish(next)});
  return {last.begin() + first_result, last.end()};
}

std::span<const Step> loop_steps() {
  return kSteps;
}

}  // namespace tenfold::fuzz
