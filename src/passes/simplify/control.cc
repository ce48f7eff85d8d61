// Simplifies the operands and state of loops and conditionals.

#include <algorithm>
#include <map>
#include <tuple>

#include "passes/arrays.h"
#include "passes/rules.h"
#include "passes/simplify/loops.h"
#include "support/numbers.h"

namespace tenfold::passes {
namespace {

// An index that is out of range picks the last branch.
Replacement decide_conditional(Rewriter& b, const Node& conditional) {
  const Value selector = conditional.operands[0];
  const Range range = b.ranges().of(selector);
  if (!range.is_point()) return {};
  const Wide last = std::ssize(conditional.regions) - 1;
  Wide index = range.low < 0 ? last : std::min(range.low, last);
  if (selector.type() == ElementType::Pred) index = 1 - range.low;

  const auto branch = static_cast<size_t>(index);
  return b.splice(*conditional.regions[branch], branch_arguments(conditional)[branch]);
}

// State that starts equal and changes alike stays equal.
Replacement merge_duplicate_state(Rewriter& b, const Node& loop) {
  using Key = std::tuple<int, int, Wide, int, int>;  // The start, and the step or the next value.
  std::map<Key, int64_t> first_with;
  Dims representative;
  Dims kept;
  for (int64_t i = 0; i < std::ssize(loop.operands); ++i) {
    const Value start = loop.operands[i];
    const Value next = loop.regions[1]->results[i];
    const std::optional<Wide> step = is_invariant(loop, i) ? 0 : counter_step(loop, i);
    const Key key = step ? Key{start.node->id, start.index, *step, -1, -1}
                         : Key{start.node->id, start.index, 0, next.node->id, next.index};
    const auto [entry, is_new] = first_with.emplace(key, i);
    representative.push_back(entry->second);
    if (is_new) kept.push_back(i);
  }
  if (kept.size() == representative.size()) return {};

  const auto bind = [&](Rewriter&, const Function& region, const Values& state, const Values&) {
    return bind_parameters(region, pick(state, representative));
  };
  return pick(rebuild_loop(b, loop, kept, {}, bind), representative);
}

// Loop-invariant constants, iotas and broadcasts are rematerialised inside the loop. The body can
// then fold them, and they need no buffer.
Replacement sink_into_loop(Rewriter& b, const Node& loop) {
  Dims kept;
  Dims sunk;
  Values sources;
  for (int64_t i = 0; i < std::ssize(loop.operands); ++i) {
    const Node& initial = *loop.operands[i].node;
    const bool is_free =
        initial.op == Op::Constant || initial.op == Op::Iota || initial.op == Op::Broadcast;
    const bool sinks = is_free && is_invariant(loop, i);
    (sinks ? sunk : kept).push_back(i);
    if (sinks && initial.op == Op::Broadcast) sources.push_back(initial.operands[0]);
  }
  if (sunk.empty()) return {};

  const auto bind = [&](Rewriter& inner, const Function& region, Values state,
                        const Values& added) {
    auto source = added.begin();
    for (int64_t i : sunk) {
      const Node& initial = *loop.operands[i].node;
      state[i] = inner.copy(initial, initial.op == Op::Broadcast ? Values{*source++} : Values{})[0];
    }
    return bind_parameters(region, state);
  };
  Values results = rebuild_loop(b, loop, kept, sources, bind);
  for (int64_t i : sunk) results[i] = loop.operands[i];
  return results;
}

// Users of unchanged state read it from before the loop. No loop rule gets a turn after this one.
Replacement forward_invariant_state(Rewriter& b, const Node& loop) {
  Dims unchanged = sequence(std::ssize(loop.operands));
  std::erase_if(unchanged,
                [&](int64_t i) { return !is_invariant(loop, i) || loop.shapes[i].is_token(); });
  if (unchanged.empty()) return {};
  Values results = b.keep(loop);
  for (int64_t i : unchanged) results[i] = loop.operands[i];
  return results;
}

Replacement drop_passed_check(Rewriter& b, const Node& check) {
  return splat_number(check.operands[0]) == 1.0 ? b.op(Op::AfterAll, {}) : Value();
}

constexpr Rule kControlRules[] = {
    {"drop-passed-check", Op::Check, drop_passed_check},
    {"decide-conditional", Op::Conditional, decide_conditional},
    {"sink-into-loop", Op::While, sink_into_loop},
    {"merge-duplicate-state", Op::While, merge_duplicate_state},
};

constexpr Rule kExitRules[] = {{"forward-invariant-state", Op::While, forward_invariant_state}};

}  // namespace

Rules control_rules() {
  return kControlRules;
}

Rules loop_exit_rules() {
  return kExitRules;
}

}  // namespace tenfold::passes
