// Ops that only apply a region or pass their operands on.

#include <algorithm>
#include <ranges>

#include "ir/fusion.h"
#include "ir/patterns.h"
#include "passes/arrays.h"
#include "passes/rules.h"

namespace tenfold::passes {
namespace {

Replacement inline_region(Rewriter& b, const Node& call) {
  return b.splice(*call.regions[0], call.operands);
}

Replacement forward_operands(Rewriter& /*b*/, const Node& node) {
  return node.operands;
}

// Effects keep the order of their nodes, so the token adds nothing.
Replacement drop_dependency(Rewriter& /*b*/, const Node& node) {
  return node.operands[0];
}

Replacement drop_annotation(Rewriter& /*b*/, const Node& call) {
  if (!is_annotation(call)) return {};
  return call.operands;
}

Replacement map_to_elementwise(Rewriter& b, const Node& map) {
  if (!is_elementwise_region(*map.regions[0])) return {};
  return apply_elementwise(b, *map.regions[0], map.operands, map.shape().dims());
}

// The loop carries the position, the flat result and the flat operands.
Replacement map_to_loop(Rewriter& b, const Node& map) {
  const int64_t count = map.shape().element_count();
  Values initial = {integers(b, Shape::scalar(ElementType::S64), 0),
                    b.full(map.shape().with_dims({count}), 0)};
  for (Value operand : map.operands) initial.push_back(b.reshape(operand, {count}));

  const auto has_more = [&](Rewriter& inner, const Values& state) -> Values {
    return {inner.compare(Comparison::Lt, state[0], integers(inner, state[0].shape(), count))};
  };
  const auto step = [&](Rewriter& inner, Values state) {
    const Value position = state[0];
    Values elements;
    for (size_t i = 2; i < state.size(); ++i) {
      elements.push_back(inner.reshape(inner.dynamic_slice(state[i], {position}, {1}), {}));
    }
    const Value mapped = inner.splice(*map.regions[0], elements)[0];
    state[0] = with_integer(inner, Op::Add, position, 1);
    state[1] = inner.dynamic_update_slice(state[1], inner.reshape(mapped, {1}), {position});
    return state;
  };
  const std::vector<Shape> shapes = shapes_of(initial);
  const Values last =
      b.add(Op::While, initial, {},
            {b.region("map_condition", shapes, has_more), b.region("map_body", shapes, step)});
  return b.reshape(last[1], map.shape().dims());
}

constexpr Rule kCallRules[] = {
    {"inline-call", Op::Call, inline_region},
    {"inline-fusion", Op::Fusion, inline_region},
    {"drop-copy", Op::Copy, forward_operands},
    {"drop-dependency", Op::AddDependency, drop_dependency},
    {"drop-annotation", Op::CustomCall, drop_annotation},
    {"map-to-elementwise", Op::Map, map_to_elementwise},
    {"map-to-loop", Op::Map, map_to_loop},
};

// Once the rewrites are done, a barrier only orders the work around it, and stores its operands. So
// constants and unused results go round it, a broadcast or a transpose is redone behind it, and one
// that orders no arrays is dropped.
Replacement narrow_barrier(Rewriter& b, const Node& barrier) {
  Values results = barrier.operands;
  std::vector<std::vector<const Node*>> views(results.size());
  Values held;
  Dims positions;
  for (const int64_t i : b.used_results(barrier)) {
    Value x = results[i];
    for (; x.op() == Op::Broadcast || x.op() == Op::Transpose; x = x.node->operands[0])
      views[i].push_back(x.node);
    if (x.op() == Op::Constant || x.op() == Op::Iota || x.shape().element_count() == 0) continue;
    held.push_back(x);
    positions.push_back(i);
  }
  const auto is_small = [](Value x) { return x.shape().element_count() <= kTinyElements; };
  if (held.size() < 2 || std::ranges::all_of(held, is_small)) return results;
  if (held == barrier.operands) return {};

  const Values released = b.add(Op::OptimizationBarrier, held);
  for (size_t i = 0; i < released.size(); ++i) {
    Value x = released[i];
    for (const Node* view : std::views::reverse(views[positions[i]]))
      x = b.add(view->op, {x}, view->attributes, {}, view->shapes)[0];
    results[positions[i]] = x;
  }
  return results;
}

constexpr Rule kBarrierRules[] = {{"narrow-barrier", Op::OptimizationBarrier, narrow_barrier}};

}  // namespace

Rules call_rules() {
  return kCallRules;
}

Rules barrier_rules() {
  return kBarrierRules;
}

}  // namespace tenfold::passes
