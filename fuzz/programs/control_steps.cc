// Branches and calls.

#include "programs/steps.h"
#include "support/numbers.h"

namespace tenfold::fuzz {
namespace {

void branches(Scope& s) {
  if (s.depth() >= kDeepest) return;
  const Terms results = s.several(1, 2);
  const bool is_binary = !s.choose.one_in(3);
  const int64_t count = is_binary ? 2 : s.choose.between(1, 3);
  Values operands = {is_binary ? s.array(Shape::scalar(ElementType::Pred)).value
                               : s.indices(Shape::scalar(ElementType::S32), count - 1)};
  const bool in_lockstep = s.is_in_lockstep() && !s.choose.one_in(3);
  if (in_lockstep) operands[0] = agreed(s, operands[0]);
  std::vector<FunctionPtr> regions;
  while (std::ssize(regions) < count) {
    const Terms arguments = joined(results, s.several(0, 1));
    operands = joined(operands, values_of(arguments));
    Scope branch(s, arguments, in_lockstep);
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
  const Terms arguments = s.several(1, 2);
  Scope callee(s, arguments, s.is_in_lockstep());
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
             /*in_lockstep=*/false, s.most_elements());
  if (x.shape().element_count() <= 100 && s.depth() < kDeepest) add_steps(each, 1);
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

void identity(Scope& s) {
  const Term x = s.any();
  if (s.choose.below(2) == 0) {
    s.keep(s.b.op(Op::Copy, {x.value}), x.bound);
    return;
  }
  const Term y = s.any();
  const Values held = s.b.add(Op::OptimizationBarrier, {x.value, y.value});
  s.keep(held[0], x.bound);
  s.keep(held[1], y.bound);
}

constexpr Step kSteps[] = {{branches, 4}, {call, 1}, {map, 1}, {random_bits, 1}, {identity, 1}};

}  // namespace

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

std::span<const Step> control_steps() {
  return kSteps;
}

}  // namespace tenfold::fuzz
