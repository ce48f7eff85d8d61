// The functions that never round: classification, order, whole numbers and remainders.
#include <cmath>
#include <utility>

#include "math/arithmetic.h"
#include "math/real.h"

namespace tenfold::math {
namespace {

using kernel::Opcode;

bool has_rounding(Value x) {
  return x.builder().features().rounding;
}

// The greatest power of two that is at most `x`, which is a finite f64 and not negative.
Value binade(Value x) {
  const auto exponent_of = [](Value y) { return from_bits(to_bits(y) & 0x7FF0000000000000); };
  return select(x < smallest_normal(x), exponent_of(x * 0x1p54) * 0x1p-54, exponent_of(x));
}

// Long division of magnitudes, which takes 24 bits of the quotient at a step: few enough that
// their products with each half of the divisor are exact.
Value remainder_of_magnitudes(Value dividend, Value divisor) {
  kernel::Builder& builder = dividend.builder();
  const Value significand = divisor / binade(divisor);
  const kernel::Variable rest(dividend);
  builder.loop([&] {
    builder.break_if(~any(rest.get() >= divisor));
    // No product may be subnormal, or flushing would lose it.
    const Value is_tiny = max(rest.get(), divisor) < 0x1p-800;
    const Value scale = select(is_tiny, constant_like(divisor, 0x1p200), 1.0);
    const Value x = rest.get() * scale;
    const Value multiple = max(binade(x) * significand * 0x1p-24, divisor * scale);
    const Value quotient = trunc(x / multiple);
    const Pair halves = split(multiple);
    const Value left = (x - quotient * halves.high) - quotient * halves.low;
    // The division may have rounded up to a whole number.
    const Value reduced = select(left < 0.0, left + multiple, left);
    rest.set(select(is_tiny, reduced * 0x1p-200, reduced));
  });
  return rest.get();
}

Value remainder_f64(Value x, Value y) {
  const Value is_defined = is_finite(x) & (abs(y) > 0.0);
  const Value divides = is_defined & is_finite(y);
  const Value rest =
      remainder_of_magnitudes(select(divides, abs(x), 0.0), select(divides, abs(y), 1.0));
  return select(divides, copy_sign(rest, x), select(is_defined, x, NAN));
}

Value any_remainder(Value x, Value y) {
  const auto body = [](const Values& in) {
    return Values{round_like(in[0], remainder_f64(widen(in[0]), widen(in[1])))};
  };
  return x.builder().call("remainder", {x, y}, body).front();
}

// While floats hold every whole number, the rounded quotient is right or one too large. Either
// leaves a remainder that a float holds, so one FMA finds it.
Value remainder_by_fma(Value x, Value y) {
  const Value rest = fma(-trunc(abs(x) / abs(y)), abs(y), abs(x));
  const Value usual = copy_sign(select(rest < 0.0, rest + abs(y), rest), x);
  const auto is_rare = [](const Values& in) {
    const double all_whole = two_to(mantissa_bits(in[0]));
    // A tiny divisor may leave a subnormal rest, which flushing would lose.
    return is_outside(abs(in[1]), smallest_normal(in[1]) * all_whole, INFINITY) |
           ~(abs(in[0]) / abs(in[1]) < all_whole);
  };
  const auto general = [](const Values& in) { return Values{any_remainder(in[0], in[1])}; };
  return patch({usual}, {x, y}, {"remainder.rare", is_rare, general}).front();
}

// Dividing by such a number neither overflows nor rounds the whole part.
bool is_whole_power_of_two(double number) {
  int exponent = 0;
  return std::frexp(number, &exponent) == 0.5 && exponent > 0;
}

}  // namespace

Value is_nan(Value x) {
  return not_equal(x, x);
}

Value is_infinite(Value x) {
  return equal(abs(x), INFINITY);
}

Value is_finite(Value x) {
  return abs(x) < INFINITY;
}

Value sign(Value x) {
  return select(abs(x) > 0.0, copy_sign(1.0, x), x);
}

// The kernel's max and min give their second operand on a tie or a NaN. So the two orders of the
// operands agree, or else give two zeros or a NaN and a number, whose bits can be merged.
Value maximum(Value a, Value b) {
  if (b.float_constant()) std::swap(a, b);
  if (const auto bound = a.float_constant(); bound && !std::isnan(*bound)) {
    const bool is_positive_zero = *bound == 0 && !std::signbit(*bound);
    return is_positive_zero ? max(a, b) + 0.0 : max(a, b);
  }
  const Value first = to_bits(max(a, b));
  const Value second = to_bits(max(b, a));
  const uint64_t all_but_sign = (uint64_t{1} << (a.type().bits() - 1)) - 1;
  return from_bits((first | second) & ((first & second) | all_but_sign));
}

Value minimum(Value a, Value b) {
  if (b.float_constant()) std::swap(a, b);
  if (const auto bound = a.float_constant(); bound && !std::isnan(*bound)) {
    const bool is_negative_zero = *bound == 0 && std::signbit(*bound);
    if (!is_negative_zero) return min(a, b);
  }
  return from_bits(to_bits(min(a, b)) | to_bits(min(b, a)));
}

Value round_to_even(Value x) {
  if (has_rounding(x)) return native_round(Opcode::RoundEven, x);
  const double all_whole = two_to(mantissa_bits(x));
  return select(abs(x) < all_whole, copy_sign((abs(x) + all_whole) - all_whole, x), x);
}

Value floor(Value x) {
  if (has_rounding(x)) return native_round(Opcode::Floor, x);
  const Value nearest = round_to_even(x);
  return select(nearest > x, nearest - 1.0, nearest);
}

Value ceil(Value x) {
  return has_rounding(x) ? native_round(Opcode::Ceil, x) : -floor(-x);
}

Value trunc(Value x) {
  return has_rounding(x) ? native_round(Opcode::Trunc, x) : copy_sign(floor(abs(x)), x);
}

Value round_away_from_zero(Value x) {
  // Adding a whole half would carry the float just below it up to 1.
  const double below_half = 0.5 - two_to(-mantissa_bits(x) - 2);
  return trunc(x + copy_sign(below_half, x));
}

Value remainder(Value x, Value y) {
  const Values in = with_equal_lanes({x, y});
  const double period = std::abs(y.float_constant().value_or(0));
  if (is_whole_power_of_two(period) && 1 / period >= smallest_normal(x)) {
    return copy_sign(in[0] - trunc(in[0] * (1 / period)) * period, in[0]);
  }
  return has_fma(x) ? remainder_by_fma(in[0], in[1]) : any_remainder(in[0], in[1]);
}

}  // namespace tenfold::math
