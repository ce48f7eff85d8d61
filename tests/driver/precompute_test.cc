#include <gtest/gtest.h>

#include <string>

#include "driver/stages.h"
#include "llvm/backend.h"
#include "tenfold/text.h"

namespace tenfold {
namespace {

/// `$TABLE` in the text stands for the elements of a constant of 80,000 ones and twos by turns.
Program with_table(std::string text) {
  std::string table = "{1, 2";
  for (int i = 1; i < 40'000; ++i) table += ", 1, 2";
  if (const size_t place = text.find("$TABLE"); place != std::string::npos)
    text.replace(place, 6, table + "}");
  return parse_hlo("HloModule m\n" + text);
}

int64_t count_of(Op op, const Function& function) {
  int64_t count = 0;
  for (const auto& node : function.nodes) {
    count += node->op == op ? 1 : 0;
    for (const FunctionPtr& region : node->regions) count += count_of(op, *region);
  }
  return count;
}

int64_t constant_bytes(const Function& function) {
  int64_t bytes = 0;
  for (const auto& node : function.nodes)
    bytes += node->op == Op::Constant ? node->shape().byte_size() : 0;
  return bytes;
}

Literal scalar(float value) {
  Literal result(Shape::scalar(ElementType::F32));
  *reinterpret_cast<float*>(result.mutable_bytes()) = value;
  return result;
}

// Each of the 100 rows is 1, 2, 1, 2, ..., so the Gram matrix holds 400 * (1 + 4) everywhere.
constexpr std::string_view kGram = R"(
  rows = f32[100,800] reshape(table)
  gram = f32[100,100] dot(rows, rows), lhs_contracting_dims={1}, rhs_contracting_dims={1}
  scale = f32[100,100] broadcast(x), dimensions={}
  scaled = f32[100,100] multiply(gram, scale)
  zero = f32[] constant(0)
  ROOT total = f32[] reduce(scaled, zero), dimensions={0,1}, to_apply=sum
})";

constexpr std::string_view kSum = R"(sum {
  a = f32[] parameter(0)
  b = f32[] parameter(1)
  ROOT c = f32[] add(a, b)
}
)";

Program gram_program(const std::string& x) {
  return with_table(std::string(kSum) + "ENTRY main {\nx = f32[] " + x +
                    "\ntable = f32[80000] constant($TABLE)" + std::string(kGram));
}

TEST(Precomputing, ReplacesAProductOfConstants) {
  const Program program = gram_program("parameter(0)");
  EXPECT_EQ(count_of(Op::Dot, *optimized(program, {}).entry), 0);
  EXPECT_TRUE(compile(program).run({scalar(0.5F)}) == scalar(1e7F));
}

TEST(Precomputing, RunsOnThisMachineForAnother) {
  const FunctionPtr entry =
      run_passes(gram_program("parameter(0)"), {}, backend::find_machine("", "wasm32"));
  EXPECT_EQ(count_of(Op::Dot, *entry), 0);
}

TEST(Precomputing, LeavesAProgramWithoutParameters) {
  EXPECT_EQ(count_of(Op::Dot, *optimized(gram_program("constant(3)"), {}).entry), 1);
}

TEST(Precomputing, ReachesIntoBranches) {
  const Program program = with_table(std::string(kSum) + R"(heavy {
    given = (f32[], f32[80000]) parameter(0)
    x = f32[] get-tuple-element(given), index=0
    table = f32[80000] get-tuple-element(given), index=1)" +
                                     std::string(kGram) + R"(
  light {
    ROOT x = f32[] parameter(0)
  }
  ENTRY main {
    x = f32[] parameter(0)
    zero = f32[] constant(0)
    is_positive = pred[] compare(x, zero), direction=GT
    table = f32[80000] constant($TABLE)
    both = (f32[], f32[80000]) tuple(x, table)
    ROOT y = f32[] conditional(is_positive, both, x), true_computation=heavy, false_computation=light
  })");
  EXPECT_EQ(count_of(Op::Dot, *optimized(program, {}).entry), 0);
  const Executable executable = compile(program);
  EXPECT_TRUE(executable.run({scalar(0.5F)}) == scalar(1e7F));
  EXPECT_TRUE(executable.run({scalar(-2)}) == scalar(-2));
}

/// Adds 2 to a total until the counter compares with `limit` no longer.
Program loop_program(const std::string& direction, const std::string& limit) {
  return with_table(R"(going {
    state = (s32[], f32[]) parameter(0)
    i = s32[] get-tuple-element(state), index=0
    limit = s32[] constant()" +
                    limit + ")\nROOT more = pred[] compare(i, limit), direction=" + direction + R"(
  }
  step {
    state = (s32[], f32[]) parameter(0)
    i = s32[] get-tuple-element(state), index=0
    total = f32[] get-tuple-element(state), index=1
    one = s32[] constant(1)
    two = f32[] constant(2)
    next = s32[] add(i, one)
    larger = f32[] add(total, two)
    ROOT after = (s32[], f32[]) tuple(next, larger)
  }
  ENTRY main {
    x = f32[] parameter(0)
    start = (s32[], f32[]) constant((0, 0))
    end = (s32[], f32[]) while(start), condition=going, body=step
    total = f32[] get-tuple-element(end), index=1
    ROOT y = f32[] add(x, total)
  })");
}

TEST(Precomputing, RunsOnlyLoopsThatAreSureToEndSoon) {
  const Program counted = loop_program("LT", "50000");
  EXPECT_EQ(count_of(Op::While, *optimized(counted, {}).entry), 0);
  EXPECT_TRUE(compile(counted).run({scalar(1)}) == scalar(100'001));
  EXPECT_EQ(count_of(Op::While, *optimized(loop_program("NE", "50000"), {}).entry), 1);
  EXPECT_EQ(count_of(Op::While, *optimized(loop_program("LT", "2000000000"), {}).entry), 1);
}

TEST(Precomputing, KeepsWeightsInTheirNarrowType) {
  const Program program = with_table(R"(ENTRY main {
    x = f32[80000] parameter(0)
    codes = s8[80000] constant($TABLE)
    wide = f32[80000] convert(codes)
    weights = f32[80000] multiply(wide, wide)
    ROOT y = f32[80000] multiply(x, weights)
  })");
  EXPECT_EQ(constant_bytes(*optimized(program, {}).entry), 80'000);
}

TEST(Precomputing, AddsLittleToAnObjectFile) {
  const Program program = with_table(R"(ENTRY main {
    x = f32[100000] parameter(0)
    steps = f32[100000] iota(), iota_dimension=0
    wave = f32[100000] sine(steps)
    ROOT y = f32[100000] multiply(x, wave)
  })");
  EXPECT_EQ(constant_bytes(*optimized(program, {}).entry), 400'000);
  EXPECT_EQ(constant_bytes(*run_passes(program, {}, backend::find_machine())), 0);
}

TEST(Precomputing, DoesNotMultiplyAConstant) {
  const Program program = with_table(R"(ENTRY main {
    x = f32[80000] parameter(0)
    table = f32[80000] constant($TABLE)
    a = f32[80000] sine(table)
    b = f32[80000] cosine(table)
    c = f32[80000] tanh(table)
    xa = f32[80000] multiply(x, a)
    xb = f32[80000] multiply(xa, b)
    ROOT y = f32[80000] multiply(xb, c)
  })");
  EXPECT_EQ(constant_bytes(*run_passes(program, {}, backend::find_machine())), 2 * 320'000);
}

}  // namespace
}  // namespace tenfold
