// What tests/accuracy leaves out: equal bits in 1 and 8 lanes, and the errors of the rarer
// functions, against the interpreter's or the C library's long double ones.
#include <gtest/gtest.h>

#include <cmath>
#include <numbers>

#include "interpreter/special_functions.h"
#include "ir/element_type.h"
#include "ir/elements.h"
#include "math/harness.h"
#include "support/fail.h"

namespace tenfold::test {
namespace {

constexpr int kSamples = 3000;

struct Case {
  Op op;
  Real (*reference)(Real, Real);
  double f32_bound;
  double f64_bound;
};

constexpr Op kUnary[] = {Op::Exp,    Op::Exp2,   Op::Expm1,    Op::Log,  Op::Log1p, Op::Log2,
                         Op::Rsqrt,  Op::Cbrt,   Op::Sin,      Op::Cos,  Op::Tan,   Op::Asin,
                         Op::Acos,   Op::Atan,   Op::Sinh,     Op::Cosh, Op::Tanh,  Op::Asinh,
                         Op::Acosh,  Op::Atanh,  Op::Logistic, Op::Erf,  Op::Erfc,  Op::ErfInv,
                         Op::Lgamma, Op::Digamma};

const Case kBessel = {Op::BesselI1e, [](Real x, Real) { return interpreter::bessel_i1e(x); }, 1, 6};
const Case kZeta = {Op::Zeta, interpreter::zeta, 1, 14};
const Case kPolygamma = {Op::Polygamma, interpreter::polygamma, 1, 16};
const Case kPower = {Op::Power, [](Real x, Real y) { return std::pow(x, y); }, 1, 1};

double bound_of(const Case& function, ElementType type) {
  if (type == ElementType::F64) return function.f64_bound;
  return type == ElementType::F32 ? function.f32_bound : 0.501;
}

double error_in_ulps(ElementType type, double actual, Real expected) {
  if (std::isnan(expected) || std::isnan(actual)) {
    return std::isnan(expected) == std::isnan(actual) ? 0 : INFINITY;
  }
  if (std::signbit(actual) != std::signbit(expected)) return INFINITY;
  if (std::isinf(actual) || std::isinf(expected) || expected == 0) {
    return actual == round_to(type, expected) ? 0 : INFINITY;
  }
  return static_cast<double>(std::abs(actual - expected) / ulp(type, std::abs(expected)));
}

void expect_within_bound(const Case& function, const std::vector<Literal>& operands,
                         std::optional<double> constant = std::nullopt) {
  const ElementType type = operands[0].shape().type();
  const FunctionPtr graph = function_of(function.op, operands, constant);
  for (Cpu cpu : {Cpu::Host, Cpu::Baseline}) {
    SCOPED_TRACE(text("{} {} on the {}", to_string(type), to_string(function.op),
                      cpu == Cpu::Host ? "host" : "baseline"));
    const Literal results = run_in_lanes(*graph->results[0].node, operands, cpu);
    WorstError worst;
    for (int64_t i = 0; i < results.shape().element_count(); ++i) {
      const double x = element_as_double(operands.front(), i);
      const double y = constant.value_or(element_as_double(operands.back(), i));
      const double actual = element_as_double(results, i);
      const double error = error_in_ulps(type, actual, function.reference(x, y));
      if (error > worst.ulps) worst = {error, text("({:a}, {:a}) gave {:a}", x, y, actual)};
    }
    EXPECT_LE(worst.ulps, bound_of(function, type)) << worst.place;
  }
}

void expect_same_bits_in_lanes(Op op, const std::vector<Literal>& operands) {
  SCOPED_TRACE(to_string(op));
  const FunctionPtr graph = function_of(op, operands);
  for (Cpu cpu : {Cpu::Host, Cpu::Baseline}) run_in_lanes(*graph->results[0].node, operands, cpu);
}

class RealAccuracy : public testing::TestWithParam<ElementType> {
 protected:
  // The logarithm of the least subnormal, and a little more.
  double log_range() const { return type == ElementType::F32 ? 105 : 746; }

