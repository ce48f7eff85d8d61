// Constant folding, by the interpreter.

#include <algorithm>

#include "interpreter/interpreter.h"
#include "ir/cost.h"
#include "ir/elements.h"
#include "passes/arrays.h"
#include "passes/rules.h"
#include "support/numbers.h"

namespace tenfold::passes {
namespace {

// A broadcast or an iota of more elements is cheaper to recompute than to store.
constexpr int64_t kMaxExpandedElements = 256;
// Work is counted in scalar operations.
constexpr int64_t kFreeWork = 64;
constexpr int64_t kMaxNodeWork = 1 << 16;
constexpr int64_t kMaxPassWork = 1 << 20;

const Literal& literal_of(Value constant) {
  return constant.node->attributes.literal(Attr::Value);
}

// A splat has one form: a scalar and a broadcast.
Replacement splat_to_broadcast(Rewriter& b, const Node& constant) {
  const Literal& array = constant.attributes.literal(Attr::Value);
  if (constant.shape().rank() == 0 || !is_splat(array)) return {};
  const Literal scalar = repeat_scalar(array, Shape::scalar(constant.shape().type()));
  return b.broadcast(b.constant(scalar), constant.shape().dims());
}

// Shares the elements, so size is no limit.
Replacement reshape_constant(Rewriter& b, const Node& reshape) {
  if (reshape.operands[0].op() != Op::Constant) return {};
  return b.constant(literal_of(reshape.operands[0]).reinterpreted(reshape.shape()));
}

bool is_known(Value value) {
  if (value.op() == Op::Broadcast) value = value.node->operands[0];
  return value.op() == Op::Constant || value.op() == Op::Iota;
}

std::vector<Literal> evaluate(const Node& node) {
  std::vector<Literal> operands;
  for (Value operand : node.operands) {
    operands.push_back(operand.op() == Op::Constant ? literal_of(operand)
                                                    : evaluate(*operand.node)[0]);
  }
  return interpreter::evaluate(node, operands);
}

Replacement fold_constants(Rewriter& b, const Node& node) {
  if (node.operands.empty() || !std::ranges::all_of(node.operands, is_known)) return {};
  if (node.op == Op::Broadcast || !is_plain_computation(node)) return {};

  // A transpose is a free view, and its reader can then run along the axis that is contiguous.
  if (node.op == Op::Transpose && node.shape().element_count() > kMaxExpandedElements) return {};

  int64_t stored = 0;
  int64_t largest = node.shape().element_count();
  for (Value operand : node.operands) {
    if (operand.op() == Op::Constant) stored += operand.shape().element_count();
    largest = std::max(largest, operand.shape().element_count());
  }
  if (largest > std::clamp(stored, kMaxExpandedElements, kMaxNodeWork)) return {};
  const int64_t work = std::max(largest, static_cast<int64_t>(scalar_operations(node)));
  if (work > kMaxNodeWork || (work > kFreeWork && !b.spend(work, kMaxPassWork))) return {};

  Values results;
  for (Literal& result : evaluate(node)) results.push_back(b.constant(std::move(result)));
  return results;
}

constexpr Rule kFoldingRules[] = {
    {"splat-to-broadcast", Op::Constant, splat_to_broadcast},
    {"reshape-constant", Op::Reshape, reshape_constant},
    {"fold-constants", {}, fold_constants},
};

}  // namespace

Rules folding_rules() {
  return kFoldingRules;
}

}  // namespace tenfold::passes
