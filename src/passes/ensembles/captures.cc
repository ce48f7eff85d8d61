#include "passes/ensembles/captures.h"

#include <algorithm>
#include <map>

#include "passes/simplify/loops.h"
#include "passes/uses.h"
#include "support/numbers.h"

namespace tenfold::passes {

Captures::Captures(Values wanted, int cheap_ops) : wanted_(std::move(wanted)) {
  for (Value x : wanted_) {
    int left = cheap_ops;
    collect(x, left);
  }
}

void Captures::collect(Value x, int& cheap_ops) {
  const Op op = x.op();
  if (std::ranges::count(sources_, x) > 0 || std::ranges::count(remade_, x.node) > 0) return;
  const bool is_free = has_trait(op, kView) || op == Op::Constant || op == Op::Iota;
  if (!is_free && (!has_trait(op, kElementwise) || has_trait(op, kCostly) || --cheap_ops < 0))
    return sources_.push_back(x);
  // What a broadcast repeats is not computed again.
  int none = 0;
  for (Value operand : x.node->operands) collect(operand, op == Op::Broadcast ? none : cheap_ops);
  remade_.push_back(x.node);
}

Values Captures::inside(GraphBuilder& b, const Values& given) const {
  std::map<std::pair<const Node*, int>, Value> made;
  const auto made_for = [&](Values values) {
    for (Value& x : values) x = made.at({x.node, x.index});
    return values;
  };
  for (size_t i = 0; i < sources_.size(); ++i)
    made[{sources_[i].node, sources_[i].index}] = given[i];
  for (const Node* node : remade_) made[{node, 0}] = b.copy(*node, made_for(node->operands))[0];
  return made_for(wanted_);
}

Replacement compute_slices_in_loop(Rewriter& b, const Node& loop) {
  constexpr int kCheapOps = 3;
  const Function& body = *loop.regions[1];
  const ValueTable<int> uses = count_uses(body);
  const ValueTable<int> tests = count_uses(*loop.regions[0]);
  Dims sliced;
  for (const auto& node : body.nodes) {
    if (node->op != Op::DynamicSlice || node->operands[0].op() != Op::Parameter) continue;
    const int64_t i = node->operands[0].node->attributes.integer(Attr::Index);
    const Op op = loop.operands[i].op();
    // The slice and the next state are its only users. A transpose is stored for its order.
    if (is_invariant(loop, i) && uses[body.parameters[i]] == 2 &&
        tests[loop.regions[0]->parameters[i]] == 0 &&
        (op == Op::Slice || (has_trait(op, kElementwise) && !has_trait(op, kCostly)))) {
      sliced.push_back(i);
    }
  }
  if (sliced.empty()) return {};
  const Captures captures(pick(loop.operands, sliced), kCheapOps);
  const auto bind = [&](Rewriter& inner, const Function& region, Values state,
                        const Values& added) {
    const Values arrays = captures.inside(inner, added);
    for (size_t i = 0; i < sliced.size(); ++i) state[sliced[i]] = arrays[i];
    return bind_parameters(region, state);
  };
  Values results = rebuild_loop(b, loop, other_axes(std::ssize(loop.operands), sliced),
                                captures.sources(), bind);
  for (const int64_t i : sliced) results[i] = loop.operands[i];
  return results;
}

}  // namespace tenfold::passes
