// Elementwise ops run on as few elements and axes as they can.

#include <algorithm>

#include "passes/arrays.h"
#include "passes/rules.h"
#include "support/numbers.h"

namespace tenfold::passes {
namespace {

// When all operands are broadcasts, only the axes along which one of them varies take part.
Replacement compute_before_broadcast(Rewriter& b, const Node& node) {
  Dims varying;
  for (Value operand : node.operands) {
    if (operand.op() != Op::Broadcast) return {};
    for (int64_t axis : operand.node->attributes.list(Attr::Dimensions)) {
      if (!contains(varying, axis)) varying.push_back(axis);
    }
  }
  if (std::ssize(varying) == node.shape().rank()) return {};
  std::ranges::sort(varying);

  const Dims dims = pick(node.shape().dims(), varying);
  Values operands;
  for (Value operand : node.operands) {
    Dims axes = operand.node->attributes.list(Attr::Dimensions);
    for (int64_t& axis : axes) axis = position_of(varying, axis);
    operands.push_back(b.broadcast(operand.node->operands[0], dims, axes));
  }
  return b.broadcast(b.copy(node, operands)[0], node.shape().dims(), varying);
}

// Drops axes of size 1. The reshapes that this adds cancel between neighbouring ops.
Replacement squeeze_elementwise(Rewriter& b, const Node& node) {
  if (!contains(node.shape().dims(), 1)) return {};
  Values operands = node.operands;
  for (Value& operand : operands) operand = squeeze(b, operand);
  return b.reshape(b.copy(node, operands)[0], node.shape().dims());
}

constexpr Rule kElementwiseRules[] = {
    {"compute-before-broadcast", kElementwise, compute_before_broadcast},
    {"bitcast-before-broadcast", Op::BitcastConvert, compute_before_broadcast},
    {"squeeze-elementwise", kElementwise, squeeze_elementwise},
};

}  // namespace

Rules elementwise_rules() {
  return kElementwiseRules;
}

}  // namespace tenfold::passes
