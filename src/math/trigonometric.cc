// Sine, cosine and tangent. They reduce their argument with the same instructions, which the
// builder merges when several of them take one value.
#include <numbers>

#include "math/coefficients.h"
#include "math/real.h"

namespace tenfold::math {
namespace {

// x = n pi/2 + r - excess, where |r| is about pi/4 at most. The excess is tiny, and is +0 for a
// zero x, so that subtracting it keeps the sign.
struct ReducedAngle {
  /// An unsigned integer with the two low bits of n.
  Value quadrant;
  Value r;
  Value excess;
};

// Subtracts the three pieces of pi/2 in turn, after Cody and Waite.
ReducedAngle reduce_moderate(Value x) {
  const std::span<const double> half_pi = kHalfPi(x);
  const double shifter = 1.5 * two_to(mantissa_bits(x));
  const Value shifted = multiply_add(x, 2 * std::numbers::inv_pi, shifter);
  const Value n = shifted - shifter;

  const Value first = residual(n, constant_like(x, -half_pi[0]), x);
  const Pair second = exact_product(n, constant_like(x, half_pi[1]));
  const Value r = first - second.high;
  const Value excess = ((r - first) + second.high) + multiply_add(n, half_pi[2], second.low);
  return {to_bits(shifted), r, excess};
}

// The 64 bits of the table of 2/pi that start at a bit position.
Value bits_of_two_over_pi(Value position) {
  const Value table = position.builder().copy_of_data(std::as_bytes(std::span(kTwoOverPiBits)));
  const Value word = convert(position >> 6, Scalar::S64);
  const Value shift = position & 63;
  const Value next = gather(Scalar::U64, table, word + 1);
  return (gather(Scalar::U64, table, word) << shift) | (next >> 1 >> (63 - shift));
}

// A signed fraction of 128 bits, as a number in [-1/2, 1/2).
Pair fraction_to_pair(Value upper, Value lower) {
  const auto piece = [](Value bits, int exponent) {
    return convert(bitcast(bits, Scalar::S64), Scalar::F64) * two_to(exponent);
  };
  const Value top = piece(upper & -(int64_t{1} << 20), -64);
  const Value middle = piece(((upper & 0xFFFFF) << 24) | (lower >> 40), -88);
  const Value bottom = piece(lower & 0xFFFFFFFFFF, -128);
  const Pair sum = exact_sum(top, middle);
  return exact_sum(sum.high, sum.low + bottom);
}

// After Payne and Hanek, for an f64 of 2^10 or more: of the product with 2/pi, only the 128 bits
// from the twos place down are formed. Earlier bits of 2/pi would add whole turns.
ReducedAngle reduce_huge(Value x) {
  const Value bits = to_bits(abs(x));
  const Value significand = (bits & ((uint64_t{1} << 52) - 1)) | (uint64_t{1} << 52);
  // The table's units place is at position 63, and the significand's is worth 2^(field - 1075).
  constexpr int kFieldAtPositionZero = 1075 + 1 - 63;
  const Value position = max(bits >> 52, kFieldAtPositionZero) - kFieldAtPositionZero;
  const Value middle_word = bits_of_two_over_pi(position + 64);
  const Value carried = multiply_high(significand, bits_of_two_over_pi(position + 128));
  const Value lower = significand * middle_word + carried;
  const Value upper = significand * bits_of_two_over_pi(position) +
                      multiply_high(significand, middle_word) +
                      convert(lower < carried, Scalar::U64);

  const Value quadrant = (upper + (uint64_t{1} << 61)) >> 62;
  const Pair half_pi = {constant_like(x, kHalfPi.f64[0]), constant_like(x, kHalfPi.f64[1])};
  const Pair product = fraction_to_pair((upper << 2) | (lower >> 62), lower << 2) * half_pi;
  const Pair r = exact_ordered_sum(product.high, product.low);
  const Value nan_if_infinite = x - x;
  return {select(x < 0.0, -quadrant, quadrant), flip_sign(r.high, x) + nan_if_infinite,
          flip_sign(-r.low, x)};
}

ReducedAngle reduce_angle(Value x) {
  const auto is_huge = [](const Values& in) {
    return abs(in[0]) > (is_f32(in[0]) ? 0x1p15 : 0x1p26);
  };
  const auto huge_lane = [](const Values& in) {
    const kernel::Type type = in[0].type();
    const ReducedAngle wide = reduce_huge(widen(in[0]));
    const Value r = convert(wide.r, type.scalar);
    return Values{convert(wide.quadrant, type.as_unsigned().scalar), r,
                  convert((widen(r) - wide.r) + wide.excess, type.scalar)};
  };
  const auto huge = [&](const Values& in) {
    return lane_by_lane(in[0], "reduce_angle.lane", huge_lane);
  };
  const ReducedAngle usual = reduce_moderate(x);
  const Values parts =
      patch({usual.quadrant, usual.r, usual.excess}, {x}, {"reduce_angle.huge", is_huge, huge});
  return {parts[0], parts[1], parts[2]};
}

Value sin_of_reduced(const ReducedAngle& angle) {
  const Value z = angle.r * angle.r;
  return angle.r - multiply_add(-angle.r * z, polynomial(z, kSin), angle.excess);
}

Value cos_of_reduced(const ReducedAngle& angle) {
  const Value r = angle.r;
  const Value z = r * r;
  const Value head = multiply_add(z, -0.5, 1.0);
  const Value lost = multiply_add(-0.5 * r, r, 1.0 - head);
  return head + multiply_add(z * z, polynomial(z, kCos), multiply_add(r, angle.excess, lost));
}

// A float whose sign is the given bit of the quadrant.
Value sign_from_bit(Value quadrant, int bit) {
  return from_bits(quadrant << (quadrant.type().bits() - 1 - bit));
}

Value is_odd(Value quadrant) {
  return has_sign_bit(sign_from_bit(quadrant, 0));
}

}  // namespace

Value sin(Value x) {
  if (is_f32(x) && !has_fma(x)) return narrow(sin(widen(x)));
  const ReducedAngle angle = reduce_angle(x);
  const Value value = select(is_odd(angle.quadrant), cos_of_reduced(angle), sin_of_reduced(angle));
  return flip_sign(value, sign_from_bit(angle.quadrant, 1));
}

Value cos(Value x) {
  if (is_f32(x) && !has_fma(x)) return narrow(cos(widen(x)));
  const ReducedAngle angle = reduce_angle(x);
  const Value value = select(is_odd(angle.quadrant), sin_of_reduced(angle), cos_of_reduced(angle));
  return flip_sign(value, sign_from_bit(angle.quadrant + 1, 1));
}

Value tan(Value x) {
  if (is_f32(x)) return narrow(tan(widen(x)));
  const ReducedAngle angle = reduce_angle(x);
  const Value sine = sin_of_reduced(angle);
  const Value cosine = cos_of_reduced(angle);
  const Value odd = is_odd(angle.quadrant);
  return select(odd, -cosine, sine) / select(odd, sine, cosine);
}

}  // namespace tenfold::math
