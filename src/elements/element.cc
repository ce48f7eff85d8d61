#include "elements/element.h"

#include <algorithm>
#include <array>
#include <vector>

#include "elements/elementwise/families.h"
#include "elements/sub_byte.h"
#include "ir/element_type.h"
#include "ir/elements.h"
#include "math/arithmetic.h"
#include "math/conversion.h"
#include "math/real.h"
#include "support/fail.h"

namespace tenfold::elements {
namespace {

using kernel::Scalar;

FloatFormat format_of(ElementType type) {
  return info(type).float_format();
}

// The form that arithmetic takes: narrow floats become f32.
Element decoded(const Element& x, ElementType type) {
  return is_narrow_float(type) ? Element{math::decode(x.re, format_of(type))} : x;
}

// Converts a decoded value to a type that is not complex.
kernel::Value convert_part(kernel::Value x, ElementType to) {
  if (is_narrow_float(to)) return math::encode(x, format_of(to));
  if (!x.type().is_float() || !is_integer(to))
    return from_low_bits(kernel::convert(x, held_as(to)), to);
  const kernel::Value whole = math::saturate_to_integer(x, held_as(to));
  if (!is_sub_byte(to)) return whole;
  const int limit = 1 << (info(to).bits - (is_signed(to) ? 1 : 0));
  return min(is_signed(to) ? max(whole, -limit) : whole, limit - 1);
}

Element emit_narrow_float_op(Op op, ElementType type, std::span<const Element> operands) {
  const FloatFormat format = format_of(type);
  if (format.has_negative_zero()) {
    if (op == Op::Negate) return {operands[0].re ^ format.sign_mask()};
    if (op == Op::Abs) return {operands[0].re & format.magnitude_mask()};
  }

  std::vector<Element> wide;
  wide.reserve(operands.size());
  for (const Element& operand : operands) wide.push_back(decoded(operand, type));
  const kernel::Value result = emit_float_op(op, wide);
  return {result.type().is_float() ? math::encode(result, format) : result};
}

Element emit_fused_multiply_add(ElementType type, std::span<const Element> operands) {
  const auto operand = [&](int i) { return decoded(operands[i], type).re; };
  const std::array x = {operand(0), operand(1), operand(2)};
  if (!is_narrow_float(type)) return {math::fused_multiply_add(x[0], x[1], x[2])};
  return {math::encode(math::multiply_add_to_odd(x[0], x[1], x[2]), format_of(type))};
}

// Adds or subtracts 1 in the bit pattern, since every format encodes its magnitudes in order.
Element emit_next_after(ElementType type, const Element& start, const Element& target) {
  const kernel::Value x = decoded(start, type).re;
  const kernel::Value y = decoded(target, type).re;
  const kernel::Value bits = math::to_bits(start.re);
  const kernel::Value target_bits = math::to_bits(target.re);
  const uint64_t sign = format_of(type).sign_mask();

  kernel::Value next = select((x < y) ^ (x > 0.0), bits - 1, bits + 1);
  if (!format_of(type).has_negative_zero()) next = select(equal(next, sign), 0, next);
  next = select(equal(x, 0.0), (target_bits & sign) | 1, next);
  next = select(equal(x, y) | math::is_nan(y), target_bits, next);
  return {bitcast(select(math::is_nan(x), bits, next), held_as(type))};
}

Element emit_compare(const Attributes& attributes, ElementType type, const Element& a,
                     const Element& b) {
  const auto direction = attributes.choice<Comparison>(Attr::Direction);
  if (attributes.flag(Attr::TotalOrder) && is_float(type)) {
    const auto key = [&](kernel::Value x) { return math::total_order_key(x, format_of(type)); };
    return {compare(direction, a.map(key), b.map(key))};
  }
  return {compare(direction, decoded(a, type), decoded(b, type))};
}

Element emit_reduce_precision(const Attributes& attributes, ElementType type, const Element& x) {
  // A format without infinities is reduced in f32.
  const ElementType wide = format_of(type).has_infinity() ? type : ElementType::F32;
  const auto width = [&](Attr key, int TypeInfo::* field) {
    const int64_t wanted = attributes.integer(key);
    return wanted < info(type).*field ? static_cast<int>(wanted) : info(wide).*field;
  };
  const FloatFormat reduced =
      FloatFormat::ieee(width(Attr::ExponentBits, &TypeInfo::exponent_bits),
                        width(Attr::MantissaBits, &TypeInfo::mantissa_bits));
  const kernel::Value bits = math::to_bits(convert(x, type, wide).re);
  return convert({bitcast(math::reduce_precision(bits, format_of(wide), reduced), held_as(wide))},
                 wide, type);
}

// Between types of one width. A c64 counts as a 64-bit type, with its real part in the low half.
Element emit_bitcast(const Element& x, ElementType from, ElementType to) {
  if (from == to) return x;
  kernel::Value bits = x.re;
  if (from == ElementType::Pred) bits = kernel::convert(bits, Scalar::U8);
  if (x.is_complex()) {
    const Element words =
        x.map([](kernel::Value part) { return kernel::convert(math::to_bits(part), Scalar::U64); });
    bits = words.re | (words.im << 32);
  }
  if (to == ElementType::Pred) return {kernel::convert(bits, Scalar::Bool)};
  if (!is_complex(to)) return {from_low_bits(bitcast(bits, held_as(to)), to)};
  const Element words = {math::to_bits(bits), math::to_bits(bits) >> 32};
  return words.map(
      [](kernel::Value word) { return math::from_bits(kernel::convert(word, Scalar::U32)); });
}

Element emit_binary(Op op, ElementType type, const Element& a, const Element& b) {
  return emit_elementwise(op, type, std::array{a, b});
}

}  // namespace

Scalar held_as(ElementType type) {
  const TypeInfo& part = info(real_type(type));
  if (part.kind == TypeKind::Pred) return Scalar::Bool;
  if (part.kind == TypeKind::Float && part.bits >= 32)
    return part.bits == 32 ? Scalar::F32 : Scalar::F64;
  const bool is_signed = part.kind == TypeKind::Signed;
  switch (part.bytes) {
    case 1: return is_signed ? Scalar::S8 : Scalar::U8;
    case 2: return is_signed ? Scalar::S16 : Scalar::U16;
    case 4: return is_signed ? Scalar::S32 : Scalar::U32;
    case 8: return is_signed ? Scalar::S64 : Scalar::U64;
    default: TENFOLD_UNREACHABLE();
  }
}

Element constant_element(kernel::Builder& builder, const Literal& array, int64_t position) {
  const ElementType type = array.shape().type();
  const auto part = [&](int which) {
    const uint64_t bits = element_bits(array, position, which);
    return from_low_bits(builder.constant_bits(held_as(type), bits), type);
  };
  return {part(0), is_complex(type) ? part(1) : kernel::Value()};
}

Element select(kernel::Value condition, const Element& if_true, const Element& if_false) {
  const kernel::Value re = kernel::select(condition, if_true.re, if_false.re);
  if (!if_true.is_complex()) return {re};
  return {re, kernel::select(condition, if_true.im, if_false.im)};
}

Element convert(const Element& x, ElementType from, ElementType to) {
  if (from == to) return x;
  const Element number = decoded(x, from);
  const kernel::Value re = convert_part(number.re, real_type(to));
  if (is_complex(to)) {
    return {re, x.is_complex() ? convert_part(x.im, real_type(to)) : math::constant_like(re, 0)};
  }
  return {re};
}

Element emit_elementwise(const Node& node, std::span<const Element> operands) {
  // A select's first operand is its condition.
  const ElementType type = node.operands.back().type();
  switch (node.op) {
    case Op::BitcastConvert: return emit_bitcast(operands[0], type, node.shape().type());
    case Op::Compare: return emit_compare(node.attributes, type, operands[0], operands[1]);
    case Op::Convert: return convert(operands[0], type, node.shape().type());
    case Op::MultiplyAdd: return emit_fused_multiply_add(type, operands);
    case Op::ReducePrecision: return emit_reduce_precision(node.attributes, type, operands[0]);
    default: return emit_elementwise(node.op, type, operands);
  }
}

Element emit_elementwise(Op op, ElementType type, std::span<const Element> operands) {
  if (op == Op::Select) return select(operands[0].re, operands[1], operands[2]);
  if (op == Op::Complex) return {operands[0].re, operands[1].re};
  if (op == Op::NextAfter) return emit_next_after(type, operands[0], operands[1]);
  if (op == Op::Clamp) {
    const Element raised = emit_binary(Op::Maximum, type, operands[1], operands[0]);
    return emit_binary(Op::Minimum, type, raised, operands[2]);
  }
  if (type == ElementType::Pred) return {emit_pred_op(op, operands)};
  if (is_integer(type)) {
    return {is_sub_byte(type) ? emit_sub_byte_integer_op(op, type, operands)
                              : emit_integer_op(op, operands)};
  }
  if (is_complex(type)) return emit_complex_op(op, operands);
  if (is_narrow_float(type)) return emit_narrow_float_op(op, type, operands);
  return {emit_float_op(op, operands)};
}

Element multiply_accumulate(ElementType type, const Element& a, const Element& b,
                            const Element& c) {
  if (is_float(type)) return emit_elementwise(Op::MultiplyAdd, type, std::array{a, b, c});
  if (is_complex(type)) {
    return {multiply_add(-a.im, b.im, multiply_add(a.re, b.re, c.re)),
            multiply_add(a.im, b.re, multiply_add(a.re, b.im, c.im))};
  }
  return emit_binary(Op::Add, type, emit_binary(Op::Multiply, type, a, b), c);
}

}  // namespace tenfold::elements
