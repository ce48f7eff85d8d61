// The types in which products and sums are computed.

#include "passes/expand/promotion.h"

#include "ir/element_type.h"
#include "ir/patterns.h"
#include "passes/arrays.h"
#include "passes/rules.h"

namespace tenfold::passes {
namespace {

Replacement promote_dot(Rewriter& b, const Node& dot) {
  const ElementType type = product_type(dot);
  const Value lhs = dot.operands[0];
  const Value rhs = dot.operands[1];
  if (lhs.type() == type && rhs.type() == type && dot.shape().type() == type) return {};
  const Value wide = b.add(Op::Dot, {b.convert(lhs, type), b.convert(rhs, type)}, dot.attributes,
                           {}, {Shape::scalar(type)})[0];
  return b.convert(wide, dot.shape().type());
}

// An f16 total stops growing at 2048 and a bf16 total at 256, so the terms are combined in f32.
Replacement promote_accumulation(Rewriter& b, const Node& node) {
  if (!is_narrow_float(node.shape().type())) return {};
  const std::optional<Op> combiner = commutative_combiner(*node.regions[0]);
  if (!combiner || (*combiner != Op::Add && *combiner != Op::Multiply)) return {};
  Values operands = node.operands;
  for (Value& operand : operands) operand = b.convert(operand, ElementType::F32);
  const Value wide =
      b.add(node.op, operands, node.attributes, {binary_region(*combiner, ElementType::F32)})[0];
  return b.convert(wide, node.shape().type());
}

constexpr Rule kPromotionRules[] = {
    {"promote-dot", Op::Dot, promote_dot},
    {"promote-reduce", Op::Reduce, promote_accumulation},
    {"promote-scan", Op::Scan, promote_accumulation},
};

}  // namespace

ElementType product_type(const Node& node) {
  ElementType type = accumulator_type(node.shape().type());
  if (type == ElementType::Pred) return ElementType::S64;
  if (is_integer(type)) return is_sub_byte(type) ? ElementType::S32 : type;
  for (Value operand : node.operands) {
    if (real_type(operand.type()) != ElementType::F64) continue;
    type = is_complex(type) ? ElementType::C128 : ElementType::F64;
  }
  return type;
}

Rules promotion_rules() {
  return kPromotionRules;
}

}  // namespace tenfold::passes
