#include "math/conversion.h"

#include <limits>

#include "math/arithmetic.h"
#include "math/real.h"

namespace tenfold::math {
namespace {

constexpr FloatFormat kHalf = FloatFormat::ieee(5, 10);
constexpr FloatFormat kSingle = FloatFormat::ieee(8, 23);
constexpr FloatFormat kDouble = FloatFormat::ieee(11, 52);
constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

bool is_native_half(Value x, FloatFormat format) {
  return format == kHalf && x.builder().features().half_conversion;
}

// Adds what makes dropping the low `count` bits round to nearest even.
Value add_rounding_bias(Value bits, int count) {
  return bits + ((bits >> count) & 1) + ((uint64_t{1} << (count - 1)) - 1);
}

// The bits of 2^exponent.
uint64_t power_bits(FloatFormat format, int exponent) {
  return static_cast<uint64_t>(format.bias + exponent) << format.mantissa_bits;
}

// A float that rounds to any narrow format as the integer itself would.
Value integer_as_float(Value x) {
  if (x.type().bits() <= 16) return convert(x, Scalar::F32);
  if (x.type().bits() == 32) return convert(x, Scalar::F64);
  // Where f64 would round, the low 12 bits collapse into one that tells whether any was set.
  const Value sticky = select(equal(x & 0xFFF, 0), x, (x & ~int64_t{0xFFF}) | 0x800);
  const Value nearest = convert(x, Scalar::F64);
  return select(abs(nearest) < 0x1p53, nearest, convert(sticky, Scalar::F64));
}

// The number that the bits of `format.overflow()` would be, were they not special.
double overflow_value(FloatFormat format) {
  const uint64_t unit = uint64_t{1} << format.mantissa_bits;
  const int exponent = static_cast<int>(format.overflow() / unit) - format.bias;
  return static_cast<double>(unit + format.overflow() % unit) *
         two_to(exponent - format.mantissa_bits);
}

// In f64, where the least power is no subnormal number. Ties go up: the one digit is always odd.
Value encode_power_of_two(Value x, FloatFormat format) {
  const Value wide = convert(x, Scalar::F64);
  const Value clamped = min(max(wide, two_to(-format.bias)), overflow_value(format));
  const Value rebiased = to_bits(clamped) - power_bits(kDouble, -format.bias);
  const Value half = constant_like(rebiased, two_to(kDouble.mantissa_bits - 1));
  return select(wide > 0.0, (rebiased + half) >> kDouble.mantissa_bits, format.nan());
}

Value decode_power_of_two(Value bits, FloatFormat format) {
  const Value exponent = convert(bits, Scalar::U32);
  const Value normal =
      from_bits((exponent << kSingle.mantissa_bits) + power_bits(kSingle, -format.bias));
  return select(equal(exponent, format.nan()), kNan,
                select(equal(exponent, 0), two_to(-format.bias), normal));
}

// The result is as wide as `x`.
Value encode_float(Value x, FloatFormat format) {
  const FloatFormat wide = is_f32(x) ? kSingle : kDouble;
  const int dropped = wide.mantissa_bits - format.mantissa_bits;
  const uint64_t quiet = uint64_t{1} << (format.mantissa_bits - 1);
  if (format.exponent_bits == wide.exponent_bits) {
    const Value bits = to_bits(x);
    return select(is_nan(x), bits | (quiet << dropped), add_rounding_bias(bits, dropped)) >>
           dropped;
  }

  const Value a = min(overflow_value(format), abs(x));
  const Value normal =
      add_rounding_bias(to_bits(a) - power_bits(wide, -format.bias), dropped) >> dropped;
  // Adding a float whose last place is the least subnormal rounds to a multiple of that.
  const Value shifter = constant_like(x, two_to(1 - format.bias + dropped));
  const Value subnormal = to_bits(a + shifter) - to_bits(shifter);
  const uint64_t payload_mask = format.has_infinity() ? quiet - 1 : 0;
  const Value nan = ((to_bits(x) >> dropped) & payload_mask) | format.nan();

  const Value magnitude =
      select(a < two_to(1 - format.bias), subnormal, select(is_nan(x), nan, normal));
  if (!format.has_sign()) return select(x < 0.0, format.nan(), magnitude);
  const Value bits =
      magnitude | ((to_bits(x) >> (wide.bits() - format.bits())) & format.sign_mask());
  return format.has_negative_zero() ? bits : select(equal(magnitude, 0), 0, bits);
}

}  // namespace

Value decode(Value bits, FloatFormat format) {
  if (is_native_half(bits, format)) return native_half_to_float(bits);
  if (!format.has_zero()) return decode_power_of_two(bits, format);
  const Value wide = convert(bits, Scalar::U32);
  const Value at_top = wide << (32 - format.bits());
  if (format.exponent_bits == kSingle.exponent_bits) return from_bits(at_top);

  const Value magnitude = bitcast(wide & format.magnitude_mask(), Scalar::S32);
  const Value aligned = magnitude << (kSingle.mantissa_bits - format.mantissa_bits);
  const Value normal = from_bits(aligned + power_bits(kSingle, -format.bias));
  const Value special =
      from_bits(aligned | (format.has_infinity() ? kSingle.exponent_mask() : kSingle.nan()));
  const Value subnormal =
      convert(magnitude, Scalar::F32) * two_to(1 - format.bias - format.mantissa_bits);
  const Value value = select(magnitude < (1 << format.mantissa_bits), subnormal,
                             select(magnitude <= format.greatest(), normal, special));
  if (!format.has_sign()) return value;
  const Value number = flip_sign(value, from_bits(at_top));
  return format.has_negative_zero() ? number : select(equal(wide, format.nan()), kNan, number);
}

Value encode(Value x, FloatFormat format) {
  if (!x.type().is_float()) x = integer_as_float(x);
  if (is_f32(x) && is_native_half(x, format)) return native_float_to_half(x);
  const Value bits = format.has_zero() ? encode_float(x, format) : encode_power_of_two(x, format);
  return convert(bits, format.bits() > 8 ? Scalar::U16 : Scalar::U8);
}

Value total_order_key(Value bits, FloatFormat format) {
  const int width = bits.type().bits();
  const uint64_t top_bit = uint64_t{1} << (width - 1);
  const Value at_top = bitcast(bits, bits.type().as_signed().scalar) << (width - format.bits());
  if (!format.has_sign()) return at_top ^ top_bit;
  const Value key = at_top ^ ((at_top >> (width - 1)) & (top_bit - 1));
  if (format.has_negative_zero()) return key;
  // The NaN leaves the place of -0, and the numbers above move down to make room at the end.
  return select(equal(key, -1), top_bit - 1, select(key < 0, key, key - 1));
}

Value saturate_to_integer(Value x, Scalar to) {
  const kernel::Type type = to;
  const int value_bits = type.is_signed() ? type.bits() - 1 : type.bits();
  const uint64_t greatest = ~uint64_t{0} >> (64 - value_bits);
  const double limit = two_to(value_bits);

  const Value raised = type.is_signed() ? max(select(is_nan(x), 0.0, x), -limit) : max(x, 0.0);
  if (value_bits <= mantissa_bits(x)) return convert(min(raised, limit - 1), to);
  return select(raised >= limit, greatest, convert(raised, to));
}

Value reduce_precision(Value bits, FloatFormat format, FloatFormat reduced) {
  const Value original = bits & (format.sign_mask() - 1);
  Value magnitude = original;
  if (const int dropped = format.mantissa_bits - reduced.mantissa_bits; dropped > 0) {
    magnitude = add_rounding_bias(magnitude, dropped) & -(int64_t{1} << dropped);
  }
  if (reduced.exponent_bits < format.exponent_bits) {
    const Value overflows = magnitude >= power_bits(format, reduced.bias + 1);
    const Value underflows = magnitude < power_bits(format, 1 - reduced.bias);
    magnitude = select(overflows, format.exponent_mask(), select(underflows, 0, magnitude));
  }
  return select(original > format.exponent_mask(), bits, magnitude | (bits & format.sign_mask()));
}

}  // namespace tenfold::math
