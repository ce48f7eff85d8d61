// Powers with constant exponents, as products and roots that stay within pow's error of 1 ULP and
// keep its special cases.

#include <cmath>
#include <limits>

#include "ir/element_type.h"
#include "passes/arrays.h"
#include "passes/rules.h"

namespace tenfold::passes {
namespace {

// Up to this, squaring takes fewer ops than pow does.
constexpr double kMaxExponent = 1024;

// Unlike sqrt, pow takes -inf to +inf. The sign of a zero is left to the caller.
Value square_root(Rewriter& b, Value x) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  const Value is_lowest = b.compare(Comparison::Eq, x, b.full_like(x, -kInfinity));
  return b.select(is_lowest, b.full_like(x, kInfinity), b.op(Op::Sqrt, {x}));
}

// `exponent` is a multiple of one half.
Value expand_power(Rewriter& b, Value x, double exponent) {
  const auto halves = static_cast<int>(2 * std::abs(exponent));
  const bool has_root = halves % 2 != 0;
  Value result = has_root ? square_root(b, x) : b.full_like(x, 1);
  Value square = x;
  for (int bits = halves / 2; bits != 0; bits /= 2) {
    if (bits % 2 != 0) result = b.op(Op::Multiply, {result, square});
    square = b.op(Op::Multiply, {square, square});
  }
  if (has_root) result = b.op(Op::Abs, {result});
  return exponent < 0 ? b.op(Op::Divide, {b.full_like(x, 1), result}) : result;
}

// These take at most one correctly rounded op. Integer products are exact.
Replacement exact_power(Rewriter& b, const Node& power) {
  const std::optional<double> exponent = splat_number(power.operands[1]);
  // The expansion needs 1 and infinity, which some of the smallest types lack.
  if (!exponent || is_sub_byte(power.shape().type())) return {};
  if (!info(power.shape().type()).float_format().has_infinity()) return {};
  const double y = *exponent;
  const bool exact = is_float(power.shape().type())
                         ? y == -1 || y == 0 || y == 0.5 || y == 1 || y == 2
                         : y >= 0 && y <= kMaxExponent;
  return exact ? expand_power(b, power.operands[0], y) : Value{};
}

// Expands an f32 power in f64, whose rounding errors are negligible beside the final rounding to
// f32. Whatever overflows or underflows f64 on the way does so in the result too.
Replacement power_in_double(Rewriter& b, const Node& power) {
  const std::optional<double> exponent = splat_number(power.operands[1]);
  if (!exponent || power.shape().type() != ElementType::F32) return {};
  if (std::abs(*exponent) > kMaxExponent || 2 * *exponent != std::round(2 * *exponent)) return {};
  const Value wide = b.convert(power.operands[0], ElementType::F64);
  return b.convert(expand_power(b, wide, *exponent), ElementType::F32);
}

constexpr Rule kPowerRules[] = {
    {"exact-power", Op::Power, exact_power},
    {"power-in-double", Op::Power, power_in_double},
};

}  // namespace

Rules power_rules() {
  return kPowerRules;
}

}  // namespace tenfold::passes
