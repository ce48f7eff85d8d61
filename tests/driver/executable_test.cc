#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <array>
#include <latch>
#include <numeric>
#include <thread>

#include "cpu/lower.h"
#include "driver/saved_code.h"
#include "driver/saved_image.h"
#include "driver/stages.h"
#include "driver/workspace.h"
#include "ir/errors.h"
#include "llvm/machine.h"
#include "passes/pipeline.h"
#include "support/fail.h"
#include "tenfold/executable.h"
#include "tenfold/text.h"

namespace tenfold {
namespace {

using testing::HasSubstr;

constexpr const char* kLayer = R"(
  x = f32[200,300] parameter(0)
  w = f32[300,100] parameter(1)
  p = f32[200,100] dot(x, w), lhs_contracting_dims={1}, rhs_contracting_dims={0}
  ROOT y = f32[200,100] abs(p))";

constexpr const char* kCustomCall = R"(x = s32[3] parameter(0)
  doubled = s32[3] add(x, x)
  y = s32[3] custom-call(doubled), custom_call_target="reverse"
  ROOT z = s32[3] add(x, y))";

using test::error_of;

TEST(Executable, RunsFromManyThreadsAtOnce) {
  const Executable layer = compile(parse_hlo(kLayer), {.threads = 2});
  const Literal w = Literal::full({ElementType::F32, {300, 100}}, -2);
  std::vector<std::jthread> threads;
  for (int id = 1; id <= 4; ++id) {
    threads.emplace_back([&, id] {
      const Literal x = Literal::full({ElementType::F32, {200, 300}}, id);
      const Literal expected = Literal::full({ElementType::F32, {200, 100}}, 600 * id);
      for (int round = 0; round < 20; ++round) EXPECT_TRUE(layer.run({x, w}) == expected);
    });
  }
}

TEST(Executable, FlushesSubnormalsOnEveryThreadOnlyIfAsked) {
  const Program square =
      parse_hlo("x = f32[2000000] parameter(0)\nROOT y = f32[2000000] multiply(x, x)");
  const auto full = [&](double number) { return Literal::full(square.result_shape, number); };
  const Executable flushing = compile(square, {.threads = 2, .flush_subnormals = true});
  EXPECT_TRUE(flushing.run({full(0x1p-70)}) == full(0));
  EXPECT_TRUE(flushing.run({full(0x1p-60)}) == full(0x1p-120));
  EXPECT_TRUE(compile(square, {.threads = 2}).run({full(0x1p-70)}) == full(0x1p-140));
}

TEST(Executable, RunsOnTheCallersBuffersAndChecksThem) {
  const Executable negate =
      compile(parse_hlo("x = s32[3] parameter(0)\nROOT y = s32[3] negate(x)"));
  const std::array<int32_t, 3> in = {1, 2, 3};
  std::array<int32_t, 4> out = {0, 0, 0, 9};
  const std::array<const void*, 1> arguments = {in.data()};
  negate.run(arguments, std::array<void*, 1>{out.data()});
  EXPECT_EQ(out, (std::array<int32_t, 4>{-1, -2, -3, 9}));
  EXPECT_THAT(error_of([&] { negate.run(arguments, std::array<void*, 1>{nullptr}); }),
              HasSubstr("result 0 is null, but must hold s32[3]"));
  EXPECT_THAT(error_of([&] { negate.run(arguments, {}); }), HasSubstr("but 0 buffers"));
}

TEST(Executable, CallsTheHostAndPassesOnItsErrors) {
  const Program program = parse_hlo(kCustomCall, "model.hlo");
  CompileOptions options;
  options.custom_calls["reverse"] = [](const Node& node, auto operands, auto results) {
    const auto* from = static_cast<const int32_t*>(operands[0]);
    if (from[0] < 0) throw Error(Code::InvalidArgument, node.location, "negative");
    std::reverse_copy(from, from + 3, static_cast<int32_t*>(results[0]));
  };
  const Executable executable = compile(program, options);
  EXPECT_THAT(error_of([&] { executable.run({parse_literal("s32[3] {-1, 2, 3}")}); }),
              HasSubstr("model.hlo:3:3: error: negative"));
  EXPECT_TRUE(executable.run({parse_literal("s32[3] {1, 2, 3}")}) ==
              parse_literal("s32[3] {7, 6, 5}"));
  EXPECT_THAT(error_of([&] { compile(program); }), HasSubstr("the target 'reverse'"));
}

TEST(Executable, NamesTheOpThatNeedsTooMuchMemory) {
  const Executable executable = compile(parse_hlo(R"(x = f32[] parameter(0)
    wide = f32[3000000,3000000] broadcast(x), dimensions={}
    noise = f32[3000000,3000000] iota(), iota_dimension=0
    big = f32[3000000,3000000] add(wide, noise)
    square = f32[3000000,3000000] dot(big, big), lhs_contracting_dims={1}, rhs_contracting_dims={0}
    ROOT corner = f32[1,1] slice(square), slice={[0:1], [0:1]})",
                                                  "big.hlo"));
  EXPECT_THAT(error_of([&] { executable.run({parse_literal("f32[] 1")}); }),
              testing::ContainsRegex("big.hlo:[45]:5: error: out of memory"));
}

