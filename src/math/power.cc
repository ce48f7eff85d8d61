// Powers and roots.
#include "math/power.h"

#include <cmath>
#include <optional>
#include <string>

#include "math/exponential.h"
#include "math/logarithm.h"
#include "math/real.h"
#include "support/fail.h"

namespace tenfold::math {
namespace {

// Constant exponents up to this size are cheaper as products.
constexpr double kLargestProductExponent = 8;

// a^y for a positive, finite `a` and a finite `y`.
Value power_of_magnitude(Value a, Value y) {
  if (is_f32(a)) return narrow(exp_for_f32(widen(y) * log_for_f32(widen(a))));
  return exp(precise_log(a) * y);
}

// x^y by the rules of IEEE 754, given what power_of_magnitude makes of |x| and y.
Value apply_special_cases(Value x, Value y, Value magnitude) {
  const Value a = abs(x);
  const Value is_limit = equal(a, 0.0) | is_infinite(x) | is_infinite(y);
  const Value limit = select((a > 1.0) ^ (y < 0.0), constant_like(x, INFINITY), 0.0);
  Value result = select(is_limit, limit, magnitude);
  result = select(equal(a, 1.0), 1.0, result);

  const Value is_whole = equal(trunc(y), y);
  const Value is_odd = is_whole & not_equal(trunc(0.5 * y), 0.5 * y);
  result = select(is_odd, copy_sign(result, x), result);
  result = select((x < 0.0) & is_finite(x) & ~is_whole, NAN, result);
  result = select(is_nan(x) | is_nan(y), x + y, result);
  return select(equal(x, 1.0) | equal(y, 0.0), 1.0, result);
}

Value general_power(Value x, Value y) {
  const Value magnitude = power_of_magnitude(abs(x), y);
  const auto is_rare = [](const Values& in) {
    return ~((in[0] > 0.0) & (in[0] < INFINITY) & is_finite(in[1]));
  };
  const auto special = [](const Values& in) {
    return Values{apply_special_cases(in[0], in[1], in[2])};
  };
  return patch({magnitude}, {x, y, magnitude}, {"pow.special", is_rare, special}).front();
}

Value shared_power(Value x, Value y) {
  const auto body = [](const Values& in) { return Values{general_power(in[0], in[1])}; };
  return x.builder().call("pow", {x, y}, body).front();
}

// x^(halves/2) in twice the precision, for three or more halves.
Pair product_power(Value x, int halves) {
  if (halves == 4) return exact_product(x, x);
  if (halves == 3) {
    // The true root is greater by (x - root^2) / (2 root).
    const Value root = sqrt(x);
    const Pair product = exact_product(x, root);
    return {product.high, multiply_add(0.5 * root, residual(-root, root, x), product.low)};
  }
  if (halves % 4 != 0) return product_power(x, halves - 2) * x;
  const Pair root = product_power(x, halves / 2);
  return root * root;
}

Value power_by_products(Value x, double exponent) {
  const Pair product = product_power(x, static_cast<int>(2 * std::abs(exponent)));
  const Value usual = exponent < 0 ? reciprocal(product) : product.rounded();

  // Within these bounds neither the products nor their low parts leave the normal range.
  const int reach =
      static_cast<int>((exponent_bias(x) - mantissa_bits(x) - 4) / std::abs(exponent));
  const bool is_whole = exponent == std::trunc(exponent);
  const auto is_rare = [&](const Values& in) {
    return is_outside(is_whole ? abs(in[0]) : in[0], two_to(-reach), two_to(reach));
  };
  const auto general = [&](const Values& in) {
    return Values{shared_power(in[0], constant_like(in[0], exponent))};
  };
  const std::string name = text("pow.{}.rare", exponent);
  return patch({usual}, {x}, {name, is_rare, general}).front();
}

std::optional<Value> power_by_constant(Value x, double exponent) {
  if (exponent == 0) return constant_like(x, 1);
  if (exponent == 1) return x;
  if (exponent == 2) return x * x;
  if (exponent == -1) return 1.0 / x;
  if (std::abs(exponent) == 0.5) {
    // Unlike the roots, pow ignores the signs of -0 and -inf.
    const Value base = select(equal(x, -INFINITY), INFINITY, x + 0.0);
    return exponent > 0 ? sqrt(base) : rsqrt(base);
  }
  if (std::abs(exponent) <= kLargestProductExponent && 2 * exponent == std::trunc(2 * exponent)) {
    return power_by_products(x, exponent);
  }
  return std::nullopt;
}

// 1/sqrt(x) = y / sqrt(1 - e) for e = 1 - x y^2. Each term of that series adds as many good bits as
// `y` has.
Value refined_rsqrt(Value y, Value e, size_t terms) {
  static constexpr double kBinomial[] = {1.0 / 2, 3.0 / 8, 5.0 / 16};
  return multiply_add(y * e, horner(e, std::span(kBinomial).first(terms)), y);
}

Value rsqrt_step(Value x, Value y, size_t terms) {
  return refined_rsqrt(y, multiply_add(-(x * y), y, 1.0), terms);
}

// A float's bits are nearly its logarithm, so minus half of them is within 3.5% of 1/sqrt(x).
Value rsqrt_guess(Value x) {
  const double offset = 1.5 * (exponent_bias(x) - 0.045) * two_to(mantissa_bits(x));
  return from_bits(static_cast<int64_t>(offset) - (to_bits(x) >> 1));
}

// For a positive, normal `x`. Multipliers have several times the throughput of the divider.
Value usual_rsqrt(Value x) {
  // Taking the root last halves the division's error: 0.86 ULP in all, where 1/sqrt(x) has 1.5.
  if (!has_fma(x)) return sqrt(1.0 / x);
  const size_t terms = is_f32(x) ? 2 : 3;
  const Value y = rsqrt_step(x, rsqrt_guess(x), terms);
  const Pair root = exact_product(x, y);
  return refined_rsqrt(y, fma(-root.low, y, fma(-root.high, y, 1.0)), terms);
}

}  // namespace

Value pow(Value x, Value y) {
  const Values operands = with_equal_lanes({x, y});
  if (const std::optional<double> exponent = y.float_constant()) {
    if (const auto result = power_by_constant(operands[0], *exponent)) return *result;
  }
  return is_f32(x) ? general_power(operands[0], operands[1])
                   : shared_power(operands[0], operands[1]);
}

Value rsqrt_for_f32(Value x) {
  return rsqrt_step(x, rsqrt_step(x, rsqrt_guess(x), 2), 2);
}

Value rsqrt(Value x) {
  const auto is_rare = [](Value y) {
    return is_outside(y, smallest_normal(y), 1 / smallest_normal(y));
  };
  const auto rescaled = [](Value y) {
    const Value scale = inward_scale(y, 32);
    return select(y > 0.0, sqrt(1.0 / (y * scale * scale)) * scale, 1.0 / sqrt(y));
  };
  return patch(usual_rsqrt(x), x, "rsqrt.rare", is_rare, rescaled);
}

Value cbrt(Value x) {
  const Value scale = inward_scale(abs(x), is_f32(x) ? 21 : 42);
  const Value a = abs(x) * (scale * scale * scale);

  // A float's bits are nearly its logarithm, so a third of them is within 3.3% of the root.
  const int half_width = x.type().bits() / 2;
  const Value third = (to_bits(a) >> half_width) * ((int64_t{1} << half_width) / 3);
  const double offset = (exponent_bias(x) * 2.0 / 3 - 0.033) * two_to(mantissa_bits(x));
  Value root = from_bits(third + static_cast<int64_t>(offset));

  // Each of Halley's steps triples the good bits, and one of Newton's with an exact residual ends.
  for (int step = is_f32(x) ? 1 : 2; step > 0; --step) {
    const Value cube = root * root * root;
    root = root * ((cube + a + a) / (cube + cube + a));
  }
  const Pair square = exact_product(root, root);
  const Value excess = multiply_add(square.low, root, residual(square.high, root, -a));
  root = root - excess / (3.0 * square.high);
  // Where subnormal numbers are flushed, they count as zeros and the sum makes them so.
  return select(is_finite(x) & not_equal(x, 0.0), copy_sign(root / scale, x), x + x);
}

Value hypot(Value x, Value y) {
  const auto norm = [](Value a, Value b) { return a * a + b * b; };
  Value result;
  if (is_f32(x)) {
    const Value square = norm(widen(x), widen(y));
    result = narrow(square * rsqrt_for_f32(square));
  } else {
    const Value scale = scale_for_squares(x, y);
    result = sqrt(norm(x * scale, y * scale)) * scale_for_squares(x, y, -1);
  }
  return select(is_infinite(x) | is_infinite(y), INFINITY, result);
}

}  // namespace tenfold::math
