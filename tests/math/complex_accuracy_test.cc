// What tests/accuracy leaves out: equal bits in 1 and 8 lanes, and the errors of the composed
// functions, in ULP of the result's magnitude, against the C library's long double ones.
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <complex>

#include "ir/element_type.h"
#include "ir/elements.h"
#include "math/harness.h"
#include "support/fail.h"
#include "support/numbers.h"

namespace tenfold::test {
namespace {

using Complex = std::complex<Real>;

constexpr int kSamples = 500;
constexpr double kBound = 4;
constexpr Real kOne = 1;

struct Case {
  Op op;
  Complex (*reference)(Complex, Complex);
};

constexpr Op kUnary[] = {Op::Abs,  Op::Sqrt, Op::Exp,  Op::Expm1, Op::Log,   Op::Log1p,
                         Op::Sin,  Op::Cos,  Op::Tan,  Op::Sinh,  Op::Cosh,  Op::Tanh,
                         Op::Asin, Op::Acos, Op::Atan, Op::Asinh, Op::Acosh, Op::Atanh};

Complex element_at(const Literal& array, int64_t position) {
  const bool has_imaginary_part = is_complex(array.shape().type());
  return {element_as_double(array, position),
          has_imaginary_part ? element_as_double(array, position, 1) : 0};
}

double error_in_ulps(ElementType part, Complex actual, Complex expected) {
  const Real magnitude = std::abs(expected);
  const bool has_nan = std::isnan(expected.real()) || std::isnan(expected.imag());
  const auto error_of = [&](Real got, Real wanted) -> Real {
    if (std::isnan(got) || std::isnan(wanted))
      return std::isnan(got) == std::isnan(wanted) ? 0 : INFINITY;
    // Beside a NaN, Annex G leaves most signs open.
    if (has_nan) return std::abs(got) == std::abs(round_to(part, wanted)) ? 0 : INFINITY;
    if (got == round_to(part, wanted) && std::isinf(got)) return 0;
    if (std::isinf(round_to(part, magnitude)) && !std::isinf(round_to(part, wanted))) return 0;
    return std::abs(got - wanted) / ulp(part, magnitude);
  };
  return static_cast<double>(
      std::max(error_of(actual.real(), expected.real()), error_of(actual.imag(), expected.imag())));
}

void expect_within(double bound, const Case& function, const std::vector<Literal>& operands) {
  const ElementType type = operands[0].shape().type();
  const FunctionPtr graph = function_of(function.op, operands);
  for (Cpu cpu : {Cpu::Host, Cpu::Baseline}) {
    SCOPED_TRACE(text("{} {} on the {}", to_string(type), to_string(function.op),
                      cpu == Cpu::Host ? "host" : "baseline"));
    const Node& node = *graph->results[0].node;
    const Literal results =
        cpu == Cpu::Host ? run_in_lanes(node, operands, cpu) : run_compiled(node, operands, cpu, 2);
    WorstError worst;
    for (int64_t i = 0; i < results.shape().element_count(); ++i) {
      const Complex expected =
          function.reference(element_at(operands.front(), i), element_at(operands.back(), i));
      const double error = error_in_ulps(real_type(type), element_at(results, i), expected);
      if (error <= worst.ulps) continue;
      worst = {error,
               text("{} and {} gave {}, not ({}, {})", element_to_string(operands.front(), i),
                    element_to_string(operands.back(), i), element_to_string(results, i),
                    expected.real(), expected.imag())};
    }
    EXPECT_LE(worst.ulps, bound) << worst.place;
  }
}

class ComplexAccuracy : public testing::TestWithParam<ElementType> {
 protected:
  std::vector<double> special_parts() const {
    std::vector<double> parts;
    for (double re : special_values(part)) {
      for (double im : special_values(part)) parts.insert(parts.end(), {re, im});
    }
    return parts;
  }

  std::vector<double> sampled_parts() {
    std::vector<double> parts;
    const double log_range = part == ElementType::F32 ? 90 : 712;
    for (int i = 0; i < kSamples; ++i) {
      const double angle = samples.scattered(-20, 2);
      parts.insert(parts.end(), {samples.anywhere(part), samples.anywhere(part)});
      parts.insert(parts.end(), {samples.scattered(-40, 40), samples.scattered(-40, 40)});
      parts.insert(parts.end(), {samples.uniform(-2, 2), samples.uniform(-2, 2)});
      parts.insert(parts.end(), {samples.uniform(-log_range, log_range), samples.uniform(-9, 9)});
      parts.insert(parts.end(), {std::cos(angle), std::sin(angle)});
      parts.insert(parts.end(), {samples.scattered(-50, 0) - 1, samples.scattered(-50, 0)});
    }
    return parts;
  }

  Literal unary_inputs() { return vector_of(type, joined(sampled_parts(), special_parts())); }

  Literal uniform(double limit) {
    std::vector<double> parts(kSamples);
    for (double& x : parts) x = samples.uniform(-limit, limit);
    return vector_of(type, parts);
  }

  const ElementType type = GetParam();
  const ElementType part = real_type(type);
  Samples samples;
};

TEST_P(ComplexAccuracy, LanesGiveTheSameBits) {
  const auto compare_lanes = [](Op op, const std::vector<Literal>& operands) {
    SCOPED_TRACE(to_string(op));
    run_in_lanes(*function_of(op, operands)->results[0].node, operands, Cpu::Host);
  };
  const Literal z = unary_inputs();
  const Literal w = unary_inputs();
  for (Op op : kUnary) compare_lanes(op, {z});
  for (Op op : {Op::Multiply, Op::Divide, Op::Power}) compare_lanes(op, {z, w});
}

TEST_P(ComplexAccuracy, Rsqrt) {
  const Case rsqrt = {Op::Rsqrt, [](Complex z, Complex) { return Complex(1) / std::sqrt(z); }};
  expect_within(kBound, rsqrt, {unary_inputs()});
}

TEST_P(ComplexAccuracy, ComposedFunctionsOnModerateNumbers) {
  const Literal z = uniform(2);
  const Literal w = uniform(2);
  expect_within(kBound, {Op::Sign, [](Complex u, Complex) { return u / std::abs(u); }}, {z});
  expect_within(kBound, {Op::Cbrt, [](Complex u, Complex) { return std::pow(u, kOne / 3); }}, {z});
  expect_within(8, {Op::Logistic, [](Complex u, Complex) { return kOne / (kOne + std::exp(-u)); }},
                {z});
  const auto atan2 = [](Complex y, Complex x) {
    return Complex(0, -1) * std::log((x + Complex(0, 1) * y) / std::sqrt(x * x + y * y));
  };
  expect_within(64, {Op::Atan2, atan2}, {z, w});
}

INSTANTIATE_TEST_SUITE_P(, ComplexAccuracy, testing::Values(ElementType::C64, ElementType::C128),
                         [](const auto& test) { return to_string(test.param); });

}  // namespace
}  // namespace tenfold::test
