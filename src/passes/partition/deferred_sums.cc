#include "passes/partition/deferred_sums.h"

#include <algorithm>

#include "passes/uses.h"

namespace tenfold::passes::partition {

DeferredSums::DeferredSums(const Function& function)
    : function_(function), uses_(count_uses(function)) {}

bool DeferredSums::can_pass(const Node& node) const {
  return (node.op == Op::Add || node.op == Op::Reshape || node.op == Op::Transpose) &&
         std::ranges::all_of(node.operands, [&](Value operand) { return uses_[operand] == 1; });
}

bool DeferredSums::only_accumulates(size_t index, const DeferredSums& condition) const {
  const Value total = function_.results[index];
  return total.op() == Op::Add && can_pass(*total.node) && uses_[total] == 1 &&
         std::ranges::count(total.node->operands, function_.parameters[index]) == 1 &&
         condition.uses_[condition.function_.parameters[index]] == 0;
}

Value add_on_terms(GraphBuilder& b, const Node& node, Values terms, const Dims& result) {
  ElementType type = node.shape().type();
  for (const Value term : terms) {
    if (term.type() != node.shape().type()) type = term.type();
  }
  for (Value& term : terms) term = b.convert(term, type);
  return b.add(node.op, terms, node.attributes, {}, {Shape(type, result)})[0];
}

}  // namespace tenfold::passes::partition
