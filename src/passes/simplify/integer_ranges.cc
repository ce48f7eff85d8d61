// Value range propagation: folds integer ops whose outcome follows from the ranges of their
// operands. With the ranges of loop counters, the wrap of a negative index,
// select(i < 0, i + n, i), becomes i.

#include <algorithm>

#include "passes/arrays.h"
#include "passes/rules.h"
#include "passes/simplify/loops.h"

namespace tenfold::passes {
namespace {

// A step in this range times any trip count fits in a Wide.
constexpr Range kSteps = {-(Wide{1} << 62), Wide{1} << 62};

Replacement decide_by_range(Rewriter& b, const Node& node) {
  if (!b.ranges().decides(node)) return b.ranges().deciding_operand(node);
  return integers(b, node.shape(), static_cast<int64_t>(b.ranges().infer(node).low));
}

// What is known of each piece of state whenever the body starts.
std::vector<std::optional<Range>> state_ranges(Rewriter& b, const Node& loop) {
  const std::optional<Wide> steps = most_steps(b.ranges(), loop);
  std::vector<std::optional<Range>> ranges(loop.operands.size());
  for (size_t i = 0; i < ranges.size(); ++i) {
    const Value initial = loop.operands[i];
    if (!has_range(initial.type())) continue;
    const Range start = b.ranges().of(initial);
    const std::optional<Wide> step = counter_step(loop, i);
    if (is_invariant(loop, i)) {
      ranges[i] = start;
    } else if (steps && step && Range{*step, *step}.within(kSteps)) {
      const Wide travel = *steps * *step;
      const Range all = {start.low + std::min<Wide>(travel, 0),
                         start.high + std::max<Wide>(travel, 0)};
      if (all.within(Range::of_type(initial.type()))) ranges[i] = all;
    }
  }
  return ranges;
}

bool decides_anything(const Function& body, const std::vector<std::optional<Range>>& state) {
  Ranges ranges;
  for (const auto& node : body.nodes) {
    ranges.record(*node);
    if (ranges.decides(*node) || ranges.deciding_operand(*node)) return true;
    if (node->op != Op::Parameter) continue;
    const std::optional<Range>& known = state[node->attributes.integer(Attr::Index)];
    if (known) ranges.assume(node->result(), *known);
  }
  return false;
}

Replacement bound_loop_counters(Rewriter& b, const Node& loop) {
  const std::vector<std::optional<Range>> known = state_ranges(b, loop);
  const Function& body = *loop.regions[1];
  if (!decides_anything(body, known)) return {};
  const auto with_ranges = [&](Rewriter& inner, const Values& state) {
    for (size_t i = 0; i < state.size(); ++i) {
      if (const std::optional<Range>& range = known[i]) inner.ranges().assume(state[i], *range);
    }
    return inner.splice(body, state);
  };
  return b.add(Op::While, loop.operands, {},
               {loop.regions[0], b.region(body.name, loop.shapes, with_ranges)});
}

constexpr Rule kRangeRules[] = {
    {"decide-by-range", kElementwise, decide_by_range},
    {"bound-loop-counters", Op::While, bound_loop_counters},
};

}  // namespace

Rules range_rules() {
  return kRangeRules;
}

}  // namespace tenfold::passes