  Literal unary_inputs() {
    std::vector<double> x = special_values(type);
    // The floats that come closest to a multiple of pi/2.
    x.insert(x.end(), {0x1.f37c8ap+95, 0x1.6ac5b262ca1ffp+849});
    for (int i = 0; i < kSamples; ++i) {
      const double near_one = 1 + samples.scattered(-info(type).mantissa_bits, 0);
      const double quarter_turns = std::round(samples.scattered(0, 30));
      x.insert(x.end(), {samples.anywhere(type), samples.scattered(-30, 30), samples.uniform(-1, 1),
                         samples.uniform(-6, 6), samples.uniform(-log_range(), log_range()),
                         near_one, -near_one, quarter_turns * std::numbers::pi / 2});
    }
    return vector_of(type, x);
  }

  std::vector<Literal> binary_inputs() {
    std::vector<double> xs;
    std::vector<double> ys;
    const auto add = [&](double x, double y) {
      xs.push_back(x);
      ys.push_back(y);
    };
    for (double x : special_values(type)) {
      for (double y : special_values(type)) add(x, y);
    }
    for (int i = 0; i < kSamples; ++i) {
      const double anywhere = samples.anywhere(type);
      const double moderate = samples.uniform(-4, 4);
      const double near_one = 1 + samples.scattered(-info(type).mantissa_bits, -1);
      add(anywhere, samples.anywhere(type));
      add(anywhere, anywhere * samples.scattered(-12, 12));
      add(moderate, samples.uniform(-4, 4));
      add(moderate, std::round(samples.uniform(-40, 40)));
      // Powers from underflow to overflow.
      for (double base : {std::abs(anywhere), std::abs(moderate), near_one}) {
        add(base, samples.uniform(-log_range(), log_range()) / std::log(base));
      }
    }
    return {vector_of(type, xs), vector_of(type, ys)};
  }

  const ElementType type = GetParam();
  Samples samples;
};

TEST_P(RealAccuracy, LanesGiveTheSameBits) {
  const Literal x = unary_inputs();
  for (Op op : kUnary) expect_same_bits_in_lanes(op, {x});
  const std::vector<Literal> pairs = binary_inputs();
  for (Op op : {Op::Power, Op::Atan2, Op::Remainder}) expect_same_bits_in_lanes(op, pairs);
}

TEST_P(RealAccuracy, Bessel) {
  expect_within_bound(kBessel, {unary_inputs()});
}

TEST_P(RealAccuracy, ZetaAndPolygamma) {
  std::vector<double> exponents;
  std::vector<double> orders;
  std::vector<double> arguments;
  for (int i = 0; i < kSamples; ++i) {
    exponents.push_back(1 + std::abs(samples.scattered(-10, 4)));
    orders.push_back(std::round(samples.uniform(1, 16)));
    arguments.push_back(i % 2 == 0 ? samples.uniform(0, 20) : std::abs(samples.scattered(-30, 30)));
  }
  const Literal x = vector_of(type, arguments);
  expect_within_bound(kZeta, {vector_of(type, exponents), x});
  expect_within_bound(kPolygamma, {vector_of(type, orders), x});
}

TEST_P(RealAccuracy, PowersWithConstantExponents) {
  const Literal x = unary_inputs();
  for (double exponent : {0.0, 1.0, 2.0, -1.0, 0.5, -0.5, 1.5, -1.5, -2.0, 3.0, -7.5, 8.0, 0.25}) {
    SCOPED_TRACE(exponent);
    expect_within_bound(kPower, {x, x}, exponent);
  }
}

TEST(NarrowFloatAccuracy, BesselOnEveryFifthNumber) {
  for (ElementType type : {ElementType::F16, ElementType::BF16}) {
    std::vector<double> numbers = special_values(type);
    for (uint64_t bits = 0; bits < 65536; bits += 5) numbers.push_back(decode_float(type, bits));
    expect_within_bound(kBessel, {vector_of(type, numbers)});
  }
}

INSTANTIATE_TEST_SUITE_P(, RealAccuracy, testing::Values(ElementType::F32, ElementType::F64),
                         [](const auto& test) { return to_string(test.param); });

}  // namespace
}  // namespace tenfold::test
