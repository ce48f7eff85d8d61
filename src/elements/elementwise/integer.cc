// Ops on pred and integers. None traps: where C leaves a result undefined, it is the one XLA gives.
#include <algorithm>
#include <bit>
#include <optional>

#include "elements/elementwise/families.h"
#include "elements/sub_byte.h"
#include "ir/element_type.h"
#include "math/arithmetic.h"
#include "support/fail.h"

namespace tenfold::elements {
namespace {

using kernel::Value;
using math::constant_like;

Value as_signed(Value x) {
  return bitcast(x, x.type().as_signed().scalar);
}

Value as_unsigned(Value x) {
  return bitcast(x, x.type().as_unsigned().scalar);
}

// Each guard depends on the divisor alone, so all of them fold away when that is a constant.
Value is_minus_one(Value y) {
  if (y.type().is_signed()) return equal(y, -1);
  return y.builder().constant(y.type().with(kernel::Scalar::Bool), 0);
}

Value safe_divisor(Value y) {
  return select(equal(y, 0) | is_minus_one(y), 1, y);
}

struct Division {
  Value quotient;
  Value remainder;
};

// Of u64. The reciprocal is made smaller by more than all roundings can add, so no estimate is too
// large. The first leaves a quotient below 2^16, and the second one of 0 or 1.
Division divide_by_reciprocal(Value x, Value y) {
  const Value reciprocal = (1 - 0x1p-50) / math::widen(y);
  Division result = {constant_like(x, 0), x};
  for (int step = 0; step < 2; ++step) {
    const Value part = convert(math::widen(result.remainder) * reciprocal, kernel::Scalar::U64);
    result = {result.quotient + part, result.remainder - part * y};
  }
  const Value is_short = result.remainder >= y;
  return {select(is_short, result.quotient + 1, result.quotient),
          select(is_short, result.remainder - y, result.remainder)};
}

// Vector units divide only floats. By a constant, the back end shifts or multiplies instead.
bool divides_faster_in_floats(Value x, Value y) {
  if (std::max(x.lanes(), y.lanes()) < 4) return false;
  const std::optional<int64_t> constant = y.integer_constant();
  if (x.type().bits() < 64) return !constant;
  // Narrower units cannot convert or multiply 64-bit lanes, and none has their high products.
  const bool is_shift = constant && std::has_single_bit(static_cast<uint64_t>(*constant));
  return x.builder().target().vector_bytes >= 64 && !is_shift;
}

// By a safe divisor.
Division truncated_division(Value x, Value y) {
  if (!divides_faster_in_floats(x, y)) return {x / y, x % y};
  if (x.type().bits() < 64) {
    // With bits to spare, a quotient cannot round up to the next whole number.
    const kernel::Scalar real = x.type().bits() < 32 ? kernel::Scalar::F32 : kernel::Scalar::F64;
    const Value quotient = convert(convert(x, real) / convert(y, real), x.type().scalar);
    return {quotient, x - quotient * y};
  }
  if (x.type().is_unsigned()) return divide_by_reciprocal(x, y);
  const Division whole = divide_by_reciprocal(as_unsigned(abs(x)), as_unsigned(abs(y)));
  const auto with_sign_of = [](Value sign, Value magnitude) {
    return select(sign < 0, -as_signed(magnitude), as_signed(magnitude));
  };
  return {with_sign_of(x ^ y, whole.quotient), with_sign_of(x, whole.remainder)};
}

Value divide(Value x, Value y) {
  const Value quotient = truncated_division(x, safe_divisor(y)).quotient;
  return select(equal(y, 0), -1, select(is_minus_one(y), -x, quotient));
}

Value remainder(Value x, Value y) {
  return select(equal(y, 0), x, truncated_division(x, safe_divisor(y)).remainder);
}

Value shift_logical(Op op, Value x, Value count) {
  const int width = x.type().bits();
  const Value bits = as_unsigned(x);
  const Value places = as_unsigned(count) & (width - 1);
  const Value shifted = op == Op::ShiftLeft ? bits << places : bits >> places;
  return bitcast(select(as_unsigned(count) < width, shifted, 0), x.type().scalar);
}

Value shift_arithmetic(Value x, Value count) {
  const Value places = as_signed(min(as_unsigned(count), x.type().bits() - 1));
  return bitcast(as_signed(x) >> places, x.type().scalar);
}

Value power_by_constant(Value base, uint64_t exponent) {
  Value result = constant_like(base, 1);
  for (; exponent != 0; exponent >>= 1) {
    if ((exponent & 1) != 0) result = result * base;
    base = base * base;
  }
  return result;
}

Value power_by_loop(Value base, Value exponent) {
  kernel::Builder& builder = base.builder();
  const kernel::Variable result(constant_like(base, 1));
  const kernel::Variable square(base);
  const kernel::Variable bits(as_unsigned(exponent));
  builder.loop([&] {
    const Value rest = bits.get();
    const Value factor = square.get();
    builder.break_if(~any(not_equal(rest, 0)));
    result.set(result.get() * select(equal(rest & 1, 0), 1, factor));
    square.set(factor * factor);
    bits.set(rest >> 1);
  });
  return result.get();
}

Value power(Value base, Value exponent) {
  if (base.type().is_signed()) {
    // A negative power truncates to 0 unless the base is 1 or -1, where only its parity matters.
    const Value is_negative = exponent < 0;
    const Value whole =
        power(as_unsigned(base), as_unsigned(select(is_negative, exponent & 1, exponent)));
    return select(is_negative & not_equal(abs(base), 1), 0, as_signed(whole));
  }
  if (const auto constant = exponent.integer_constant()) return power_by_constant(base, *constant);
  const auto body = [](const kernel::Values& in) {
    return kernel::Values{power_by_loop(in[0], in[1])};
  };
  return base.builder()
      .call("integer_power", math::with_equal_lanes({base, exponent}), body)
      .front();
}

}  // namespace

kernel::Value emit_pred_op(Op op, std::span<const Element> operands) {
  const Value x = operands.front().re;
  const Value y = operands.back().re;
  switch (op) {
    case Op::Not: return ~x;
    case Op::Xor: return x ^ y;
    case Op::Add:
    case Op::Maximum:
    case Op::Or: return x | y;
    case Op::And:
    case Op::Minimum:
    case Op::Multiply: return x & y;
    default: TENFOLD_UNREACHABLE();
  }
}

kernel::Value emit_integer_op(Op op, std::span<const Element> operands) {
  const Value x = operands.front().re;
  const Value y = operands.back().re;
  const bool is_signed = x.type().is_signed();
  switch (op) {
    case Op::Abs: return is_signed ? abs(x) : x;
    case Op::CountLeadingZeros: return count_leading_zeros(x);
    case Op::Negate: return -x;
    case Op::Not: return ~x;
    case Op::PopulationCount: return population_count(x);
    case Op::Sign: return min(is_signed ? max(x, -1) : x, 1);
    case Op::Add: return x + y;
    case Op::And: return x & y;
    case Op::Divide: return divide(x, y);
    case Op::Maximum: return max(x, y);
    case Op::Minimum: return min(x, y);
    case Op::Multiply: return x * y;
    case Op::MultiplyHigh: return multiply_high(x, y);
    case Op::Or: return x | y;
    case Op::Power: return power(x, y);
    case Op::Remainder: return remainder(x, y);
    case Op::ShiftLeft:
    case Op::ShiftRightLogical: return shift_logical(op, x, y);
    case Op::ShiftRightArithmetic: return shift_arithmetic(x, y);
    case Op::Subtract: return x - y;
    case Op::Xor: return x ^ y;
    default: TENFOLD_UNREACHABLE();
  }
}

// Most ops give the low bits of what they give for a whole byte.
kernel::Value emit_sub_byte_integer_op(Op op, ElementType type, std::span<const Element> operands) {
  const Value x = operands.front().re;
  const Value y = operands.back().re;
  const int unused = 8 - info(type).bits;
  const auto in_a_byte = [&] {
    switch (op) {
      case Op::CountLeadingZeros: return count_leading_zeros(to_low_bits(x, type)) - unused;
      case Op::MultiplyHigh: return (x * y) >> info(type).bits;
      case Op::PopulationCount: return population_count(to_low_bits(x, type));
      case Op::ShiftRightArithmetic: return shift_arithmetic(x << unused, y) >> unused;
      case Op::ShiftRightLogical: return shift_logical(op, to_low_bits(x, type), y);
      default: return emit_integer_op(op, operands);
    }
  };
  return from_low_bits(in_a_byte(), type);
}

}  // namespace tenfold::elements
