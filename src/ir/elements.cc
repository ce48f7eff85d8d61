#include "ir/elements.h"

#include <algorithm>
#include <bit>
#include <charconv>
#include <cmath>
#include <cstring>
#include <limits>

#include "ir/element_type.h"
#include "support/fail.h"

namespace tenfold {
namespace {

static_assert(std::endian::native == std::endian::little);

uint64_t all_ones(int bits) {
  return bits == 0 ? 0 : ~uint64_t{0} >> (64 - bits);
}

int64_t sign_extended(uint64_t value, int bits) {
  return static_cast<int64_t>(value << (64 - bits)) >> (64 - bits);
}

uint64_t saturating_integer_bits(ElementType type, double value) {
  if (std::isnan(value)) return 0;
  const int magnitude_bits = info(type).bits - (is_signed(type) ? 1 : 0);
  const double limit = std::ldexp(1.0, magnitude_bits);
  if (value >= limit) return all_ones(magnitude_bits);
  if (is_unsigned(type)) return static_cast<uint64_t>(std::max(value, 0.0));
  return static_cast<int64_t>(std::max(value, -limit));
}

template <typename Float, typename... Format>
std::string decimal(Float value, Format... format) {
  char buffer[64];
  return {buffer, std::to_chars(buffer, std::end(buffer), value, format...).ptr};
}

double parse_decimal(const std::string& digits) {
  double value = 0;
  std::from_chars(digits.data(), digits.data() + digits.size(), value);
  return value;
}

/// The payload is the whole mantissa, and is left out if only the quiet bit is set.
std::string nan_to_string(const FloatFormat& format, uint64_t bits) {
  if (bits == format.nan()) return "nan";
  if (bits == (format.nan() | format.sign_mask())) return "-nan";
  const char* sign = (bits & format.sign_mask()) != 0 ? "-" : "";
  const uint64_t payload = bits & all_ones(format.mantissa_bits);
  return text("{}nan({:#x})", sign, payload);
}

// Readers round a decimal to a double and that to the type, so each candidate is tried that way.
std::string float_to_string(ElementType type, uint64_t bits) {
  const double value = decode_float(type, bits);
  if (std::isnan(value)) return nan_to_string(info(type).float_format(), bits);
  // The floats of one byte lie so far apart that fewer digits would mislead: 450 for 448.
  if (type == ElementType::F64 || byte_width(type) == 1 || std::isinf(value)) return decimal(value);
  if (type == ElementType::F32) {
    std::string shortest = decimal(std::bit_cast<float>(static_cast<uint32_t>(bits)));
    if (encode_float(type, parse_decimal(shortest)) == bits) return shortest;
  }
  for (int precision = 0;; ++precision) {
    const double rounded = parse_decimal(decimal(value, std::chars_format::scientific, precision));
    if (encode_float(type, rounded) == bits) return decimal(rounded);
  }
}

uint64_t without_unused_bits(ElementType type, uint64_t bits) {
  return is_sub_byte(type) ? bits & all_ones(info(type).bits) : bits;
}

}  // namespace

uint64_t element_bits(const Literal& array, int64_t position, int part) {
  const ElementType type = array.shape().type();
  const int64_t width = byte_width(real_type(type));
  uint64_t bits = 0;
  std::memcpy(&bits, array.bytes() + position * byte_width(type) + part * width, width);
  return without_unused_bits(type, bits);
}

void set_element_bits(Literal& array, int64_t position, uint64_t bits, int part) {
  const ElementType type = array.shape().type();
  const int64_t width = byte_width(real_type(type));
  bits = without_unused_bits(type, bits);
  std::memcpy(array.mutable_bytes() + position * byte_width(type) + part * width, &bits, width);
}

int64_t element_as_integer(const Literal& array, int64_t position) {
  const ElementType type = array.shape().type();
  const uint64_t bits = element_bits(array, position);
  if (is_signed(type)) return sign_extended(bits, info(type).bits);
  return static_cast<int64_t>(std::min<uint64_t>(bits, std::numeric_limits<int64_t>::max()));
}

double element_as_double(const Literal& array, int64_t position, int part) {
  const ElementType type = array.shape().type();
  if (part != 0 && !is_complex(type)) return 0;
  if (is_signed(type)) return static_cast<double>(element_as_integer(array, position));
  const uint64_t bits = element_bits(array, position, part);
  if (is_float(real_type(type))) return decode_float(real_type(type), bits);
  return static_cast<double>(bits);
}

void set_element_from_double(Literal& array, int64_t position, double value, int part) {
  const ElementType type = real_type(array.shape().type());
  uint64_t bits = value != 0 ? 1 : 0;
  if (is_float(type)) bits = encode_float(type, value);
  if (is_integer(type)) bits = saturating_integer_bits(type, value);
  set_element_bits(array, position, bits, part);
}

std::string element_to_string(const Literal& array, int64_t position) {
  const ElementType type = array.shape().type();
  const uint64_t bits = element_bits(array, position);
  switch (info(type).kind) {
    case TypeKind::Pred: return bits != 0 ? "true" : "false";
    case TypeKind::Signed: return std::to_string(element_as_integer(array, position));
    case TypeKind::Unsigned: return std::to_string(bits);
    case TypeKind::Float: return float_to_string(type, bits);
    case TypeKind::Complex:
      return text("({}, {})", float_to_string(real_type(type), bits),
                  float_to_string(real_type(type), element_bits(array, position, 1)));
    case TypeKind::Other: break;
  }
  TENFOLD_UNREACHABLE();
}

bool is_splat(const Literal& array) {
  const Shape& shape = array.shape();
  if (!shape.is_array() || shape.element_count() == 0) return false;
  const int width = byte_width(shape.type());
  return std::memcmp(array.bytes(), array.bytes() + width, shape.byte_size() - width) == 0;
}

Literal repeat_scalar(const Literal& scalar, Shape shape) {
  TENFOLD_ASSERT(scalar.shape().type() == shape.type());
  Literal result(std::move(shape));
  const int64_t total = result.shape().byte_size();
  std::byte* bytes = result.mutable_bytes();
  int64_t filled = std::min<int64_t>(byte_width(scalar.shape().type()), total);
  std::memcpy(bytes, scalar.bytes(), filled);
  for (; filled < total; filled *= 2) {
    std::memcpy(bytes + filled, bytes, std::min(filled, total - filled));
  }
  return result;
}

Literal full_integer(Shape shape, int64_t value) {
  const ElementType type = shape.type();
  TENFOLD_ASSERT(is_integer(type) || type == ElementType::Pred);
  Literal scalar(Shape::scalar(type));
  set_element_bits(scalar, 0, value & all_ones(info(type).bits));
  return repeat_scalar(scalar, std::move(shape));
}

Literal copy_of(const Shape& shape, const void* buffer) {
  Literal array(shape);
  if (shape.byte_size() > 0) std::memcpy(array.mutable_bytes(), buffer, shape.byte_size());
  return array;
}

}  // namespace tenfold