TEST(Executable, UpdatesAnAliasedArgumentInPlace) {
  const Program program = parse_hlo(R"(x = s32[100] parameter(0)
    backwards = s32[100] reverse(x), dimensions={0}
    one = s32[1] constant({7})
    at = s32[] constant(3)
    updated = s32[100] dynamic-update-slice(x, one, at)
    ROOT both = (s32[100], s32[100]) tuple(backwards, updated))");
  for (int result : {0, 1}) {
    const Executable executable = compile(program, {.aliases = {{0, result}}});
    std::array<std::array<int32_t, 100>, 2> out{};
    std::iota(out[result].begin(), out[result].end(), 0);
    executable.run(std::array<const void*, 1>{out[result].data()},
                   std::array<void*, 2>{out[0].data(), out[1].data()});
    for (int i = 0; i < 100; ++i) {
      EXPECT_EQ(out[0][i], 99 - i);
      EXPECT_EQ(out[1][i], i == 3 ? 7 : i);
    }
  }
  EXPECT_THAT(error_of([&] { compile(program, {.aliases = {{0, 2}}}); }),
              HasSubstr("there are 1 and 2"));
}

TEST(Executable, StopsAnEndlessLoopWhenCancelled) {
  const Executable endless = compile(parse_hlo(R"(
    positive {
      x = f32[] parameter(0)
      zero = f32[] constant(0)
      ROOT above = pred[] compare(x, zero), direction=GT
    }
    root {
      x = f32[] parameter(0)
      ROOT y = f32[] sqrt(x)
    }
    ENTRY main {
      x = f32[] parameter(0)
      ROOT y = f32[] while(x), condition=positive, body=root
    })"));
  std::atomic<bool> cancel = false;
  const std::jthread canceller([&] { cancel = true; });
  const float in = 2;
  float out = 0;
  EXPECT_THAT(error_of([&] {
                endless.run(std::array<const void*, 1>{&in}, std::array<void*, 1>{&out}, &cancel);
              }),
              HasSubstr("cancelled"));
}

TEST(Executable, StopsTheEndlessLoopsOfTilesWhenCancelled) {
  const Program program = parse_hlo(R"(
    always {
      x = f32[8192] parameter(0)
      ROOT yes = pred[] constant(true)
    }
    root {
      x = f32[8192] parameter(0)
      ROOT y = f32[8192] sqrt(x)
    }
    ENTRY main {
      x = f32[8192] parameter(0)
      ROOT y = f32[8192] while(x), condition=always, body=root
    })");
  ASSERT_THAT(show(program, Stage::Plan, {}), HasSubstr("for tiles of"));
  const Executable endless = compile(program, {.threads = 2});
  std::atomic<bool> cancel = false;
  const std::jthread canceller([&] { cancel = true; });
  const std::vector<float> in(8192, 2);
  std::vector<float> out(8192);
  EXPECT_THAT(error_of([&] {
                endless.run(std::array<const void*, 1>{in.data()}, std::array<void*, 1>{out.data()},
                            &cancel);
              }),
              HasSubstr("cancelled"));
}

TEST(Workspace, OfAnIdleThreadServesAnother) {
  constexpr int64_t kBytes = 512 << 20;
  std::byte* first = nullptr;
  std::latch is_idle(1);
  std::latch may_end(1);
  const std::jthread other([&] {
    first = Workspace(kBytes, 1, {}).memory();
    is_idle.count_down();
    may_end.wait();
  });
  is_idle.wait();
  const Workspace second(kBytes / 2, 1, {});
  EXPECT_EQ(second.memory(), first);
  EXPECT_NE(Workspace(kBytes / 2, 1, {}).memory(), first);
  may_end.count_down();
}

TEST(Workspace, GivesEachWorkerPagesOfItsOwn) {
  const Program rows = parse_hlo(R"(
    sum { a = f32[] parameter(0)  b = f32[] parameter(1)  c = f32[] add(a, b) }
    x = f32[4096,512] parameter(0)
    zero = f32[] constant(0)
    totals = f32[4096] reduce(x, zero), dimensions={1}, to_apply=sum
    wide = f32[4096,512] broadcast(totals), dimensions={0}
    y = f32[4096,512] divide(x, wide))");
  const int64_t alone = compile(rows, {.threads = 1}).workspace_bytes();
  ASSERT_GT(alone, 0);
  const Executable shared = compile(rows, {.threads = 3});
  EXPECT_EQ(shared.workspace_bytes(), 3 * (alone + 4096));
  const Shape& shape = rows.result_shape;
  EXPECT_TRUE(shared.run({Literal::full(shape, 3)}) == Literal::full(shape, 1.0 / 512));
}

TEST(SavedCode, RunsAgainAndRefusesDamage) {
  const Program program = parse_hlo(kCustomCall);
  CompileOptions options;
  options.custom_calls["reverse"] = [](const Node&, auto operands, auto results) {
    const auto* from = static_cast<const int32_t*>(operands[0]);
    std::reverse_copy(from, from + 3, static_cast<int32_t*>(results[0]));
  };
  std::string image = save_code(compile(program, options));
  EXPECT_TRUE(load_code(image, program, options).run({parse_literal("s32[3] {1, 2, 3}")}) ==
              parse_literal("s32[3] {7, 6, 5}"));
  for (size_t at = 0; at < image.size(); ++at) {
    EXPECT_THROW(load_code(image.substr(0, at), program, options), Error) << at;
    image[at] ^= 1;
    EXPECT_THROW(load_code(image, program, options), Error) << at;
    image[at] ^= 1;
  }
}

TEST(SavedCode, IsRefusedForAnythingElse) {
  const auto folding = [](const char* op, int last) {
    return parse_hlo(text(R"(
      f {{ a = s32[] parameter(0)  b = s32[] parameter(1)  c = s32[] {}(a, b) }}
      x = s32[] parameter(0)
      list = s32[3] constant({{1, 2, {}}})
      y = s32[] reduce(list, x), dimensions={{0}}, to_apply=f)",
                          op, last));
  };
  const Program sum = folding("add", 3);
  const std::string image = save_code(compile(sum));
  EXPECT_TRUE(load_code(image, folding("add", 3), {}).run({parse_literal("s32[] 0")}) ==
              parse_literal("s32[] 6"));
  const auto other = HasSubstr("another program or other options");
  EXPECT_THAT(error_of([&] { load_code(image, folding("add", 4), {}); }), other);
  EXPECT_THAT(error_of([&] { load_code(image, folding("maximum", 3), {}); }), other);
  EXPECT_THAT(error_of([&] { load_code(image, sum, {.flush_subnormals = true}); }), other);
  EXPECT_THAT(error_of([&] { load_code(image, sum, {.aliases = {{0, 0}}}); }), other);

  std::string_view rest = image;
  const std::string stale = seal(take_sealed(rest, build_id()), "older");
  EXPECT_THAT(error_of([&] { load_code(stale, sum, {}); }), HasSubstr("another build or CPU"));
}

