// FMA contraction. It is decided here once, so that a value has the same bits wherever it is
// recomputed.

#include "passes/rewriter.h"
#include "passes/rules.h"

namespace tenfold::passes {
namespace {

// Longer chains of views are rare, and following them from every sum could take quadratic time.
constexpr int kMaxWrappers = 8;

bool is_product(Value x) {
  for (int i = 0; i < kMaxWrappers && (has_trait(x.op(), kView) || x.op() == Op::Negate); ++i) {
    x = x.node->operands[0];
  }
  return x.op() == Op::Multiply;
}

// A sum of two products is not contracted, so that a * a - b * b is 0 when a equals b.
Replacement fuse_multiply_add(Rewriter& b, const Node& sum) {
  const ElementType type = sum.shape().type();
  if (type != ElementType::F32 && type != ElementType::F64) return {};
  const int side = sum.operands[0].op() == Op::Multiply ? 0 : 1;
  const Node& product = *sum.operands[side].node;
  const Value addend = sum.operands[1 - side];
  if (product.op != Op::Multiply || is_product(addend) || !b.is_only_user(side)) return {};

  Values operands = {product.operands[0], product.operands[1], addend};
  if (sum.op == Op::Subtract) {
    Value& negated = operands[side == 0 ? 2 : 0];
    negated = b.op(Op::Negate, {negated});
  }
  return b.op(Op::MultiplyAdd, operands);
}

constexpr Rule kMultiplyAddRules[] = {
    {"fuse-multiply-add", Op::Add, fuse_multiply_add},
    {"fuse-multiply-subtract", Op::Subtract, fuse_multiply_add},
};

}  // namespace

Rules multiply_add_rules() {
  return kMultiplyAddRules;
}

}  // namespace tenfold::passes
