#include "formats/number_text.h"

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <cmath>
#include <limits>
#include <string>

#include "ir/element_type.h"

namespace tenfold {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

uint64_t low_bits(int count) {
  return count == 64 ? ~uint64_t{0} : (uint64_t{1} << count) - 1;
}

std::optional<uint64_t> parse_unsigned(std::string_view text, int base) {
  uint64_t value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value, base);
  if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return value;
}

/// Removes a leading sign, and says whether it was a minus.
bool take_sign(std::string_view& text) {
  const bool negative = text.starts_with('-');
  if (negative || text.starts_with('+')) text.remove_prefix(1);
  return negative;
}

/// The positive number 0.DIGITS * 10^exponent, exactly.
struct Decimal {
  int64_t exponent = 0;
  std::string digits;  ///< No zero at either end.

  bool operator<(const Decimal& other) const {
    return exponent != other.exponent ? exponent < other.exponent : digits < other.digits;
  }
};

Decimal to_decimal(std::string_view text) {
  Decimal result;
  const size_t mark = text.find_first_of("eE");
  if (mark != text.npos) {
    constexpr uint64_t kHuge = uint64_t{1} << 60;
    std::string_view power = text.substr(mark + 1);
    const bool negative = take_sign(power);
    result.exponent =
        static_cast<int64_t>(std::min(parse_unsigned(power, 10).value_or(kHuge), kHuge));
    if (negative) result.exponent = -result.exponent;
  }
  bool in_fraction = false;
  for (const char c : text.substr(0, mark)) {
    if (c == '.') {
      in_fraction = true;
    } else if (c == '0' && result.digits.empty()) {
      if (in_fraction) --result.exponent;
    } else {
      result.digits += c;
      if (!in_fraction) ++result.exponent;
    }
  }
  result.digits.erase(result.digits.find_last_not_of('0') + 1);
  return result;
}

/// Narrows `value`, the double nearest to `text`. Rounding twice goes wrong only where the double
/// lies halfway between two floats of the type; there the digits say on which side the number is.
uint64_t narrow(std::string_view text, double value, ElementType type) {
  constexpr int kZerosOfHalfwayPoint = 28;  // at least, as the widest type here is f32
  if (std::countr_zero(std::bit_cast<uint64_t>(value)) < kZerosOfHalfwayPoint) {
    return encode_float(type, value);
  }
  const uint64_t below = encode_float(type, std::nextafter(value, 0.0));
  const uint64_t above = encode_float(type, std::nextafter(value, kInfinity));
  if (below == above) return below;

  constexpr int kExactDigits = 160;
  std::array<char, kExactDigits + 16> buffer{};
  const auto printed = std::to_chars(buffer.data(), buffer.data() + buffer.size(), value,
                                     std::chars_format::scientific, kExactDigits);
  const Decimal halfway = to_decimal({buffer.data(), printed.ptr});
  const Decimal exact = to_decimal(text);
  if (exact < halfway) return below;
  if (halfway < exact) return above;
  return encode_float(type, value);
}

/// `suffix` is what follows "nan".
std::optional<uint64_t> parse_nan(std::string_view suffix, const FloatFormat& format) {
  if (suffix.empty() && format.has_nan()) return format.nan();
  if (!format.has_infinity() || !suffix.starts_with("(0x") || !suffix.ends_with(')')) {
    return std::nullopt;
  }
  const std::optional<uint64_t> payload = parse_unsigned(suffix.substr(3, suffix.size() - 4), 16);
  if (!payload || *payload == 0 || *payload > low_bits(format.mantissa_bits)) return std::nullopt;
  return format.exponent_mask() | *payload;
}

std::optional<uint64_t> parse_positive_float(std::string_view text, const TypeInfo& type) {
  const FloatFormat format = type.float_format();
  if (text == "inf" && format.has_infinity()) return format.exponent_mask();
  if (text.starts_with("nan")) return parse_nan(text.substr(3), format);
  if (text.empty() || (text[0] != '.' && (text[0] < '0' || text[0] > '9'))) return std::nullopt;

  double value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (end != text.data() + text.size()) return std::nullopt;
  if (error == std::errc::result_out_of_range) {
    if (to_decimal(text).exponent > 0) return std::nullopt;
    return 0;
  }
  if (value == 0) return 0;  // In a format without zero, the least number.
  if (type.type == ElementType::F64) return std::bit_cast<uint64_t>(value);
  const uint64_t bits = narrow(text, value, type.type);
  const bool saturates = !format.has_nan() && value > decode_float(type.type, format.greatest());
  if (bits > format.greatest() || saturates) return std::nullopt;
  return bits;
}

std::optional<uint64_t> parse_float(std::string_view text, bool negative, const TypeInfo& type) {
  const FloatFormat format = type.float_format();
  const std::optional<uint64_t> bits = parse_positive_float(text, type);
  if (!bits || !negative) return bits;
  if (*bits == 0 && format.has_zero() && !format.has_negative_zero()) return 0;
  if (!format.has_sign()) return std::nullopt;
  return *bits | format.sign_mask();
}

std::optional<uint64_t> parse_integer(std::string_view digits, bool negative,
                                      const TypeInfo& type) {
  const std::optional<uint64_t> magnitude = parse_unsigned(digits, 10);
  uint64_t limit = negative ? 0 : low_bits(type.bits);
  if (type.kind == TypeKind::Signed) limit = low_bits(type.bits - 1) + (negative ? 1 : 0);
  if (!magnitude || *magnitude > limit) return std::nullopt;
  return (negative ? 0 - *magnitude : *magnitude) & low_bits(type.bits);
}

}  // namespace

std::optional<uint64_t> parse_number(std::string_view text, ElementType type) {
  if (type == ElementType::Pred && text == "true") return 1;
  if (type == ElementType::Pred && text == "false") return 0;
  const TypeInfo& format = info(type);
  const bool negative = take_sign(text);
  return is_float(type) ? parse_float(text, negative, format)
                        : parse_integer(text, negative, format);
}

}  // namespace tenfold
