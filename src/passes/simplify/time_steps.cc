// A time step on a grid reads one buffer and writes another, but a loop's state has to end each
// trip where it began. These rules let the buffers take turns, so that no trip copies a grid.

#include <algorithm>
#include <numeric>
#include <set>

#include "ir/fusion.h"
#include "ir/op_info.h"
#include "ir/shifts.h"
#include "passes/arrays.h"
#include "passes/rules.h"
#include "passes/simplify/loops.h"
#include "passes/uses.h"
#include "support/numbers.h"

namespace tenfold::passes {
namespace {

// A smaller copy stays in the first cache, and does not repay the longer code.
constexpr int64_t kRotatedBytes = 16 << 10;
constexpr int64_t kLongestPeriod = 4;
constexpr int64_t kMostUnrolledNodes = 512;
constexpr size_t kMostStencilNodes = 256;

// Whether an element of `value` is an expression of other elements of `grid` than its own. The
// search stays within the values for which `is_fused` holds.
bool reads_neighbours(Value value, Value grid, FunctionRef<bool(Value)> is_fused) {
  std::set<std::pair<const Node*, bool>> seen;
  std::vector<std::pair<Value, bool>> pending = {{value, false}};
  while (!pending.empty() && seen.size() < kMostStencilNodes) {
    const auto [next, is_moved] = pending.back();
    pending.pop_back();
    if (next == grid && is_moved) return true;
    const Node& node = *next.node;
    if (next == grid || !seen.emplace(&node, is_moved).second) continue;
    const bool moves = has_trait(node.op, kView) || shifted_array(node);
    const bool is_inline = has_trait(node.op, kElementwise) && (next == value || is_fused(next));
    if (node.op == Op::DynamicUpdateSlice && !is_moved)
      pending.emplace_back(node.operands[0], false);
    if (!moves && !is_inline) continue;
    for (Value operand : node.operands)
      pending.emplace_back(operand, is_moved || (moves && node.op != Op::Reshape));
  }
  return false;
}

// `u[1:-1] = f(u)` in place takes a pass to compute the interior aside and one to copy it in. As a
// choice between the new interior and the old border, it is one pass into another buffer.
Replacement select_new_interior(Rewriter& b, const Node& node) {
  const Value grid = node.operands[0];
  const Value interior = node.operands[1];
  if (is_strided_update(node) || grid.shape().byte_size() < kRotatedBytes ||
      8 * interior.shape().element_count() < 7 * grid.shape().element_count()) {
    return {};
  }
  Dims low;
  Dims high;
  for (int64_t axis = 0; axis < grid.rank(); ++axis) {
    const Range start = b.ranges().of(node.operands[2 + axis]);
    if (!start.is_point()) return {};
    const int64_t room = grid.dims()[axis] - interior.dims()[axis];
    low.push_back(static_cast<int64_t>(std::clamp<Wide>(start.low, 0, room)));
    high.push_back(room - low.back());
  }
  if (!b.is_only_user(1) || !reads_neighbours(interior, grid, [](Value) { return true; }))
    return {};
  const auto padded = [&](Value x) {
    return b.pad(x, b.full(Shape::scalar(x.type()), 0), low, high, Dims(low.size(), 0));
  };
  const Value placed = padded(interior);
  if (!shifted_array(*placed.node)) return {};
  return b.select(padded(b.full(Shape(ElementType::Pred, interior.dims()), 1)), placed, grid);
}

// After how many trips all large state can be back in its own buffers, or 1 if that takes too many.
// A new time level is handed down from state to state, and the next can overwrite the oldest unless
// it reads that one's neighbours.
int64_t rotation_period(const Node& loop) {
  const Function& body = *loop.regions[1];
  const ValueTable<int> uses = count_uses(body);
  const auto is_fused = [&](Value x) { return uses[x] == 1; };
  int64_t period = 1;
  for (int64_t newest = 0; newest < std::ssize(body.results); ++newest) {
    const Value next = body.results[newest];
    if (next.shape().byte_size() < kRotatedBytes) continue;
    int64_t oldest = newest;
    int64_t levels = 1;
    bool is_cycle = false;
    for (; levels <= kLongestPeriod; ++levels) {
      const int64_t successor =
          std::ranges::find(body.results, body.parameters[oldest]) - body.results.begin();
      is_cycle = successor == newest;
      if (is_cycle || successor == std::ssize(body.results)) break;
      oldest = successor;
    }
    if (next.op() == Op::Parameter && !is_cycle) continue;
    if (!is_cycle && reads_neighbours(next, body.parameters[oldest], is_fused)) ++levels;
    period = std::lcm(period, levels);
    if (period > kLongestPeriod) return 1;
  }
  return period;
}

// The state that the condition reads.
Dims tested_state(const Node& loop) {
  const Function& condition = *loop.regions[0];
  const ValueTable<int> uses = count_uses(condition);
  Dims tested = sequence(std::ssize(loop.operands));
  std::erase_if(tested, [&](int64_t i) { return uses[condition.parameters[i]] == 0; });
  return tested;
}

// Whether the condition can be asked ahead of time, as it reads only counters and invariants.
bool is_foreseeable(const Node& loop) {
  const auto is_known = [&](int64_t i) { return is_invariant(loop, i) || counter_step(loop, i); };
  const auto is_pure = [](const auto& node) {
    return node->op == Op::Parameter || node->op == Op::Constant || is_fusible(*node);
  };
  return std::ranges::all_of(loop.regions[0]->nodes, is_pure) &&
         std::ranges::all_of(tested_state(loop), is_known);
}

// A condition that holds if the loop has at least `trips` more to go.
FunctionPtr condition_ahead(Rewriter& b, const Node& loop, int64_t trips) {
  const Function& condition = *loop.regions[0];
  return b.region(condition.name, loop.shapes, [&](Rewriter& inner, Values state) {
    Value goes_on = inner.splice(condition, state)[0];
    for (int64_t trip = 1; trip < trips; ++trip) {
      for (int64_t i : tested_state(loop)) {
        if (const std::optional<Wide> step = counter_step(loop, i))
          state[i] = with_integer(inner, Op::Add, state[i], static_cast<int64_t>(*step));
      }
      goes_on = inner.op(Op::And, {goes_on, inner.splice(condition, state)[0]});
    }
    return Values{goes_on};
  });
}

// Unrolls a loop by its period. The trips that are left over are peeled if their number is known,
// and else run in the loop as it was.
Replacement unroll_rotating_loop(Rewriter& b, const Node& loop) {
  const Function& body = *loop.regions[1];
  const auto is_nest = [](const auto& node) {
    return node->op == Op::While || node->op == Op::Conditional;
  };
  if (2 * std::ssize(body.nodes) > kMostUnrolledNodes || std::ranges::any_of(body.nodes, is_nest))
    return {};
  const int64_t period = rotation_period(loop);
  if (period == 1 || period * std::ssize(body.nodes) > kMostUnrolledNodes || !is_foreseeable(loop))
    return {};
  const std::optional<Wide> steps = most_steps(b.ranges(), loop);
  if (steps && *steps + 1 < 2 * period) return {};

  const auto advance = [&](Rewriter& builder, Values state, Wide trips) {
    for (; trips > 0; --trips) state = builder.splice(body, state);
    return state;
  };
  const auto add_loop = [&](Values state, std::vector<FunctionPtr> regions) {
    return b.keep({Op::While, std::move(state), loop.attributes, std::move(regions), loop.shapes,
                   loop.location});
  };
  const FunctionPtr unrolled =
      b.region(body.name, loop.shapes,
               [&](Rewriter& inner, const Values& state) { return advance(inner, state, period); });
  if (const std::optional<Wide> trips = trip_count(b.ranges(), loop))
    return add_loop(advance(b, loop.operands, *trips % period), {loop.regions[0], unrolled});
  return add_loop(add_loop(loop.operands, {condition_ahead(b, loop, period), unrolled}),
                  loop.regions);
}

constexpr Rule kTimeStepRules[] = {
    {"select-new-interior", Op::DynamicUpdateSlice, select_new_interior},
    {"unroll-rotating-loop", Op::While, unroll_rotating_loop},
};

}  // namespace

Rules time_step_rules() {
  return kTimeStepRules;
}

}  // namespace tenfold::passes
