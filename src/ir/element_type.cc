#include "ir/element_type.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <iterator>
#include <limits>

#include "support/fail.h"

namespace tenfold {
namespace {

using enum FloatEncoding;

// In the order of the enum, array types first.
// clang-format off
constexpr TypeInfo kTypes[] = {
    // type, name, kind, bits, bytes, exponent bits, mantissa bits, bias, encoding
    {ElementType::Pred,          "pred",          TypeKind::Pred,       1,  1,  0,  0},
    {ElementType::S1,            "s1",            TypeKind::Signed,     1,  1,  0,  0},
    {ElementType::S2,            "s2",            TypeKind::Signed,     2,  1,  0,  0},
    {ElementType::S4,            "s4",            TypeKind::Signed,     4,  1,  0,  0},
    {ElementType::S8,            "s8",            TypeKind::Signed,     8,  1,  0,  0},
    {ElementType::S16,           "s16",           TypeKind::Signed,    16,  2,  0,  0},
    {ElementType::S32,           "s32",           TypeKind::Signed,    32,  4,  0,  0},
    {ElementType::S64,           "s64",           TypeKind::Signed,    64,  8,  0,  0},
    {ElementType::U1,            "u1",            TypeKind::Unsigned,   1,  1,  0,  0},
    {ElementType::U2,            "u2",            TypeKind::Unsigned,   2,  1,  0,  0},
    {ElementType::U4,            "u4",            TypeKind::Unsigned,   4,  1,  0,  0},
    {ElementType::U8,            "u8",            TypeKind::Unsigned,   8,  1,  0,  0},
    {ElementType::U16,           "u16",           TypeKind::Unsigned,  16,  2,  0,  0},
    {ElementType::U32,           "u32",           TypeKind::Unsigned,  32,  4,  0,  0},
    {ElementType::U64,           "u64",           TypeKind::Unsigned,  64,  8,  0,  0},
    {ElementType::F4E2M1FN,      "f4e2m1fn",      TypeKind::Float,      4,  1,  2,  1,    1, NumbersOnly},
    {ElementType::F6E2M3FN,      "f6e2m3fn",      TypeKind::Float,      6,  1,  2,  3,    1, NumbersOnly},
    {ElementType::F6E3M2FN,      "f6e3m2fn",      TypeKind::Float,      6,  1,  3,  2,    3, NumbersOnly},
    {ElementType::F8E3M4,        "f8e3m4",        TypeKind::Float,      8,  1,  3,  4,    3, Ieee},
    {ElementType::F8E4M3,        "f8e4m3",        TypeKind::Float,      8,  1,  4,  3,    7, Ieee},
    {ElementType::F8E4M3FN,      "f8e4m3fn",      TypeKind::Float,      8,  1,  4,  3,    7, NoInfinity},
    {ElementType::F8E4M3FNUZ,    "f8e4m3fnuz",    TypeKind::Float,      8,  1,  4,  3,    8, NoNegativeZero},
    {ElementType::F8E4M3B11FNUZ, "f8e4m3b11fnuz", TypeKind::Float,      8,  1,  4,  3,   11, NoNegativeZero},
    {ElementType::F8E5M2,        "f8e5m2",        TypeKind::Float,      8,  1,  5,  2,   15, Ieee},
    {ElementType::F8E5M2FNUZ,    "f8e5m2fnuz",    TypeKind::Float,      8,  1,  5,  2,   16, NoNegativeZero},
    {ElementType::F8E5M3FNU,     "f8e5m3fnu",     TypeKind::Float,      8,  1,  5,  3,   15, Unsigned},
    {ElementType::F8E8M0FNU,     "f8e8m0fnu",     TypeKind::Float,      8,  1,  8,  0,  127, PowersOfTwo},
    {ElementType::F16,           "f16",           TypeKind::Float,     16,  2,  5, 10,   15, Ieee},
    {ElementType::BF16,          "bf16",          TypeKind::Float,     16,  2,  8,  7,  127, Ieee},
    {ElementType::F32,           "f32",           TypeKind::Float,     32,  4,  8, 23,  127, Ieee},
    {ElementType::F64,           "f64",           TypeKind::Float,     64,  8, 11, 52, 1023, Ieee},
    {ElementType::C64,           "c64",           TypeKind::Complex,   64,  8,  0,  0},
    {ElementType::C128,          "c128",          TypeKind::Complex,  128, 16,  0,  0},
    {ElementType::Token,         "token",         TypeKind::Other,      0,  0,  0,  0},
    {ElementType::Tuple,         "tuple",         TypeKind::Other,      0,  0,  0,  0},
};
// clang-format on

constexpr bool rows_follow_the_enum() {
  for (size_t i = 0; i < std::size(kTypes); ++i) {
    if (static_cast<size_t>(kTypes[i].type) != i) return false;
  }
  return kTypes[std::size(kTypes) - 1].type == ElementType::Tuple;
}
static_assert(rows_follow_the_enum());

constexpr int kDoubleMantissaBits = 52;
constexpr int kDoubleExponentBits = 11;
constexpr int kDoubleBias = 1023;
constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

constexpr uint64_t low_bits(int count) {
  return (uint64_t{1} << count) - 1;
}

/// `value / 2^shift` to the nearest integer, ties to even.
uint64_t shift_right_rounding(uint64_t value, int shift) {
  if (shift >= 64) return 0;
  const uint64_t is_odd = (value >> shift) & 1;
  return (value + low_bits(shift - 1) + is_odd) >> shift;
}

uint64_t encode_nan(const FloatFormat& format, uint64_t mantissa) {
  const uint64_t payload = mantissa >> (kDoubleMantissaBits - format.mantissa_bits);
  return format.has_infinity() && payload != 0 ? format.exponent_mask() | payload : format.nan();
}

/// Of the double with the bits `source`, which is not NaN.
uint64_t encode_magnitude(const FloatFormat& format, uint64_t source) {
  const auto source_exponent =
      static_cast<int>((source >> kDoubleMantissaBits) & low_bits(kDoubleExponentBits));
  const int exponent = source_exponent - kDoubleBias + format.bias;
  const int least_normal = format.has_zero() ? 1 : 0;
  if (!format.has_zero() && exponent < 0) return 0;

  const uint64_t leading_one = uint64_t{1} << kDoubleMantissaBits;
  const int subnormal_shift = std::max(0, least_normal - exponent);
  const uint64_t significand =
      shift_right_rounding((source & (leading_one - 1)) | leading_one,
                           kDoubleMantissaBits - format.mantissa_bits + subnormal_shift);
  // The significand's leading one, and any carry from rounding, add to the exponent field.
  const uint64_t exponent_field = std::max(exponent, least_normal) - 1;
  return std::min((exponent_field << format.mantissa_bits) + significand, format.overflow());
}

}  // namespace

const TypeInfo& info(ElementType type) {
  return kTypes[static_cast<size_t>(type)];
}

std::span<const TypeInfo> array_types() {
  return std::span(kTypes).first(static_cast<size_t>(ElementType::Token));
}

std::optional<ElementType> element_type_named(std::string_view name) {
  for (const TypeInfo& row : kTypes) {
    if (row.name == name && row.type != ElementType::Tuple) return row.type;
  }
  return std::nullopt;
}

std::string to_string(ElementType type) {
  return std::string(info(type).name);
}

ElementType real_type(ElementType type) {
  if (type == ElementType::C64) return ElementType::F32;
  if (type == ElementType::C128) return ElementType::F64;
  return type;
}

ElementType complex_type(ElementType type) {
  TENFOLD_ASSERT(type == ElementType::F32 || type == ElementType::F64);
  return type == ElementType::F32 ? ElementType::C64 : ElementType::C128;
}

ElementType unsigned_type(int bytes) {
  if (const std::optional<ElementType> type = unsigned_type_of_bits(8 * bytes)) return *type;
  TENFOLD_UNREACHABLE();
}

std::optional<ElementType> unsigned_type_of_bits(int bits) {
  for (const TypeInfo& row : kTypes) {
    if (row.kind == TypeKind::Unsigned && row.bits == bits) return row.type;
  }
  return std::nullopt;
}

// Integer arithmetic only, so that the thread's rounding and flushing modes do not matter.
uint64_t encode_float(ElementType type, double value) {
  const auto source = std::bit_cast<uint64_t>(value);
  if (type == ElementType::F64) return source;
  TENFOLD_ASSERT(is_float(type));
  const FloatFormat format = info(type).float_format();

  const uint64_t sign = std::signbit(value) ? format.sign_mask() : 0;
  if (std::isnan(value)) return sign | encode_nan(format, source & low_bits(kDoubleMantissaBits));
  const bool is_zero = source << 1 == 0;
  if (is_zero ? !format.has_zero() : std::signbit(value) && !format.has_sign()) return format.nan();
  const uint64_t magnitude = encode_magnitude(format, source);
  return magnitude == 0 && !format.has_negative_zero() ? 0 : sign | magnitude;
}

double decode_float(ElementType type, uint64_t bits) {
  if (type == ElementType::F64) return std::bit_cast<double>(bits);
  TENFOLD_ASSERT(is_float(type));
  const FloatFormat format = info(type).float_format();

  const uint64_t sign = (bits & format.sign_mask()) != 0 ? uint64_t{1} << 63 : 0;
  const uint64_t magnitude = bits & format.magnitude_mask();
  const uint64_t exponent = magnitude >> format.mantissa_bits;
  const uint64_t mantissa = bits & low_bits(format.mantissa_bits);
  const bool is_special = magnitude > format.greatest();
  if (!format.has_infinity() && format.has_nan() && (is_special || bits == format.nan())) {
    // The only NaN of a format has no sign.
    return sign != 0 && format.has_negative_zero() ? -kNan : kNan;
  }
  if (exponent == 0 && format.has_zero()) {
    const int scale = 1 - format.bias - format.mantissa_bits;
    const double subnormal = std::ldexp(static_cast<double>(mantissa), scale);
    return sign != 0 ? -subnormal : subnormal;
  }
  const uint64_t wide_exponent =
      is_special ? low_bits(kDoubleExponentBits) : exponent + kDoubleBias - format.bias;
  return std::bit_cast<double>(sign | (wide_exponent << kDoubleMantissaBits) |
                               (mantissa << (kDoubleMantissaBits - format.mantissa_bits)));
}

}  // namespace tenfold
