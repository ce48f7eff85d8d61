// Reading the bytes of an array as another type, by shifts on little-endian words.

#include "ir/element_type.h"
#include "passes/arrays.h"
#include "passes/rules.h"
#include "support/numbers.h"

namespace tenfold::passes {
namespace {

ElementType word_type(ElementType type) {
  return unsigned_type_of_bits(bit_width(type)).value_or(type);
}

// Between types of one width. A pred is a byte that holds 0 or 1.
Value cast_bits(Rewriter& b, Value x, ElementType type) {
  if (x.type() == type) return x;
  if (x.type() == ElementType::Pred) return cast_bits(b, b.convert(x, ElementType::U8), type);
  return b.bitcast_convert(x, type);
}

// The narrow words run along a new last axis.
Value split_words(Rewriter& b, Value words, ElementType narrow) {
  const int64_t rank = words.rank();
  const Dims dims = joined(words.dims(), {bit_width(words.type()) / bit_width(narrow)});
  const Value part = b.iota({words.type(), dims}, rank);
  const Value shift = with_integer(b, Op::Multiply, part, info(narrow).bits);
  const Value repeated = b.broadcast(words, dims, sequence(rank));
  return b.convert(b.op(Op::ShiftRightLogical, {repeated, shift}), narrow);
}

Value join_words(Rewriter& b, Value words, const Shape& wide) {
  const int64_t parts = bit_width(wide.type()) / bit_width(words.type());
  const Value grouped = b.reshape(words, joined(wide.dims(), {parts}));
  const auto part = [&](int64_t i) {
    return b.convert(take(b, grouped, wide.rank(), i), wide.type());
  };
  Value result = part(0);
  for (int64_t i = 1; i < parts; ++i) {
    const Value shifted = with_integer(b, Op::ShiftLeft, part(i), i * info(words.type()).bits);
    result = b.op(Op::Or, {result, shifted});
  }
  return result;
}

Value reinterpret(Rewriter& b, Value x, const Shape& shape) {
  if (x.type() == shape.type()) return b.reshape(x, shape.dims());
  if (is_complex(x.type())) {
    return reinterpret(b, stack(b, {b.op(Op::Real, {x}), b.op(Op::Imag, {x})}, x.rank()), shape);
  }
  if (is_complex(shape.type())) {
    const Value parts = reinterpret(b, x, {real_type(shape.type()), joined(shape.dims(), {2})});
    return b.op(Op::Complex, {take(b, parts, shape.rank(), 0), take(b, parts, shape.rank(), 1)});
  }
  const int from = bit_width(x.type());
  const int to = bit_width(shape.type());
  if (from != to) {
    const Value words = cast_bits(b, x, word_type(x.type()));
    x = from > to ? split_words(b, words, word_type(shape.type()))
                  : join_words(b, words, shape.with_type(word_type(shape.type())));
  }
  return cast_bits(b, b.reshape(x, shape.dims()), shape.type());
}

Replacement expand_bitcast(Rewriter& b, const Node& node) {
  return reinterpret(b, node.operands[0], node.shape());
}

Replacement expand_bitcast_convert(Rewriter& b, const Node& node) {
  const ElementType from = node.operands[0].type();
  const ElementType to = node.shape().type();
  const bool is_plain = from != ElementType::Pred && !is_complex(from) && !is_complex(to);
  if (is_plain && bit_width(from) == bit_width(to)) return {};
  return expand_bitcast(b, node);
}

constexpr Rule kBitcastRules[] = {
    {"expand-bitcast", Op::Bitcast, expand_bitcast},
    {"expand-bitcast-convert", Op::BitcastConvert, expand_bitcast_convert},
};

}  // namespace

Rules bitcast_rules() {
  return kBitcastRules;
}

}  // namespace tenfold::passes
