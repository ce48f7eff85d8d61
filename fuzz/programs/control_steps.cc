// Loops, branches, calls and effects.

#include "passes/arrays.h"
#include "programs/steps.h"
#include "support/custom_calls.h"
#include "support/numbers.h"

namespace tenfold::fuzz {
namespace {

constexpr int kDeepest = 3;

Terms any_terms(Scope& s, int64_t least, int64_t most) {
  Terms terms;
  for (int64_t left = s.choose.between(least, most); left > 0; --left) terms.push_back(s.any());
  return terms;
}

/// The next value of a loop's state, or a branch's result.
Value successor(Scope& s, Term x) {
  switch (s.choose.below(x.rank() > 0 && x.rank() < 6 ? 7 : 2)) {
    case 0: return s.array(x.shape()).value;
    case 1: return add_arithmetic(s, x).value;
    case 2: return add_scatter(s, x).value;
    case 3: return add_update(s, add_update(s, x)).value;
    case 4:  // As in the gradient of a dynamic slice.
      return s.b.op(Op::Add, {x.value, add_update(s, {s.b.full_like(x.value, 0), 0}).value});
    default: return add_update(s, x).value;
  }
}

/// The state is the counter, its limit, what changes and what does not.
void loop(Scope& s) {
  if (s.depth() >= kDeepest) return;
  const Shape s32 = Shape::scalar(ElementType::S32);
  const int64_t trips = s.most_elements() <= 400 && s.depth() == 0 && s.choose.one_in(5)
                            ? s.choose.between(5, 20)
                            : s.choose.among({2, 3, 1, 0, 4});
  const int64_t first = s.choose.among({0, 0, 0, 1, -1});
  Value limit = passes::integers(s.b, s32, first + trips);
  if (s.choose.one_in(3)) limit = s.b.op(Op::Minimum, {limit, s.indices(s32, trips + 1)});
  Terms state = {{passes::integers(s.b, s32, first)}, {limit}};
  for (const Term& changing : any_terms(s, 1, 3)) state.push_back({changing.value});
  const size_t changing_end = state.size();
  state = joined(state, any_terms(s, 0, 2));

  GraphBuilder condition("condition");
  const Values tested = condition.parameters(shapes_of(values_of(state)));
  const FunctionPtr has_more =
      condition.finish({condition.compare(Comparison::Lt, tested[0], tested[1])});

  Scope body(s, state, trips);
  Values next = values_of(body.parameters());
  body.count_with(next[0]);
  add_steps(body, 2);
  for (size_t i = 2; i < changing_end; ++i) next[i] = successor(body, body.parameters()[i]);
  next[0] = passes::with_integer(body.b, Op::Add, next[0], s.choose.among({1, 1, 1, 2}));
  const Values last = s.b.add(Op::While, values_of(state), {}, {has_more, body.b.finish(next)});
  s.keep_all({last.begin() + (s.choose.one_in(4) ? 0 : 2),
              last.begin() + static_cast<int64_t>(changing_end)});
}

void branches(Scope& s) {
  if (s.depth() >= kDeepest) return;
  const Terms results = any_terms(s, 1, 2);
  const bool is_binary = !s.choose.one_in(3);
  const int64_t count = is_binary ? 2 : s.choose.between(1, 3);
  Values operands = {is_binary ? s.array(Shape::scalar(ElementType::Pred)).value
                               : s.indices(Shape::scalar(ElementType::S32), count - 1)};
  std::vector<FunctionPtr> regions;
  while (std::ssize(regions) < count) {
    const Terms arguments = joined(results, any_terms(s, 0, 1));
    operands = joined(operands, values_of(arguments));
    Scope branch(s, arguments);
    add_steps(branch, 1);
    Values given;
    for (size_t i = 0; i < results.size(); ++i)
      given.push_back(successor(branch, branch.parameters()[i]));
    regions.push_back(branch.b.finish(given));
  }
  s.keep_all(s.b.add(Op::Conditional, operands, {}, regions));
}

void call(Scope& s) {
  if (s.depth() >= kDeepest) return;
  const Terms arguments = any_terms(s, 1, 2);
  Scope callee(s, arguments);
  add_steps(callee, 2);
  const Term result = callee.any();
  const double bound = result.bound;
  const FunctionPtr function = callee.b.finish({result.value});
  s.keep_all(s.b.add(s.choose.among({Op::Call, Op::Fusion}), values_of(arguments), {}, {function}),
             bound);
}

void map(Scope& s) {
  const Term x = s.any();
  if (x.shape().element_count() > 2000) return;
  const Term y = s.array({any_type(s.choose), x.dims()});
  Scope each(s,
             {{s.b.full(Shape::scalar(x.type()), 0), x.bound},
              {s.b.full(Shape::scalar(y.type()), 0), y.bound}},
             s.most_elements());
  const Value result = add_arithmetic(each, each.parameters()[0]).value;
  s.keep_all(s.b.add(Op::Map, {x.value, y.value}, {}, {each.b.finish({result})}));
}

void random_bits(Scope& s) {
  const Value state = s.array({ElementType::U64, {2}}).value;
  const ElementType type =
      s.choose.among({ElementType::U32, ElementType::U64, ElementType::U8, ElementType::U16});
  const Shape bits(type, any_dims(s.choose, s.most_elements()));
  s.keep_all(s.b.add(Op::RngBitGenerator, {state}, {{Attr::Algorithm, s.choose.below(3)}}, {},
                     {state.shape(), bits}));
}

void host_call(Scope& s) {
  const Values operands = values_of(any_terms(s, 1, 2));
  const std::vector<Shape> shapes = shapes_of(operands);
  s.keep_all(s.b.add(
      Op::CustomCall, operands,
      {{Attr::Target, std::string(test::kReverseOperands)}, {Attr::SideEffect, s.choose.one_in(2)}},
      {}, {shapes.rbegin(), shapes.rend()}));
}

void passing_check(Scope& s) {
  const Term x = s.any();
  const Value number = s.array(Shape::scalar(ElementType::U8)).value;
  const Value holds = s.b.compare(Comparison::Ne, passes::with_integer(s.b, Op::Or, number, 1),
                                  passes::integers(s.b, number.shape(), 2));
  const Value token =
      s.b.op(Op::AfterAll, {s.b.op(Op::Check, {holds}, {{Attr::Message, std::string("odd")}})});
  s.keep(s.b.op(Op::AddDependency, {x.value, token}), x.bound);
}

/// On one device, each of these gives its operand.
void identity(Scope& s) {
  const Term x = s.any(1);
  const Op op = s.choose.among({Op::Copy, Op::OptimizationBarrier, Op::AllGather, Op::AllReduce,
                                Op::AllToAll, Op::CollectiveBroadcast, Op::ReduceScatter});
  std::vector<FunctionPtr> regions;
  if (op == Op::AllReduce || op == Op::ReduceScatter) regions = {binary_region(Op::Add, x.type())};
  s.keep_all(s.b.add(op, {x.value}, {}, regions, {x.shape()}), x.bound);
}

constexpr Step kSteps[] = {{loop, 9},        {branches, 4},  {call, 1},          {map, 1},
                           {random_bits, 1}, {host_call, 1}, {passing_check, 1}, {identity, 1}};

}  // namespace

std::span<const Step> control_steps() {
  return kSteps;
}

}  // namespace tenfold::fuzz
