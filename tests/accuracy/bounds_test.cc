// Every promised bound: on all inputs of the unary 16-bit functions, and on samples of the rest.
#include <gtest/gtest.h>

#include <bit>
#include <cmath>
#include <map>
#include <memory>

#include "accuracy/results.h"
#include "ir/element_type.h"
#include "references/catalog.h"

namespace tenfold::accuracy {
namespace {

using references::Promise;

#ifdef __x86_64__
constexpr const char* kBaselineCpu = "x86-64";
#else
constexpr const char* kBaselineCpu = "generic";
#endif

std::optional<int64_t> samples_for(const Promise& promise) {
  if (is_complex(promise.type)) return 1000;
  if (promise.type == ElementType::F64) return 5000;
  if (is_narrow_float(promise.type) && arity(promise.computation) == 1) return std::nullopt;
  return 100'000;
}

/// Lets the second CPU reuse what MPFR and MPC computed for the first. For one thread.
Reference remembering(const Reference& reference) {
  if (!reference.single) return reference;
  using Key = std::pair<__int128, __int128>;
  const auto known = std::make_shared<std::map<Key, Number>>();
  const auto bits_of = [](Number z) { return std::bit_cast<__int128>(std::complex<double>(z)); };
  return Reference::in_long_double([=](Number x, Number y) {
    const auto [entry, is_new] = known->try_emplace({bits_of(x), bits_of(y)});
    if (is_new) entry->second = reference.single(x, y);
    return entry->second;
  });
}

class Bounds : public testing::TestWithParam<size_t> {};

const std::vector<Promise>& promises() {
  static const std::vector<Promise> all = references::all_promises();
  return all;
}

TEST_P(Bounds, HoldOnTheHostAndWithoutFma) {
  const Promise& promise = promises()[GetParam()];
  const Reference reference = remembering(promise.reference);
  for (const char* cpu : {"", kBaselineCpu}) {
    const Options options = promise.applied_to(
        {.compile = {.threads = 1, .cpu = cpu}, .samples = samples_for(promise)});
    const Report report = measure(promise.computation, promise.type, reference, options);
    std::string mismatches;
    for (const Sample& sample : report.first_mismatches) mismatches += sample.to_string();
    EXPECT_EQ(report.mismatches, 0) << "for the CPU '" << cpu << "'\n" << mismatches;
    EXPECT_GE(report.inputs, options.samples.value_or(65536));
  }
}

INSTANTIATE_TEST_SUITE_P(, Bounds, testing::Range<size_t>(0, promises().size()),
                         [](const auto& test) {
                           const Promise& promise = promises()[test.param];
                           return promise.name + "_" + to_string(promise.type);
                         });

// A bound of 0.5 ULP lets a tie go either way.
TEST(Conversions, RoundTiesToEven) {
  using enum ElementType;
  for (const auto& [from, to] :
       {std::pair{F16, BF16}, {BF16, F16}, {F32, F16}, {F32, BF16}, {F64, F16}, {F64, BF16}}) {
    const Reference rounded = Reference::in_double([grid = Grid(to)](double x) {
      if (!std::isfinite(x)) return x;
      const auto ulp = static_cast<double>(grid.ulp_at(std::abs(x)));
      return std::nearbyint(x / ulp) * ulp;
    });
    for (const char* cpu : {"", kBaselineCpu}) {
      const Report report =
          measure([type = to](const Expr& x) { return convert(x, type); }, from, rounded,
                  {.compile = {.cpu = cpu}, .samples = 50'000, .tolerance = Tolerance()});
      EXPECT_EQ(report.mismatches, 0) << to_string(from) << " to " << to_string(to) << " " << cpu;
    }
  }
}

TEST(ComplexDivide, KeepsItsBoundWithoutFmaWhereRoundingsAddUp) {
  const Number dividend = {257.9626089492991, -4.720581743420808};
  const Number divisor = {257.9626089492998, 4.72058174342082};
  const Inputs inputs(ElementType::C128, 2, {});
  std::vector<Literal> operands = inputs.allocate(kBatch);
  set_number(operands[0], 0, dividend);
  set_number(operands[1], 0, divisor);
  Literal quotient(operands[0].shape());
  compiled_results([](const Expr& z, const Expr& w) { return z / w; }, inputs.type(),
                   {.cpu = kBaselineCpu})
      .produce(0, 1, operands, quotient);
  EXPECT_LE(std::abs(number_at(quotient, 0) - dividend / divisor), 4 * 0x1p-53);
}

TEST(Flushing, GivesZeroForTheCubeRootOfASubnormalNumber) {
  const Report report = measure([](const Expr& x) { return cbrt(x); }, ElementType::F32,
                                Reference::in_double([](double x) { return std::cbrt(x); }),
                                {.compile = {.flush_subnormals = true}, .samples = 1000});
  EXPECT_EQ(report.mismatches, 0);
}

TEST(Flushing, KeepsRemaindersByTinyDivisorsExact) {
  const Report report = measure(
      [](const Expr& x, const Expr& y) { return x % y; }, ElementType::F64,
      Reference::in_long_double([](Number x, Number y) { return std::fmod(x.real(), y.real()); }),
      {.compile = {.flush_subnormals = true}, .samples = 5000, .tolerance = Tolerance()});
  EXPECT_EQ(report.mismatches, 0);
}

}  // namespace
}  // namespace tenfold::accuracy
