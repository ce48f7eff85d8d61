#pragma once

#include <span>
#include <string_view>

#include "kernel/builder.h"

// What the math functions are built from: the bits of floats, polynomials, arithmetic in twice the
// precision, and ways to keep rare cases out of line.
namespace tenfold::math {

using kernel::Operand;
using kernel::Scalar;
using kernel::Value;
using kernel::Values;

bool is_f32(Value x);
bool has_fma(Value x);
/// A constant with the type and lanes of `model`.
Value constant_like(Value model, Operand number);

/// Of the float type of `x`.
int mantissa_bits(Value x);
int exponent_bias(Value x);
double smallest_normal(Value x);
double two_to(int exponent);

/// Between a float and the unsigned integer of its width.
Value to_bits(Value x);
Value from_bits(Value bits);
/// Whether the sign bit is set, also of a zero or a NaN.
Value has_sign_bit(Value x);
/// `x`, negated where `sign` has its sign bit set.
Value flip_sign(Value x, Value sign);
/// Whether `x` is NaN or not in [low, high). The bounds are not negative.
Value is_outside(Value x, double low, double high);

/// 2^shift for magnitudes below 1 and 2^-shift for the others, which moves both ends of the range
/// towards the middle.
Value inward_scale(Value magnitude, int shift);
/// For f64: 1, or such a scale if the square of the larger of `x` and `y` is nearly out of range.
/// Asking for its `power` of -1 or -1/2 saves a division.
Value scale_for_squares(Value x, Value y, double power = 1);
inline constexpr int kScaleForSquaresExponent = 600;

Value widen(Value x);
Value narrow(Value x);
/// `x` in the float type of `model`.
Value round_like(Value model, Value x);

/// Numbers that differ with the type of the result: coefficients, lowest first, or the pieces of
/// a constant.
struct Series {
  std::span<const double> f32;
  std::span<const double> f64;

  std::span<const double> operator()(Value x) const { return is_f32(x) ? f32 : f64; }
};

Value horner(Value x, std::span<const double> coefficients);
/// Combines neighbouring terms in a tree, whose depth is the logarithm of their count.
Value estrin(Value x, std::span<const double> coefficients);
/// Horner's rule for a short one. A long one has a shorter chain of instructions.
Value polynomial(Value x, std::span<const double> coefficients);
Value polynomial(Value x, const Series& coefficients);
/// Of an f64, but only as accurate as a result with the type of `model` needs.
Value wide_polynomial(Value x, const Series& coefficients, Value model);

/// The unevaluated sum of two floats, of which `low` is much the smaller.
struct Pair {
  Value high;
  Value low;

  Value rounded() const { return high + low; }
};

Pair exact_sum(Value a, Value b);
/// Needs |a| >= |b|, or else that `a` is a multiple of b's last place.
Pair exact_ordered_sum(Value a, Value b);
/// Exact unless it underflows. In f64 without FMA, good to 104 bits.
Pair exact_product(Value a, Value b);
/// The upper and lower halves of the significand.
Pair split(Value x);
/// `a * b + c` where the terms nearly cancel: the product is not rounded, with or without FMA.
Value residual(Value a, Value b, Value c);

Pair operator*(const Pair& a, const Pair& b);
Pair operator*(const Pair& a, Value b);
Pair operator+(const Pair& a, const Pair& b);
/// Needs |a| >= |b|.
Pair ordered_sum(const Pair& a, const Pair& b);
Pair operator/(const Pair& a, const Pair& b);
/// Rounded to one float.
Value reciprocal(const Pair& x);

/// What to do in the lanes that a function's usual code gets wrong. Both callbacks may use nothing
/// but their arguments.
struct RareCase {
  std::string_view name;
  FunctionRef<Value(const Values& arguments)> applies;
  FunctionRef<Values(const Values& arguments)> results;
};

/// `usual`, with the lanes where the rare case applies replaced. That code is shared and out of
/// line, and runs only if some lane needs it.
Values patch(const Values& usual, const Values& arguments, const RareCase& rare);
/// The same for one argument and one result.
Value patch(Value usual, Value x, std::string_view name, Value (*applies)(Value),
            Value (*result)(Value));

/// Calls a shared scalar function on each lane of `x` in turn. It suits long code that vector units
/// cannot speed up, which then is compiled once however many lanes there are.
Values lane_by_lane(Value x, std::string_view name, kernel::Builder::PureBody body);

/// Gives all values the lanes of the widest.
Values with_equal_lanes(Values values);

}  // namespace tenfold::math
