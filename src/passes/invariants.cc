#include "passes/invariants.h"

#include <algorithm>

#include "support/numbers.h"

namespace tenfold::passes {
namespace {

// A result up to this size is worth a buffer even if it is larger than what it is made from.
constexpr int64_t kCheapResultBytes = 256;

bool is_cheap(const Node& node) {
  if (has_trait(node.op, kElementwise)) return !has_trait(node.op, kCostly);
  return node.op == Op::BitcastConvert || node.op == Op::Concatenate || node.op == Op::Pad;
}

}  // namespace

bool is_free(const Node& node) {
  return node.operands.empty() || has_trait(node.op, kView) || node.op == Op::DynamicSlice;
}

Invariants::Invariants(const Function& function, FunctionRef<bool(const Node&)> is_steady,
                       BufferLimits limits)
    : function_(function) {
  const auto is_invariant = [&](Value operand) { return facts_[operand.node->id].invariant; };
  facts_.reserve(function.nodes.size());
  for (const auto& node : function.nodes) {
    const bool invariant = std::ranges::all_of(node->operands, is_invariant) && is_steady(*node);
    facts_.push_back(invariant ? facts_of_invariant(*node, limits) : Facts());
  }
}

Invariants::Facts Invariants::facts_of_invariant(const Node& node, BufferLimits limits) const {
  const int64_t bytes = node.shape().byte_size();
  int64_t read = node.op == Op::Constant || node.op == Op::Parameter ? bytes : 0;
  for (Value operand : node.operands)
    read = std::min(bytes, read + facts_[operand.node->id].footprint);
  const int64_t allowance = is_cheap(node) ? kCheapResultBytes : limits.costly_bytes;
  const bool worth = !is_free(node) && bytes <= std::max(limits.growth * read, allowance);
  return {true, worth, worth ? bytes : read};
}

Values Invariants::frontier() const {
  Values frontier;
  std::vector<bool> needed(facts_.size());
  for (Value result : function_.results) needed[result.node->id] = true;
  for (size_t id = facts_.size(); id-- > 0;) {
    const Node& node = *function_.nodes[id];
    if (!needed[id] && facts_[id].invariant) continue;
    if (facts_[id].worth_a_buffer) {
      frontier = joined(std::move(frontier), results_of(node));
      continue;
    }
    for (Value operand : node.operands) needed[operand.node->id] = true;
  }
  return frontier;
}

Values Invariants::copy(GraphBuilder& b, ValueMap copies, const Values& wanted) const {
  for (const auto& node : function_.nodes) {
    if (!facts_[node->id].invariant || node->op == Op::Parameter) continue;
    bind_results(copies, *node, b.copy(*node, look_up(copies, node->operands)));
  }
  return look_up(copies, wanted);
}

}  // namespace tenfold::passes
