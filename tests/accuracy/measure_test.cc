// The tester itself, on computations with known faults.
#include <gmock/gmock.h>

#include <bit>
#include <cmath>
#include <cstdio>

#include "ir/errors.h"
#include "support/file.h"
#include "tenfold/accuracy.h"

namespace tenfold::accuracy {
namespace {

using enum ElementType;
using testing::HasSubstr;

constexpr int64_t kOneInF32 = 0x3F800000;

const Computation kCopy = [](const Expr& x) { return x; };
const Reference kIdentity = Reference::in_double([](double x) { return x; });
const Reference kPreciseIdentity = Reference::in_long_double([](Number x, Number) { return x; });

/// The identity, but `wrong` at `input`.
Computation wrong_at(double input, double wrong) {
  return [=](const Expr& x) { return select(x == input, wrong, x); };
}

Options around_one() {
  return {.begin = kOneInF32 - 300'000, .end = kOneInF32 + 300'000};
}

TEST(Measure, CatchesAFunctionThatIsWrongAtOneInput) {
  const float input = std::bit_cast<float>(0x3F801234);
  const Computation faulty = wrong_at(input, std::bit_cast<float>(0x3F801236));
  for (const Reference& reference : {kIdentity, kPreciseIdentity}) {
    const Report report = measure(faulty, F32, reference, around_one());
    EXPECT_EQ(report.inputs, 600'000);
    EXPECT_EQ(report.mismatches, 1);
    EXPECT_EQ(report.wrong_special_values, 0);
    EXPECT_EQ(report.worst->ulps, 2);
    ASSERT_EQ(report.first_mismatches.size(), 1);
    EXPECT_EQ(report.first_mismatches[0].to_string(),
              "input 1065357876: 1.0005555 [0x3f801234]\n"
              "  expected 1.0005555 [0x3f801234]\n"
              "  actual   1.0005558 [0x3f801236], 2 ULP off\n");
  }
}

TEST(Measure, TriesEveryInputOfSmallTypes) {
  for (const auto& [type, count] : {std::pair{F16, 65536},
                                    {BF16, 65536},
                                    {S16, 65536},
                                    {U8, 256},
                                    {F8E4M3FN, 256},
                                    {F8E5M2FNUZ, 256},
                                    {S4, 16},
                                    {F4E2M1FN, 16}}) {
    SCOPED_TRACE(to_string(type));
    const Report report = measure(wrong_at(3, 1), type, kIdentity);
    EXPECT_EQ(report.inputs, count);
    EXPECT_EQ(report.mismatches, 1);
    EXPECT_EQ(report.worst->operands[0].to_string(), "3");
  }
}

TEST(Measure, NumbersEveryPairByItsBits) {
  const auto faulty = [](const Expr& x, const Expr& y) {
    return select((x == 2) & (y == 3), 0, x + y);
  };
  const Reference sum = Reference::in_double([](double x, double y) { return x + y; });
  const Report report = measure(faulty, F16, sum, {.begin = 0x3FFF0000, .end = 0x40020000});
  ASSERT_EQ(report.mismatches, 1);
  EXPECT_EQ(report.first_mismatches[0].index, 0x40004200);
  EXPECT_EQ(measure(faulty, F16, sum, {.begin = 0xFFFFFFF0}).inputs, 16);
}

TEST(Measure, SeesEveryBitOfWideIntegers) {
  const auto drop_last_bit = [](const Expr& x) { return select(x > int64_t{1} << 62, x & -2, x); };
  const Report report = measure(drop_last_bit, S64, kPreciseIdentity, {.samples = 0});
  EXPECT_EQ(report.mismatches, 2);  // 2^62 + 1 and 2^63 - 1
  EXPECT_EQ(report.worst->ulps, 1);
}

TEST(Measure, CountsFractionsOfAnUlp) {
  const Reference above = Reference::in_double([](double x) { return x + 0x1p-25; });
  EXPECT_EQ(measure(kCopy, F32, above, {.begin = kOneInF32, .end = kOneInF32 + 9}).worst->ulps,
            0.25);
  // The spacing of subnormal numbers does not shrink with them.
  const Reference tiny = Reference::in_long_double([](Number x, Number) { return x + 0x1p-1077L; });
  const Options options = {.samples = 0, .strict_signed_zeros = false};
  EXPECT_EQ(measure(kCopy, F64, tiny, options).worst->ulps, 0.125);
}

TEST(Measure, TakesComplexErrorsInUlpsOfTheMagnitude) {
  const Reference shifted = Reference::in_long_double(
      [](Number z, Number) { return z == Number(2, 0) ? Number(2, 5 * 0x1p-22) : z; });
  const Report report = measure(kCopy, C64, shifted, {.samples = 100});
  ASSERT_EQ(report.mismatches, 2);  // 2 + 0i and 2 - 0i
  EXPECT_EQ(report.worst->ulps, 5);
  EXPECT_THAT(report.worst->to_string(), HasSubstr("(2, 0) [0x40000000 0x00000000]"));
}

TEST(Measure, RefusesAnInfinitePartBesideOneThatOverflows) {
  const Reference huge = Reference::in_long_double([](Number, Number) { return Number(1e60, 1); });
  const auto mismatches = [&](float imaginary) {
    const auto computation = [=](const Expr& x) {
      return make_complex(x + std::numeric_limits<float>::infinity(), x + imaginary);
    };
    return measure(computation, F32, huge, {.end = 1}).mismatches;
  };
  EXPECT_EQ(mismatches(1), 0);
  EXPECT_EQ(mismatches(INFINITY), 1);
}

TEST(Measure, CountsWrongSpecialValuesApart) {
  for (const auto& [input, wrong] : {std::pair<double, double>{1, NAN},
                                     {1, INFINITY},
                                     {INFINITY, 65504},
                                     {INFINITY, -INFINITY},
                                     {0, 0}}) {
    SCOPED_TRACE(testing::Message() << input << " gives " << wrong);
    const Report report = measure(wrong_at(input, wrong), F16, kIdentity);
    EXPECT_EQ(report.mismatches, 1);
    EXPECT_EQ(report.wrong_special_values, 1);
    EXPECT_EQ(report.worst->ulps, 0);
  }
  EXPECT_EQ(measure(wrong_at(0, 0), F16, kIdentity, {.strict_signed_zeros = false}).mismatches, 0);
}

TEST(Measure, WantsInfinityWhereTheResultOverflows) {
  const Reference twice = Reference::in_double([](double x) { return 2 * x; });
  EXPECT_EQ(measure([](const Expr& x) { return x + x; }, F16, twice).mismatches, 0);
  const auto saturating = [](const Expr& x) { return minimum(x + x, 65504); };
  EXPECT_EQ(measure(saturating, F16, twice).wrong_special_values, 1024 + 1);  // the top binade, inf
}

TEST(Measure, AcceptsWhatAnyToleranceAllows) {
  const auto mismatches = [](Tolerance tolerance) {
    return measure(wrong_at(4, 4.5), F16, kIdentity, {.tolerance = tolerance}).mismatches;
  };
  EXPECT_EQ(mismatches({.ulps = 127, .absolute = 0.49, .relative = 0.124}), 1);
  EXPECT_EQ(mismatches({.ulps = 128}), 0);
  EXPECT_EQ(mismatches({.absolute = 0.5}), 0);
  EXPECT_EQ(mismatches({.relative = 0.125}), 0);
}

TEST(Measure, AsksForAWiderToleranceOnlyAfterAMiss) {
  std::vector<Number> asked;
  const auto wider = [&](Number x, Number) {
    asked.push_back(x);
    return Tolerance{.absolute = x.real() < 0 ? 1.0 : 0.0};
  };
  const auto faulty = [](const Expr& x) { return select(abs(x) == 4, x + 0.5, x); };
  const Report report =
      measure(faulty, F16, kIdentity, {.compile = {.threads = 1}, .wider_tolerance = wider});
  EXPECT_THAT(asked, testing::ElementsAre(Number(4), Number(-4)));
  EXPECT_EQ(report.mismatches, 1);
  EXPECT_EQ(report.excused, 1);
}

TEST(Measure, AcceptsFlushesOnRequest) {
  const auto mismatches = [](const std::function<Expr(const Expr&)>& flushed, Flushes flushes) {
    const auto computation = [&](const Expr& x) {
      return select((abs(x) < 0x1p-14) & (x != 0), flushed(x), x);
    };
    return measure(computation, F16, kIdentity, {.flushes = flushes}).mismatches;
  };
  const auto same_sign = [](const Expr& x) { return x * 0; };
  const auto positive = [](const Expr& x) { return abs(x) * 0; };
  const auto normal = [](const Expr& x) { return sign(x) * 0x1p-14; };
  EXPECT_EQ(mismatches(same_sign, Flushes::None), 2046);
  EXPECT_EQ(mismatches(same_sign, Flushes::SameSign), 0);
  EXPECT_EQ(mismatches(normal, Flushes::SameSign), 0);
  EXPECT_EQ(mismatches(positive, Flushes::SameSign), 1023);
  EXPECT_EQ(mismatches(positive, Flushes::EitherSign), 0);
}

TEST(Measure, AcceptsTheFlushesOfTheCompileOption) {
  const Report report = measure([](const Expr& x, const Expr& y) { return x * y; }, F32,
                                Reference::in_double([](double x, double y) { return x * y; }),
                                {.compile = {.flush_subnormals = true}, .samples = 5000});
  EXPECT_EQ(report.mismatches, 0);
  EXPECT_GT(report.excused, 0);
}

TEST(Measure, ListsASubstituteForEachCombinationOfSubnormalParts) {
  std::vector<Sample> samples;
  const Literal both = Literal::of(std::complex<float>(0x1p-149F, -0x1p-149F));
  const auto keep = [&](const Sample& sample) {
    if (sample.operands[0] == both) samples.push_back(sample);
  };
  measure([](const Expr& z) { return z + 1; }, C64, kPreciseIdentity,
          {.samples = 0, .flushes = Flushes::SameSign, .on_mismatch = keep});
  ASSERT_EQ(samples.size(), 1);
  EXPECT_EQ(samples[0].substitutes.size(), 3 * 3 - 1);
  EXPECT_THAT(samples[0].to_string(),
              HasSubstr("as for (0, -1.1754944e-38) [0x00000000 0x80800000]"));
}

std::string whole_report(int threads) {
  std::string text;
  int64_t done = 0;
  const Options options = {.compile = {.threads = threads},
                           .samples = 300'000,
                           .tolerance = Tolerance{.ulps = 0.4999},
                           .on_mismatch = [&](const Sample& sample) { text += sample.to_string(); },
                           .on_progress = [&](int64_t so_far, int64_t) { done = so_far; }};
  const Report report = measure([](const Expr& x) { return x * 0.3F; }, F32,
                                Reference::in_double([](double x) { return x * 0.3F; }), options);
  EXPECT_EQ(done, report.inputs);
  EXPECT_GT(report.mismatches, 10);
  EXPECT_EQ(report.first_mismatches.size(), 10);
  for (const Sample& sample : report.first_mismatches) text += sample.to_string();
  for (const auto& [input, ulps] : report.profile)
    text += testing::PrintToString(std::pair(input, ulps));
  return text + report.worst->to_string() + std::to_string(report.mismatches);
}

TEST(Measure, ReportsTheSameOnAnyNumberOfThreads) {
  EXPECT_EQ(whole_report(1), whole_report(3));
}

TEST(Measure, PassesOnWhatTheReferenceThrows) {
  const Reference failing = Reference::in_double([](double x) {
    if (x == 7) throw Error(Code::Cancelled, {}, "no result for 7");
    return x;
  });
  EXPECT_ERROR(measure(kCopy, F16, failing, {.compile = {.threads = 3}}), "no result for 7");
}

TEST(Measure, RefusesWhatItCannotTry) {
  EXPECT_ERROR(measure(kCopy, F16, kIdentity, {.begin = 65536}), "some of the inputs 0 to 65535");
  EXPECT_ERROR(measure(kCopy, F32, kIdentity, {.samples = -1}), "-1 samples");
  EXPECT_ERROR(measure(kCopy, F16, kIdentity, {.tolerance = Tolerance{NAN}}), "must be 0 or more");
  EXPECT_ERROR(measure(kCopy, C64, kIdentity), "c64 needs one in long double");
  EXPECT_ERROR(measure(kCopy, Token, kIdentity), "must be numbers");
  EXPECT_ERROR(measure(kCopy, F16, {}), "the reference has no function");
  EXPECT_ERROR(measure({}, F16, kIdentity), "the computation has no function");
  EXPECT_ERROR(measure([](const Expr& x) { return tuple({x, x}); }, F16, kIdentity),
               "must keep the dimensions");
}

TEST(Plot, KeepsTheTitleAsText) {
  const std::string path = testing::TempDir() + "accuracy_plot.svg";
  write_plot(path, measure(wrong_at(3, 4), F16, kIdentity), "<a> & \xC3\xA9 \xFF\x01");
  const std::string svg = read_file(path);
  std::remove(path.c_str());
  EXPECT_THAT(svg, HasSubstr("<title>&#60;a&#62; &#38; \xC3\xA9 &#xFFFD;&#xFFFD;</title>"));
  EXPECT_THAT(svg, HasSubstr("65536 inputs, 1 mismatches, worst 512 ULP"));
}

}  // namespace
}  // namespace tenfold::accuracy
