// Arithmetic on floats.

#include <cmath>
#include <optional>

#include "interpreter/scalar_ops.h"
#include "interpreter/special_functions.h"
#include "support/fail.h"

namespace tenfold::interpreter {
namespace {

double multiply_add(const TypeInfo& type, double x, double y, double z) {
  const double sum = std::fma(x, y, z);
  if (type.type == ElementType::F64 || !std::isfinite(sum)) return sum;
  // The product of narrower floats is exact, so Knuth's two-sum finds what the sum lost.
  const double product = x * y;
  const double z_part = sum - product;
  return round_to_odd(sum, (product - (sum - z_part)) + (z - z_part));
}

/// The ops whose results IEEE 754 fixes. They run in double, which has more than twice the digits
/// of any narrower type, so rounding again to that type is harmless.
std::optional<double> correctly_rounded(Op op, double x, double y) {
  switch (op) {
    case Op::Add: return x + y;
    case Op::Ceil: return std::ceil(x);
    case Op::Divide: return x / y;
    case Op::Floor: return std::floor(x);
    case Op::Multiply: return x * y;
    case Op::Remainder: return std::fmod(x, y);
    case Op::RoundNearestAfz: return std::round(x);
    case Op::RoundNearestEven: return std::nearbyint(x);
    case Op::Sign: return x == 0 || std::isnan(x) ? x : std::copysign(1.0, x);
    case Op::Sqrt: return std::sqrt(x);
    case Op::Subtract: return x - y;
    default: return std::nullopt;
  }
}

Real transcendental(Op op, Real x, Real y) {
  switch (op) {
    case Op::Acos: return std::acos(x);
    case Op::Acosh: return std::acosh(x);
    case Op::Asin: return std::asin(x);
    case Op::Asinh: return std::asinh(x);
    case Op::Atan: return std::atan(x);
    case Op::Atan2: return std::atan2(x, y);
    case Op::Atanh: return std::atanh(x);
    case Op::BesselI1e: return bessel_i1e(x);
    case Op::Cbrt: return std::cbrt(x);
    case Op::Cos: return std::cos(x);
    case Op::Cosh: return std::cosh(x);
    case Op::Digamma: return digamma(x);
    case Op::Erf: return std::erf(x);
    case Op::ErfInv: return erf_inv(x);
    case Op::Erfc: return std::erfc(x);
    case Op::Exp: return std::exp(x);
    case Op::Exp2: return std::exp2(x);
    case Op::Expm1: return std::expm1(x);
    case Op::Lgamma: return std::lgamma(x);
    case Op::Log: return std::log(x);
    case Op::Log1p: return std::log1p(x);
    case Op::Log2: return std::log2(x);
    case Op::Logistic: return 1 / (1 + std::exp(-x));
    case Op::Polygamma: return polygamma(x, y);
    case Op::Power: return std::pow(x, y);
    case Op::Rsqrt: return 1 / std::sqrt(x);
    case Op::Sin: return std::sin(x);
    case Op::Sinh: return std::sinh(x);
    case Op::Tan: return std::tan(x);
    case Op::Tanh: return std::tanh(x);
    case Op::Zeta: return zeta(x, y);
    default: TENFOLD_UNREACHABLE();
  }
}

/// Every format numbers its magnitudes in order, and the step never passes the target.
Element next_after(const TypeInfo& type, Element start, Element target) {
  const double x = decode_float(type.type, start.bits);
  const double y = decode_float(type.type, target.bits);
  if (std::isnan(x)) return start;
  if (std::isnan(y) || x == y) return target;
  if (x == 0) return {(target.bits & type.float_format().sign_mask()) | 1};
  if ((x < y) == (x > 0)) return {start.bits + 1};
  // A format without -0 has its NaN in that place.
  return {std::isnan(decode_float(type.type, start.bits - 1)) ? 0 : start.bits - 1};
}

/// Clears the `count` lowest bits, rounding to nearest with ties to even.
uint64_t round_off(uint64_t bits, int64_t count) {
  const uint64_t unit = uint64_t{1} << count;
  const uint64_t rest = bits % unit;
  const bool round_up = rest > unit / 2 || (rest == unit / 2 && (bits & unit) != 0);
  return bits - rest + (round_up ? unit : 0);
}

Element float_op_in_f32(Op op, const TypeInfo& type, ScalarOperands operands) {
  const TypeInfo& wide = info(ElementType::F32);
  for (Element& operand : operands) operand = convert(type, wide, operand);
  const Element result = float_op(op, wide, operands);
  return op == Op::IsFinite ? result : convert(wide, type, result);
}

}  // namespace

Element float_op(Op op, const TypeInfo& type, const ScalarOperands& operands) {
  // Flipping the sign bit of such a format does not always negate.
  if (!type.float_format().has_negative_zero() && op != Op::NextAfter) {
    return float_op_in_f32(op, type, operands);
  }
  const auto operand = [&](int i) { return decode_float(type.type, operands[i].bits); };
  switch (op) {
    case Op::Abs: return {operands[0].bits & ~sign_bit(type)};
    case Op::IsFinite: return from_bool(std::isfinite(operand(0)));
    case Op::MultiplyAdd:
      return {encode_float(type.type, multiply_add(type, operand(0), operand(1), operand(2)))};
    case Op::Negate: return {operands[0].bits ^ sign_bit(type)};
    case Op::NextAfter: return next_after(type, operands[0], operands[1]);
    default: break;
  }
  const double x = operand(0);
  const double y = operand(1);
  if (const auto result = correctly_rounded(op, x, y)) return {encode_float(type.type, *result)};
  return from_real(type, transcendental(op, x, y));
}

Element reduce_precision(const TypeInfo& type, Element element, int64_t exponent_bits,
                         int64_t mantissa_bits) {
  if (!type.float_format().has_infinity()) {
    const TypeInfo& wide = info(ElementType::F32);
    const Element reduced =
        reduce_precision(wide, convert(type, wide, element),
                         exponent_bits < type.exponent_bits ? exponent_bits : wide.exponent_bits,
                         mantissa_bits < type.mantissa_bits ? mantissa_bits : wide.mantissa_bits);
    return convert(wide, type, reduced);
  }
  if (std::isnan(decode_float(type.type, element.bits))) return element;
  const uint64_t sign = element.bits & sign_bit(type);
  uint64_t magnitude = element.bits ^ sign;
  if (mantissa_bits < type.mantissa_bits) {
    magnitude = round_off(magnitude, type.mantissa_bits - mantissa_bits);
  }
  if (exponent_bits < type.exponent_bits) {
    // The narrower format has no subnormal numbers.
    const auto bias = [](int64_t bits) { return (int64_t{1} << (bits - 1)) - 1; };
    const auto biased_exponent = static_cast<int64_t>(magnitude >> type.mantissa_bits);
    const int64_t exponent = biased_exponent - bias(type.exponent_bits);
    if (exponent > bias(exponent_bits)) magnitude = encode_float(type.type, HUGE_VAL);
    if (exponent <= -bias(exponent_bits)) magnitude = 0;
  }
  return {sign | magnitude};
}

}  // namespace tenfold::interpreter
