#include "math/arithmetic.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>

#include "support/fail.h"

namespace tenfold::math {
namespace {

/// Of all results of a function, in one lane.
constexpr int64_t kMostResultBytes = 32;

uint64_t bits_of_number(Value model, double number) {
  if (is_f32(model)) return std::bit_cast<uint32_t>(static_cast<float>(number));
  return std::bit_cast<uint64_t>(number);
}

uint64_t sign_mask(Value x) {
  return uint64_t{1} << (x.type().bits() - 1);
}

// `product - a * b` by Dekker's method. It is +0 when the product is exact, so subtracting it keeps
// the sign of a zero.
Value excess_of_product(Value product, Value a, Value b) {
  const Pair x = split(a);
  const Pair y = split(b);
  return product - x.high * y.high - x.high * y.low - x.low * y.high - x.low * y.low;
}

}  // namespace

bool is_f32(Value x) {
  return x.type().scalar == Scalar::F32;
}

bool has_fma(Value x) {
  return x.builder().features().fma;
}

Value constant_like(Value model, Operand number) {
  return model.builder().constant(model.type(), number);
}

int mantissa_bits(Value x) {
  return is_f32(x) ? 23 : 52;
}

int exponent_bias(Value x) {
  return is_f32(x) ? 127 : 1023;
}

double smallest_normal(Value x) {
  return two_to(1 - exponent_bias(x));
}

double two_to(int exponent) {
  return std::ldexp(1.0, exponent);
}

Value to_bits(Value x) {
  return bitcast(x, x.type().as_unsigned().scalar);
}

Value from_bits(Value bits) {
  return bitcast(bits, bits.type().bits() == 32 ? Scalar::F32 : Scalar::F64);
}

Value has_sign_bit(Value x) {
  return bitcast(x, x.type().as_signed().scalar) < 0;
}

Value flip_sign(Value x, Value sign) {
  return from_bits(to_bits(x) ^ (to_bits(sign) & sign_mask(sign)));
}

// Moves `high` to the least signed integer, which leaves the range at the very top. One signed
// comparison, the only kind that some vector units have, then tests both ends.
Value is_outside(Value x, double low, double high) {
  const uint64_t shift = sign_mask(x) - bits_of_number(x, high);
  const Value moved = bitcast(to_bits(x) + shift, x.type().as_signed().scalar);
  return moved < bits_of_number(x, low) + shift;
}

Value inward_scale(Value magnitude, int shift) {
  return select(magnitude < 1.0, constant_like(magnitude, two_to(shift)), two_to(-shift));
}

Value scale_for_squares(Value x, Value y, double power) {
  const Value larger = max(abs(x), abs(y));
  return select(is_outside(larger, 0x1p-400, 0x1p400),
                inward_scale(larger, static_cast<int>(kScaleForSquaresExponent * power)), 1.0);
}

Value widen(Value x) {
  return convert(x, Scalar::F64);
}

Value narrow(Value x) {
  return convert(x, Scalar::F32);
}

Value round_like(Value model, Value x) {
  return convert(x, model.type().scalar);
}

Value horner(Value x, std::span<const double> coefficients) {
  Value sum = constant_like(x, coefficients.back());
  for (size_t i = coefficients.size() - 1; i-- > 0;) sum = multiply_add(sum, x, coefficients[i]);
  return sum;
}

Value estrin(Value x, std::span<const double> coefficients) {
  Values terms;
  for (double coefficient : coefficients) terms.push_back(constant_like(x, coefficient));
  for (Value power = x; terms.size() > 1; power = power * power) {
    Values combined;
    for (size_t i = 0; i + 1 < terms.size(); i += 2) {
      combined.push_back(multiply_add(terms[i + 1], power, terms[i]));
    }
    if (terms.size() % 2 == 1) combined.push_back(terms.back());
    terms = std::move(combined);
  }
  return terms.front();
}

Value polynomial(Value x, std::span<const double> coefficients) {
  // The largest terms are added one by one, so that few roundings have their size.
  const size_t leading = is_f32(x) ? 3 : 1;
  constexpr size_t kFewestInTree = 5;
  if (coefficients.size() < leading + kFewestInTree) return horner(x, coefficients);
  Value sum = estrin(x, coefficients.subspan(leading));
  for (size_t i = leading; i-- > 0;) sum = multiply_add(sum, x, coefficients[i]);
  return sum;
}

Value polynomial(Value x, const Series& coefficients) {
  return polynomial(x, coefficients(x));
}

Value wide_polynomial(Value x, const Series& coefficients, Value model) {
  return polynomial(x, coefficients(model));
}

Pair exact_sum(Value a, Value b) {
  const Value sum = a + b;
  const Value share_of_b = sum - a;
  return {sum, (a - (sum - share_of_b)) + (b - share_of_b)};
}

Pair exact_ordered_sum(Value a, Value b) {
  const Value sum = a + b;
  return {sum, (a - sum) + b};
}

Pair exact_product(Value a, Value b) {
  const Value product = a * b;
  return {product, has_fma(a) ? fma(a, b, -product) : -excess_of_product(product, a, b)};
}

Pair split(Value x) {
  const int low_bits = mantissa_bits(x) / 2 + 1;
  const Value high = from_bits(to_bits(x) & -(int64_t{1} << low_bits));
  return {high, x - high};
}

Value residual(Value a, Value b, Value c) {
  if (has_fma(a)) return fma(a, b, c);
  const Value product = a * b;
  return (product + c) - excess_of_product(product, a, b);
}

Pair operator*(const Pair& a, Value b) {
  const Pair product = exact_product(a.high, b);
  return {product.high, multiply_add(a.low, b, product.low)};
}

Pair operator*(const Pair& a, const Pair& b) {
  const Pair product = a * b.high;
  return {product.high, multiply_add(a.high, b.low, product.low)};
}

Pair operator+(const Pair& a, const Pair& b) {
  const Pair sum = exact_sum(a.high, b.high);
  return {sum.high, sum.low + (a.low + b.low)};
}

Pair ordered_sum(const Pair& a, const Pair& b) {
  const Pair sum = exact_ordered_sum(a.high, b.high);
  return {sum.high, sum.low + (a.low + b.low)};
}

Pair operator/(const Pair& a, const Pair& b) {
  const Value inverse = 1.0 / b.high;
  const Value quotient = a.high * inverse;
  const Value left = residual(-quotient, b.high, a.high) + multiply_add(-quotient, b.low, a.low);
  return {quotient, left * inverse};
}

Value reciprocal(const Pair& x) {
  const Value inverse = 1.0 / x.high;
  const Value error =
      multiply_add(-inverse, x.low, residual(-inverse, x.high, constant_like(inverse, 1)));
  return multiply_add(inverse, error, inverse);
}

Values patch(const Values& usual, const Values& arguments, const RareCase& rare) {
  Values passed = arguments;
  passed.insert(passed.end(), usual.begin(), usual.end());
  const auto body = [&](const Values& received) {
    const Values inner(received.begin(), received.begin() + std::ssize(arguments));
    // Testing again costs less than having the caller keep the lanes' flags for us.
    const Value applies = rare.applies(inner);
    Values results = rare.results(inner);
    for (size_t i = 0; i < results.size(); ++i) {
      results[i] = select(applies, results[i], received[inner.size() + i]);
    }
    return results;
  };
  kernel::Builder& builder = arguments.front().builder();
  return builder.call_if(any(rare.applies(arguments)), usual, rare.name, passed, body);
}

Value patch(Value usual, Value x, std::string_view name, Value (*applies)(Value),
            Value (*result)(Value)) {
  const auto test = [&](const Values& arguments) { return applies(arguments[0]); };
  const auto body = [&](const Values& arguments) { return Values{result(arguments[0])}; };
  return patch({usual}, {x}, {name, test, body}).front();
}

Values lane_by_lane(Value x, std::string_view name, kernel::Builder::PureBody body) {
  kernel::Builder& builder = x.builder();
  const Value inputs = builder.table(Values{x});
  const Value outputs = builder.local(kMostResultBytes * x.lanes());
  std::vector<std::pair<kernel::Type, Value>> arrays;
  builder.for_range(x.lanes(), [&](Value lane) {
    const Value input = load(x.type().with_lanes(1), offset(inputs, lane * x.type().bytes()));
    int64_t start = 0;
    for (Value result : builder.call(name, {input}, body)) {
      const kernel::Type type = result.type().with_lanes(x.lanes());
      arrays.emplace_back(type, offset(outputs, start));
      store(offset(arrays.back().second, lane * type.bytes()), result);
      start += int64_t{type.bytes()} * type.lanes;
    }
    TENFOLD_ASSERT(start <= kMostResultBytes * x.lanes());
  });
  Values results;
  for (const auto& [type, pointer] : arrays) results.push_back(load(type, pointer));
  return results;
}

Values with_equal_lanes(Values values) {
  int lanes = 1;
  for (Value value : values) lanes = std::max(lanes, value.lanes());
  for (Value& value : values) value = splat(value, lanes);
  return values;
}

}  // namespace tenfold::math
