// Identities that hold for every value, NaN, infinities, signed zeros and subnormals included.

#include <cmath>

#include "ir/element_type.h"
#include "ir/patterns.h"
#include "passes/arrays.h"
#include "passes/rules.h"

namespace tenfold::passes {
namespace {

// x * 1, x + -0, max(x, -inf) and the like. Adding +0 is not among them: it turns -0 into +0.
Replacement drop_identity(Rewriter& /*b*/, const Node& node) {
  for (int side = 0; side < 2; ++side) {
    if (!splat_number(node.operands[side])) continue;
    if (splat_constant(node.operands[side]) == identity_of(node.op, node.shape().type())) {
      return node.operands[1 - side];
    }
  }
  return {};
}

// x - +0, and a shift by nothing.
Replacement drop_zero_on_right(Rewriter& /*b*/, const Node& node) {
  const std::optional<double> right = splat_number(node.operands[1]);
  return right && *right == 0 && !std::signbit(*right) ? node.operands[0] : Value{};
}

// The reciprocal of a power of two is exact unless it is out of range, and so is the product.
Replacement divide_by_power_of_two(Rewriter& b, const Node& divide) {
  const ElementType type = divide.shape().type();
  const std::optional<double> divisor = splat_number(divide.operands[1]);
  if (!divisor) return {};
  if (*divisor == 1) return divide.operands[0];
  int exponent = 0;
  if (!is_float(type) || std::abs(std::frexp(*divisor, &exponent)) != 0.5) return {};
  const double reciprocal = 1 / *divisor;
  if (std::isinf(reciprocal) || decode_float(type, encode_float(type, reciprocal)) != reciprocal) {
    return {};
  }
  return b.op(Op::Multiply, {divide.operands[0], b.full(divide.shape(), reciprocal)});
}

// Floats are left out where infinity or NaN would tell the difference.
Replacement combine_with_itself(Rewriter& b, const Node& node) {
  if (node.operands.size() != 2 || node.operands[0] != node.operands[1]) return {};
  const bool exact = has_range(node.operands[0].type());
  switch (node.op) {
    case Op::And:
    case Op::Maximum:
    case Op::Minimum:
    case Op::Or: return node.operands[0];
    case Op::Subtract:
    case Op::Xor: return exact ? b.full(node.shape(), 0) : Value{};
    case Op::Compare: {
      const auto direction = node.attributes.choice<Comparison>(Attr::Direction);
      const bool holds =
          direction == Comparison::Eq || direction == Comparison::Le || direction == Comparison::Ge;
      return exact ? b.full(node.shape(), holds ? 1 : 0) : Value{};
    }
    default: return {};
  }
}

// (i + a) + b is i + (a + b) for integers, which wrap.
Replacement merge_integer_offsets(Rewriter& b, const Node& outer) {
  const Node& inner = *outer.operands[0].node;
  if (!is_integer(outer.shape().type()) || inner.op != Op::Add) return {};
  if (!splat_number(outer.operands[1]) || !splat_number(inner.operands[1])) return {};
  return b.op(Op::Add, {inner.operands[0], b.op(Op::Add, {inner.operands[1], outer.operands[1]})});
}

// In a float without a sign, every negation is NaN.
bool has_negatives(ElementType type) {
  return info(type).float_format().has_sign();
}

Replacement cancel_inverse(Rewriter& /*b*/, const Node& outer) {
  const Node& inner = *outer.operands[0].node;
  return inner.op == outer.op && has_negatives(outer.shape().type()) ? inner.operands[0] : Value{};
}

// IEEE 754 defines x - y as x + -y.
Replacement absorb_negation(Rewriter& b, const Node& node) {
  if (!has_negatives(node.shape().type())) return {};
  const Value x = node.operands[0];
  const Value y = node.operands[1];
  if (y.op() == Op::Negate) {
    return b.op(node.op == Op::Add ? Op::Subtract : Op::Add, {x, y.node->operands[0]});
  }
  if (node.op == Op::Add && x.op() == Op::Negate)
    return b.op(Op::Subtract, {y, x.node->operands[0]});
  return {};
}

Replacement decide_select(Rewriter& /*b*/, const Node& select) {
  const Values& x = select.operands;
  if (x[1] == x[2]) return x[1];
  const std::optional<double> condition = splat_number(x[0]);
  if (!condition) return {};
  return *condition != 0 ? x[1] : x[2];
}

Replacement select_on_not(Rewriter& b, const Node& select) {
  const Values& x = select.operands;
  if (x[0].op() != Op::Not) return {};
  return b.select(x[0].node->operands[0], x[2], x[1]);
}

Replacement drop_idle_convert(Rewriter& /*b*/, const Node& convert) {
  return convert.operands[0].shape() == convert.shape() ? convert.operands[0] : Value{};
}

bool is_lossless(Rewriter& b, Value x, ElementType type) {
  if (has_range(x.type()) && has_range(type)) return b.ranges().of(x).within(Range::of_type(type));
  return is_float(x.type()) && is_float(type) &&
         info(type).float_format().contains(info(x.type()).float_format());
}

// Only a first step that changes no value can be skipped.
Replacement merge_converts(Rewriter& b, const Node& outer) {
  const Node& inner = *outer.operands[0].node;
  if (inner.op != Op::Convert || !is_lossless(b, inner.operands[0], inner.shape().type()))
    return {};
  return b.convert(inner.operands[0], outer.shape().type());
}

Replacement merge_bitcasts(Rewriter& b, const Node& outer) {
  const Node& inner = *outer.operands[0].node;
  if (inner.op != Op::BitcastConvert) return drop_idle_convert(b, outer);
  return b.bitcast_convert(inner.operands[0], outer.shape().type());
}

Replacement part_of_complex(Rewriter& /*b*/, const Node& part) {
  const Node& complex = *part.operands[0].node;
  if (complex.op != Op::Complex) return {};
  return complex.operands[part.op == Op::Real ? 0 : 1];
}

constexpr Rule kArithmeticRules[] = {
    {"drop-identity", kCommutative, drop_identity},
    {"subtract-zero", Op::Subtract, drop_zero_on_right},
    {"shift-by-zero", Op::ShiftLeft, drop_zero_on_right},
    {"shift-by-zero", Op::ShiftRightArithmetic, drop_zero_on_right},
    {"shift-by-zero", Op::ShiftRightLogical, drop_zero_on_right},
    {"divide-by-power-of-two", Op::Divide, divide_by_power_of_two},
    {"combine-with-itself", kElementwise, combine_with_itself},
    {"merge-integer-offsets", Op::Add, merge_integer_offsets},
    {"cancel-inverse", Op::Negate, cancel_inverse},
    {"cancel-inverse", Op::Not, cancel_inverse},
    {"absorb-negation", Op::Add, absorb_negation},
    {"absorb-negation", Op::Subtract, absorb_negation},
    {"decide-select", Op::Select, decide_select},
    {"select-on-not", Op::Select, select_on_not},
    {"drop-idle-convert", Op::Convert, drop_idle_convert},
    {"merge-converts", Op::Convert, merge_converts},
    {"merge-bitcasts", Op::BitcastConvert, merge_bitcasts},
    {"part-of-complex", Op::Real, part_of_complex},
    {"part-of-complex", Op::Imag, part_of_complex},
};

}  // namespace

Rules arithmetic_rules() {
  return kArithmeticRules;
}

}  // namespace tenfold::passes
