#pragma once

#include <cstdint>

namespace tenfold {

/// What a float's bits can stand for beside ordinary numbers.
enum class FloatEncoding : uint8_t {
  Ieee,            ///< The greatest exponent holds the infinities and NaNs.
  NoInfinity,      ///< The greatest magnitude, of either sign, is NaN.
  NoNegativeZero,  ///< No infinity either, and the sign bit alone is the one NaN.
  NumbersOnly,     ///< No infinity and no NaN.
  Unsigned,        ///< No sign and no infinity, and the greatest is NaN.
  PowersOfTwo,     ///< An exponent alone: no sign and no zero, and the greatest is NaN.
};

/// The layout of a binary float: sign, exponent and mantissa, from the top.
struct FloatFormat {
  int exponent_bits;
  int mantissa_bits;
  int bias;
  FloatEncoding encoding;

  static constexpr FloatFormat ieee(int exponent_bits, int mantissa_bits) {
    const auto bias = static_cast<int>((int64_t{1} << (exponent_bits - 1)) - 1);
    return {exponent_bits, mantissa_bits, bias, FloatEncoding::Ieee};
  }

  bool has_infinity() const { return encoding == FloatEncoding::Ieee; }
  bool has_nan() const { return encoding != FloatEncoding::NumbersOnly; }
  bool has_zero() const { return encoding != FloatEncoding::PowersOfTwo; }
  bool has_sign() const { return has_zero() && encoding != FloatEncoding::Unsigned; }
  bool has_negative_zero() const { return has_sign() && encoding != FloatEncoding::NoNegativeZero; }

  int bits() const { return (has_sign() ? 1 : 0) + exponent_bits + mantissa_bits; }
  /// Zero if there is no sign.
  uint64_t sign_mask() const { return has_sign() ? magnitude_mask() + 1 : 0; }
  uint64_t magnitude_mask() const { return (uint64_t{1} << (exponent_bits + mantissa_bits)) - 1; }
  /// Also the bits of infinity, if there is one.
  uint64_t exponent_mask() const { return magnitude_mask() >> mantissa_bits << mantissa_bits; }

  /// The bits of the greatest finite number.
  uint64_t greatest() const;
  /// The bits that a greater number becomes: infinity, or else NaN, or else the greatest number.
  uint64_t overflow() const;
  /// The bits of a quiet NaN without payload. Where there is no NaN, -0 stands in.
  uint64_t nan() const;

  /// Whether every value of `other` is also one of this format, the special ones included.
  bool contains(const FloatFormat& other) const;

  bool operator==(const FloatFormat& other) const = default;
};

}  // namespace tenfold
