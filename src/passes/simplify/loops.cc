#include "passes/simplify/loops.h"

#include <algorithm>

#include "ir/element_type.h"
#include "passes/arrays.h"
#include "support/numbers.h"

namespace tenfold::passes {
namespace {

constexpr size_t kMaxConjuncts = 16;

// The comparisons that all hold whenever the body runs.
std::vector<const Node*> guards_of(const Function& condition) {
  std::vector<const Node*> terms = {condition.results[0].node};
  for (size_t i = 0; i < terms.size() && i < kMaxConjuncts; ++i) {
    if (terms[i]->op != Op::And) continue;
    for (Value operand : terms[i]->operands) terms.push_back(operand.node);
  }
  std::erase_if(terms, [](const Node* term) { return term->op != Op::Compare; });
  return terms;
}

// The range of a value of the condition that is the same in every iteration.
Range range_of_bound(const Ranges& ranges, const Node& loop, Value bound) {
  const Attributes& attributes = bound.node->attributes;
  if (bound.op() == Op::Constant) return Range::of_literal(attributes.literal(Attr::Value));
  const int64_t index = attributes.integer(Attr::Index);
  if (bound.op() == Op::Parameter && is_invariant(loop, index)) {
    return ranges.of(loop.operands[index]);
  }
  return Range::of_type(bound.type());
}

// An upper bound on the trip count minus one, if one side of `guard` is a counter that moves toward
// the other and cannot wrap around on the way.
std::optional<Wide> most_steps(const Ranges& ranges, const Node& loop, const Node& guard,
                               int side) {
  const Value counter = guard.operands[side];
  if (counter.op() != Op::Parameter) return std::nullopt;
  const int64_t index = counter.node->attributes.integer(Attr::Index);
  const Wide step = counter_step(loop, index).value_or(0);
  const auto direction = guard.attributes.choice<Comparison>(Attr::Direction);
  if (step == 0 || direction == Comparison::Eq || direction == Comparison::Ne) return std::nullopt;
  const bool rising = (direction == Comparison::Lt || direction == Comparison::Le) == (side == 0);
  if (rising != (step > 0)) return std::nullopt;

  const Wide margin = direction == Comparison::Lt || direction == Comparison::Gt ? 1 : 0;
  const Range bound = range_of_bound(ranges, loop, guard.operands[1 - side]);
  const Range start = ranges.of(loop.operands[index]);
  const Wide last = rising ? bound.high - margin : bound.low + margin;
  if (!Range{last + step, last + step}.within(Range::of_type(counter.type()))) return std::nullopt;
  return std::max<Wide>((last - (rising ? start.low : start.high)) / step, 0);
}

}  // namespace

std::optional<Wide> counter_step(const Node& loop, size_t index) {
  const Value counter = loop.regions[1]->parameters[index];
  const Node& next = *loop.regions[1]->results[index].node;
  if (!is_integer(counter.type()) || counter.rank() != 0) return std::nullopt;
  if (next.op != Op::Add && next.op != Op::Subtract) return std::nullopt;
  const int side = next.op == Op::Add && next.operands[1] == counter ? 1 : 0;
  const Node& step = *next.operands[1 - side].node;
  if (next.operands[side] != counter || step.op != Op::Constant) return std::nullopt;
  const Wide amount = Range::of_literal(step.attributes.literal(Attr::Value)).low;
  return next.op == Op::Add ? amount : -amount;
}

std::optional<Wide> most_steps(const Ranges& ranges, const Node& loop) {
  for (const Node* guard : guards_of(*loop.regions[0])) {
    for (int side = 0; side < 2; ++side) {
      if (const std::optional<Wide> steps = most_steps(ranges, loop, *guard, side)) return steps;
    }
  }
  return std::nullopt;
}

std::optional<Wide> trip_count(const Ranges& ranges, const Node& loop) {
  const Node& guard = *loop.regions[0]->results[0].node;
  const auto starts_constant = [&](Value counter) {
    return ranges.of(loop.operands[counter.node->attributes.integer(Attr::Index)]).is_point();
  };
  if (guard.op != Op::Compare) return std::nullopt;
  for (int side = 0; side < 2; ++side) {
    const std::optional<Wide> steps = most_steps(ranges, loop, guard, side);
    if (steps > 0 && starts_constant(guard.operands[side]) &&
        range_of_bound(ranges, loop, guard.operands[1 - side]).is_point()) {
      return *steps + 1;
    }
  }
  return std::nullopt;
}

Values rebuild_loop(Rewriter& b, const Node& loop, const Dims& kept, const Values& added,
                    BindState bind) {
  const auto in_old_order = [&](const Values& values) {
    return spread(values, kept, loop.operands.size());
  };
  const Values initial = joined(pick(loop.operands, kept), added);
  const auto rebuild = [&](const Function& old, bool is_body) {
    return b.region(old.name, shapes_of(initial), [&](Rewriter& inner, const Values& state) {
      const Values unchanged(state.begin() + std::ssize(kept), state.end());
      const Values results = inner.splice(old, bind(inner, old, in_old_order(state), unchanged));
      return is_body ? joined(pick(results, kept), unchanged) : results;
    });
  };
  return in_old_order(b.add(Op::While, initial, {},
                            {rebuild(*loop.regions[0], false), rebuild(*loop.regions[1], true)}));
}

}  // namespace tenfold::passes
