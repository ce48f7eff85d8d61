#include "support/float_format.h"

namespace tenfold {
namespace {

/// The exponent of the least positive number.
int least_exponent(const FloatFormat& format) {
  return format.has_zero() ? 1 - format.bias - format.mantissa_bits : -format.bias;
}

int greatest_exponent(const FloatFormat& format) {
  return static_cast<int>(format.greatest() >> format.mantissa_bits) - format.bias;
}

}  // namespace

uint64_t FloatFormat::greatest() const {
  if (has_infinity()) return exponent_mask() - 1;
  return nan() == magnitude_mask() ? magnitude_mask() - 1 : magnitude_mask();
}

uint64_t FloatFormat::overflow() const {
  return has_nan() ? greatest() + 1 : greatest();
}

uint64_t FloatFormat::nan() const {
  switch (encoding) {
    case FloatEncoding::Ieee: return exponent_mask() | (uint64_t{1} << (mantissa_bits - 1));
    case FloatEncoding::NoInfinity:
    case FloatEncoding::Unsigned:
    case FloatEncoding::PowersOfTwo: return magnitude_mask();
    case FloatEncoding::NoNegativeZero:
    case FloatEncoding::NumbersOnly: break;
  }
  return sign_mask();
}

bool FloatFormat::contains(const FloatFormat& other) const {
  if (*this == other) return true;
  return has_infinity() && mantissa_bits >= other.mantissa_bits &&
         least_exponent(*this) <= least_exponent(other) &&
         greatest_exponent(*this) >= greatest_exponent(other);
}

}  // namespace tenfold
