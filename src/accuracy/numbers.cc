#include "accuracy/numbers.h"

#include <algorithm>
#include <cmath>

#include "ir/element_type.h"
#include "ir/elements.h"

namespace tenfold::accuracy {
namespace {

/// Rounds to odd, so that rounding the result to a narrower float rounds once.
double narrowed(Real value) {
  const auto nearest = static_cast<double>(value);
  const bool is_odd = encode_float(ElementType::F64, nearest) % 2 == 1;
  if (nearest == value || is_odd || !std::isfinite(nearest)) return nearest;
  return std::nexttoward(nearest, value);
}

uint64_t integer_bits(Real value) {
  if (std::isnan(value)) return 0;
  const Real whole = std::clamp(std::round(value), -0x1p63L, 0x1p64L - 1);
  return whole < 0 ? static_cast<int64_t>(whole) : static_cast<uint64_t>(whole);
}

uint64_t part_bits(ElementType type, Real value) {
  if (!is_float(type)) return integer_bits(value);
  return encode_float(type,
                      type == ElementType::F64 ? static_cast<double>(value) : narrowed(value));
}

template <typename Stored, typename Convert>
void widen_each(const Literal& batch, Doubles& numbers, Convert convert) {
  const auto* stored = reinterpret_cast<const Stored*>(batch.bytes());
  for (int64_t i = 0; i < kBatch; ++i) numbers[i] = convert(stored[i]);
}

}  // namespace

Grid::Grid(ElementType type) {
  const ElementType part = real_type(type);
  if (!is_float(part)) {
    greatest = HUGE_VAL;  // Nothing is rounded to an infinity.
    return;
  }
  const FloatFormat format = info(part).float_format();
  epsilon = std::ldexp(1.0, -format.mantissa_bits);
  least_normal = std::ldexp(1.0, (format.has_zero() ? 1 : 0) - format.bias);
  least_ulp = least_normal * epsilon;
  greatest = decode_float(part, format.greatest());
  greatest_ulp = std::ldexp(epsilon, std::ilogb(greatest));
  has_negative_zero = format.has_negative_zero();
}

Real Grid::ulp_at(Real magnitude) const {
  if (magnitude == 0) return least_ulp;
  return std::max<Real>(least_ulp, std::ldexp(Real{epsilon}, std::ilogb(magnitude)));
}

Number number_at(const Literal& array, int64_t position) {
  const ElementType type = array.shape().type();
  if (is_signed(type)) return static_cast<Real>(element_as_integer(array, position));
  if (is_unsigned(type)) return static_cast<Real>(element_bits(array, position));
  return {element_as_double(array, position), element_as_double(array, position, 1)};
}

void set_number(Literal& array, int64_t position, Number value) {
  const ElementType type = array.shape().type();
  set_element_bits(array, position, part_bits(real_type(type), value.real()));
  if (is_complex(type)) {
    set_element_bits(array, position, part_bits(real_type(type), value.imag()), 1);
  }
}

Literal scalar_of(ElementType type, Number value) {
  Literal scalar(Shape::scalar(type));
  set_number(scalar, 0, value);
  return scalar;
}

bool fits_double(ElementType type) {
  return is_float(type) || byte_width(type) <= 4;
}

Widener::Widener(ElementType type) {
  if (byte_width(type) > 2) return;
  Literal scalar(Shape::scalar(type));
  for (uint64_t bits = 0; bits < uint64_t{1} << (8 * byte_width(type)); ++bits) {
    set_element_bits(scalar, 0, bits);
    const double number = element_as_double(scalar, 0);
    // C's pow(1, y) is 1 only if a NaN is quiet.
    table_.push_back(std::isnan(number) ? std::copysign(NAN, number) : number);
  }
}

void Widener::widen(const Literal& batch, Doubles& numbers) const {
  const ElementType type = batch.shape().type();
  const auto cast = [](auto number) { return static_cast<double>(number); };
  const auto look_up = [this](size_t bits) { return table_[bits]; };
  if (byte_width(type) == 1) return widen_each<uint8_t>(batch, numbers, look_up);
  if (byte_width(type) == 2) return widen_each<uint16_t>(batch, numbers, look_up);
  if (type == ElementType::S32) return widen_each<int32_t>(batch, numbers, cast);
  if (type == ElementType::U32) return widen_each<uint32_t>(batch, numbers, cast);
  if (type == ElementType::F32) return widen_each<float>(batch, numbers, cast);
  widen_each<double>(batch, numbers, cast);
}

}  // namespace tenfold::accuracy