std::string assembly_of(const char* program, const backend::Machine& machine) {
  const FunctionPtr entry = passes::run_pipeline(parse_hlo(program).entry, {});
  return backend::assembly_text(cpu::lower(*entry, machine.target, 1).module, machine);
}

std::string assembly_for(const std::string& cpu, const std::string& triple) {
  return assembly_of(kLayer, backend::find_machine(cpu, triple));
}

TEST(Targets, UseNoSveThatTheSystemHides) {
  // NEON cannot multiply 64-bit lanes, and SVE can.
  constexpr const char* kSquares = "x = s64[1000] parameter(0)  y = s64[1000] multiply(x, x)";
  const std::string arm = "aarch64-linux-gnu";
  const auto uses_sve = testing::ContainsRegex("z[0-9]+\\.d");
  constexpr uint64_t kAll = ~uint64_t{0};
  constexpr uint64_t kSve = 1 << 22;
  const backend::FeatureReport shown = backend::aarch64_report(kAll, kAll);
  const backend::FeatureReport hidden = backend::aarch64_report(kAll & ~kSve, kAll);
  for (const char* cpu : {"neoverse-v1", "neoverse-v2"}) {
    EXPECT_THAT(assembly_of(kSquares, backend::reported_machine(arm, cpu, shown)), uses_sve);
    EXPECT_THAT(assembly_of(kSquares, backend::reported_machine(arm, cpu, hidden)),
                testing::Not(uses_sve));
    EXPECT_FALSE(backend::is_allowed_by(hidden, backend::find_machine(cpu, arm)));
  }
  EXPECT_TRUE(backend::is_allowed_by(hidden, backend::find_machine("neoverse-n1", arm)));
  // This throws on a name that LLVM does not know.
  const std::string features = backend::reported_machine(arm, "generic", shown).features;
  EXPECT_NO_THROW(backend::find_machine("", arm, features));
}

TEST(Targets, UseNoAvx512ThatTheSystemHides) {
  const backend::Machine machine = backend::reported_machine(
      "x86_64-linux-gnu", "skylake-avx512", {{"avx512f", false}, {"avx512vl", true}});
  EXPECT_THAT(assembly_of(kLayer, machine),
              testing::AllOf(HasSubstr("%ymm"), testing::Not(HasSubstr("%zmm"))));
}

TEST(Targets, ProductsUseTheWidestVectors) {
  const std::string x86 = "x86_64-linux-gnu";
  EXPECT_THAT(assembly_for("x86-64-v2", x86), HasSubstr("mulps"));
  EXPECT_THAT(assembly_for("x86-64-v3", x86), testing::ContainsRegex("vfmadd231ps.%ymm"));
  EXPECT_THAT(assembly_for("x86-64-v4", x86), testing::ContainsRegex("vfmadd231ps.%zmm"));
  EXPECT_THAT(assembly_for("neoverse-n1", "aarch64-linux-gnu"),
              testing::ContainsRegex("fmla.v[0-9]+\\.4s"));
  EXPECT_THAT(error_of([] { backend::find_machine("z80"); }), HasSubstr("the CPU is 'z80'"));
}

}  // namespace
}  // namespace tenfold
