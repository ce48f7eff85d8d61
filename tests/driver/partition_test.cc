#include "tenfold/partition.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstring>

#include "ir/op_info.h"
#include "support/compare.h"
#include "support/seeded.h"
#include "support/shardings.h"
#include "tenfold/text.h"

namespace tenfold::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::ThrowsMessage;

using Texts = std::vector<std::string>;

constexpr const char* kRegions = R"(
sum { a = f32[] parameter(0)  b = f32[] parameter(1)  c = f32[] add(a, b) }
max { a = f32[] parameter(0)  b = f32[] parameter(1)  c = f32[] maximum(a, b) }
second { a = f32[] parameter(0)  b = f32[] parameter(1)  c = f32[] copy(b) }
less { a = f32[] parameter(0)  b = f32[] parameter(1)  c = pred[] compare(a, b), direction=LT }
argmax {
  a = f32[] parameter(0)  i = s32[] parameter(1)  b = f32[] parameter(2)  j = s32[] parameter(3)
  more = pred[] compare(a, b), direction=GT  same = pred[] compare(a, b), direction=EQ
  first = s32[] minimum(i, j)  either = s32[] select(more, i, j)  k = s32[] select(same, first, either)
  c = f32[] maximum(a, b)  r = (f32[], s32[]) tuple(c, k)
}
more_rows {
  s = (s32[], f32[12,6], f32[6,6]) parameter(0)  i = s32[] get-tuple-element(s), index=0
  n = s32[] constant(12)  r = pred[] compare(i, n), direction=LT
}
next_row {
  s = (s32[], f32[12,6], f32[6,6]) parameter(0)  i = s32[] get-tuple-element(s), index=0
  x = f32[12,6] get-tuple-element(s), index=1  w = f32[6,6] get-tuple-element(s), index=2
  zero = s32[] constant(0)  one = s32[] constant(1)  j = s32[] add(i, one)
  row = f32[1,6] dynamic-slice(x, i, zero), dynamic_slice_sizes={1,6}
  new = f32[1,6] dot(row, w), lhs_contracting_dims={1}, rhs_contracting_dims={0}
  y = f32[12,6] dynamic-update-slice(x, new, i, zero)
  r = (s32[], f32[12,6], f32[6,6]) tuple(j, y, w)
}
below_three {
  s = (s32[], f32[12,12], f32[12,12]) parameter(0)  i = s32[] get-tuple-element(s), index=0
  n = s32[] constant(3)  r = pred[] compare(i, n), direction=LT
}
below_a_million {
  s = (s32[], f32[12,12], f32[12,12]) parameter(0)  total = f32[12,12] get-tuple-element(s), index=2
  zero = f32[] constant(0)  all = f32[] reduce(total, zero), dimensions={0,1}, to_apply=sum
  n = f32[] constant(1e6)  r = pred[] compare(all, n), direction=LT
}
add_square {
  s = (s32[], f32[12,12], f32[12,12]) parameter(0)  i = s32[] get-tuple-element(s), index=0
  x = f32[12,12] get-tuple-element(s), index=1  total = f32[12,12] get-tuple-element(s), index=2
  one = s32[] constant(1)  j = s32[] add(i, one)  y = f32[12,12] reverse(x), dimensions={1}
  square = f32[12,12] dot(x, x), lhs_contracting_dims={0}, rhs_contracting_dims={0}
  more = f32[12,12] add(total, square)  r = (s32[], f32[12,12], f32[12,12]) tuple(j, y, more)
}
draw {
  state = u64[2] parameter(0)  r = (u64[2], u32[24,12]) rng-bit-generator(state), algorithm=rng_philox
  y = u32[24,12] get-tuple-element(r), index=1
}
negated { x = f32[12,12] parameter(0)  y = f32[12,12] negate(x) }
flipped { x = f32[12,12] parameter(0)  y = f32[12,12] transpose(x), dimensions={1,0} }
)";

constexpr const char* kProduct = R"(
  x = f32[12,24] parameter(0)  w = f32[24,12] parameter(1)
  y = f32[12,12] dot(x, w), lhs_contracting_dims={1}, rhs_contracting_dims={0})";
constexpr const char* kConvolution = R"(
  x = f32[2,24,12,6] parameter(0)  k = f32[3,4,6,4] parameter(1)
  y = f32[2,24,6,4] convolution(x, k), window={size=3x4 stride=1x2 pad=2_2x1_1 rhs_dilate=2x1},
      dim_labels=b01f_01io->b01f)";
constexpr const char* kKernelGradient = R"(
  x = f32[1,24,12,3] parameter(0)  dy = f32[1,12,12,5] parameter(1)
  y = f32[3,4,3,5] convolution(x, dy), window={size=12x12 pad=0_1x2_1 rhs_dilate=2x1},
      dim_labels=f01b_i01o->01bf)";
constexpr const char* kRowUpdates = R"(
  x = f32[12,12] parameter(0)  at = s32[5,2] parameter(1)  new = f32[5,12] parameter(2)
  masks = s32[5,2] constant({{15,0},{15,0},{15,1},{15,0},{15,-1}})  mostly_inside = s32[5,2] and(at, masks)
  y = f32[12,12] scatter(x, mostly_inside, new), update_window_dims={1}, inserted_window_dims={0},
      scatter_dims_to_operand_dims={0,1}, index_vector_dim=1, to_apply=sum)";
constexpr const char* kRandomBits =
    "state = u64[2] parameter(0)  y = u32[24,12] call(state), to_apply=draw";
constexpr const char* kLookUp = R"(
  table = f32[12,6] parameter(0)  rows = s32[6,4] parameter(1)
  y = f32[6,4,6] gather(table, rows), offset_dims={2}, collapsed_slice_dims={0}, start_index_map={0},
      index_vector_dim=2, slice_sizes={1,6})";
constexpr const char* kAccumulation = R"(
  table = f32[12,6] parameter(0)  rows = s32[6,4] parameter(1)  new = f32[6,4,6] parameter(2)
  y = f32[12,6] scatter(table, rows, new), update_window_dims={2}, inserted_window_dims={0},
      scatter_dims_to_operand_dims={0}, index_vector_dim=2, to_apply=)";
constexpr const char* kLoop = R"(
  x = f32[12,6] parameter(0)  w = f32[6,6] parameter(1)  zero = s32[] constant(0)
  s = (s32[], f32[12,6], f32[6,6]) tuple(zero, x, w)
  r = (s32[], f32[12,6], f32[6,6]) while(s), condition=more_rows, body=next_row
  y = f32[12,6] get-tuple-element(r), index=1)";
constexpr const char* kSumOfProducts = R"(
  x = f32[12,12] parameter(0)  w = f32[12,12] parameter(1)
  p = f32[12,12] dot(x, w), lhs_contracting_dims={0}, rhs_contracting_dims={0}
  q = f32[12,12] dot(x, x), lhs_contracting_dims={0}, rhs_contracting_dims={0}
  t = f32[12,12] transpose(p), dimensions={1,0}  s = f32[12,12] add(t, q)  y = f32[4,36] reshape(s))";
constexpr const char* kRunningTotal = R"(
  x = f32[12,12] parameter(0)  start = f32[12,12] parameter(1)  zero = s32[] constant(0)
  s = (s32[], f32[12,12], f32[12,12]) tuple(zero, x, start)
  r = (s32[], f32[12,12], f32[12,12]) while(s), body=add_square, condition=)";
constexpr const char* kIdentity = "x = f32[24,24] parameter(0)  y = f32[24,24] negate(x)";

/// Sizes that every mesh divides, so that each rule for splitting is met.
const Texts kPrograms = {
    kKernelGradient,
    kRowUpdates,
    kRandomBits,
    kSumOfProducts,
    kRunningTotal + std::string("below_three"),
    kRunningTotal + std::string("below_a_million"),
    kIdentity,
    kProduct,
    kConvolution,
    kLookUp,
    kLoop,
    kAccumulation + std::string("sum"),
    kAccumulation + std::string("max"),
    kAccumulation + std::string("second"),
    R"(x = f32[6,4,12] parameter(0)  w = f32[12,6,8] parameter(1)
       y = f32[6,4,8] dot(x, w), lhs_batch_dims={0}, rhs_batch_dims={1}, lhs_contracting_dims={2}, rhs_contracting_dims={0})",
    R"(x = f32[4,6,24] parameter(0)  k = f32[3,4,12] parameter(1)
       y = f32[4,4,12] convolution(x, k), window={size=3}, dim_labels=b0f_0io->b0f, feature_group_count=6)",
    R"(x = f32[12,6,4] parameter(0)  k = f32[3,4,12] parameter(1)
       y = f32[2,4,12] convolution(x, k), window={size=3}, dim_labels=b0f_0io->b0f, batch_group_count=6)",
    R"(x = f32[24,24] parameter(0)  low = f32[] constant(-99)
       y = f32[12,24] reduce-window(x, low), window={size=3x2 stride=2x1 pad=0_1x1_0}, to_apply=max)",
    R"(x = f32[24,24] parameter(0)  low = f32[] constant(-99)
       y = f32[8,24] reduce-window(x, low), window={size=2x2 stride=3x1 pad=0_0x-1_2}, to_apply=max)",
    R"(x = f32[12,6,4] parameter(0)  start = f32[] parameter(1)
       a = f32[6] reduce(x, start), dimensions={0,2}, to_apply=sum
       b = f32[12,4] reduce(x, start), dimensions={1}, to_apply=max  r = (f32[6], f32[12,4]) tuple(a, b))",
    R"(x = f32[12,12] parameter(0)  i = s32[12,12] iota(), iota_dimension=1
       low = f32[] constant(-inf)  none = s32[] constant(99)
       r = (f32[12], s32[12]) reduce(x, i, low, none), dimensions={1}, to_apply=argmax)",
    R"(x = f32[12,8,6] parameter(0)  a = f32[8,12,6] reshape(x)  b = f32[3,4,48] reshape(x)  c = f32[576] reshape(x)
       d = f32[6,1,96] reshape(x)  r = (f32[8,12,6], f32[3,4,48], f32[576], f32[6,1,96]) tuple(a, b, c, d))",
    R"(x = f32[12,24] parameter(0)  a = f32[12,12] slice(x), slice={[0:12], [0:24:2]}
       b = f32[12,12] reverse(a), dimensions={0}  c = f32[24,12] concatenate(a, b), dimensions={0}
       zero = f32[] constant(0)  d = f32[24,24] pad(c, zero), padding=0_0x1_0_1
       y = f32[24,24] sort(d), dimensions={1}, to_apply=less)",
    R"(x = f32[12,6,12] parameter(0)  at = s32[2,12,4] parameter(1)
       y = f32[12,4] gather(x, at), offset_dims={}, collapsed_slice_dims={1,2}, start_index_map={2,1},
           operand_batching_dims={0}, start_indices_batching_dims={1}, index_vector_dim=0, slice_sizes={1,1,1})",
    R"(x = f32[12,12] parameter(0)  at = s32[12,4,1] parameter(1)  new = f32[12,4] parameter(2)
       y = f32[12,12] scatter(x, at, new), update_window_dims={}, inserted_window_dims={1},
           scatter_dims_to_operand_dims={1}, input_batching_dims={0}, scatter_indices_batching_dims={0},
           index_vector_dim=2, to_apply=sum)",
    R"(x = f32[12,12] parameter(0)  i = s32[] parameter(1)  v = f32[12] parameter(2)
       b = f32[12,12] broadcast(v), dimensions={1}  c = f32[12,12] add(x, b)
       y = f32[12,12] conditional(i, c, b), branch_computations={negated, flipped})",
};

Program program_of(const std::string& body, int partitions, Texts parameters, Texts results = {}) {
  Program program = parse_hlo(kRegions + body);
  program.devices.partitions = partitions;
  program.parameter_shardings = std::move(parameters);
  program.result_shardings = std::move(results);
  return program;
}

/// Small whole numbers, whose sums are exact in any order. As indices, some are out of range.
std::vector<Literal> arguments_of(const Program& program, uint64_t seed = 0) {
  SeededInputs seeded(seed);
  std::vector<Literal> arguments;
  for (const Shape& shape : program.parameter_shapes)
    arguments.push_back(seeded.integers(shape, -2, 13));
  return arguments;
}

void list_collectives(const Function& function, Texts& names) {
  for (const auto& node : function.nodes) {
    if (has_trait(node->op, kDevice) && node->op != Op::PartitionId)
      names.push_back(to_string(node->op));
    for (const FunctionPtr& region : node->regions) list_collectives(*region, names);
  }
}

/// Also checks the compiled result, and that nothing fell back to gathering.
Texts collectives_of(const Program& program) {
  const Partitioned partitioned = partition(program);
  const std::vector<Literal> arguments = arguments_of(program);
  const auto results = run_on_devices(compile(partitioned.program), partitioned.split(arguments));
  EXPECT_TRUE(matches(partitioned.join(results), interpret(program, arguments)));
  EXPECT_THAT(partitioned.gatherings, IsEmpty());
  Texts names;
  list_collectives(*partitioned.program.entry, names);
  return names;
}

constexpr const char* kRows = "{devices=[4,1]<=[4]}";
constexpr const char* kColumns = "{devices=[1,4]<=[4]}";
constexpr const char* kWhole = "{replicated}";

TEST(Partition, AnyShardingGivesTheWholeProgramsResult) {
  SplitMix64 random(1);
  for (const std::string& body : kPrograms) {
    const Program program = program_of(body, 1, {});
    const std::vector<Literal> arguments = arguments_of(program, random.bits());
    const Literal expected = interpret(program, arguments);
    for (int trial = 0; trial < 40; ++trial) {
      const Program sharded = randomly_sharded(program, random);
      const Partitioned partitioned = partition(parse_hlo(to_hlo(sharded)));
      ASSERT_TRUE(matches(interpret_whole(partitioned, arguments), expected))
          << to_hlo(sharded) << to_hlo(partitioned.program);
    }
  }
}

TEST(Partition, ProductsCommunicateOnlyToSum) {
  EXPECT_THAT(collectives_of(program_of(kProduct, 4, {kRows, kWhole})), IsEmpty());
  EXPECT_THAT(collectives_of(program_of(kProduct, 4, {kWhole, kColumns})), IsEmpty());
  EXPECT_THAT(collectives_of(program_of(kProduct, 4, {kColumns, kRows})),
              ElementsAre("all-reduce"));
  EXPECT_THAT(collectives_of(program_of(kProduct, 4, {kColumns, kRows}, {kRows})),
              ElementsAre("reduce-scatter"));
  EXPECT_THAT(collectives_of(program_of(kProduct, 4, {kColumns, kRows}, {"{unreduced}"})),
              IsEmpty());
}

TEST(Partition, ASumOfSumsCommunicatesOnce) {
  EXPECT_THAT(collectives_of(program_of(kSumOfProducts, 4, {kRows, kRows})),
              ElementsAre("all-reduce"));
}

TEST(Partition, ARunningTotalIsSummedAfterItsLoop) {
  const Program program =
      program_of(kRunningTotal + std::string("below_three"), 4, {kRows, kWhole});
  EXPECT_THAT(collectives_of(program), ElementsAre("all-reduce"));
  const Partitioned partitioned = partition(program);
  const auto is_sum = [](const auto& node) { return node->op == Op::AllReduce; };
  EXPECT_EQ(std::ranges::count_if(partitioned.program.entry->nodes, is_sum), 1);
}

TEST(Partition, RowsFromATableAreSplitLikeTheirIndices) {
  const Program program = program_of(R"(
      table = f32[64,8] parameter(0)  rows = s32[4] parameter(1)  at = s32[4,1] broadcast(rows), dimensions={0}
      y = f32[4,8] gather(table, at), offset_dims={1}, collapsed_slice_dims={0}, start_index_map={0},
          index_vector_dim=1, slice_sizes={1,8})",
                                     4, {kColumns, "{devices=[4]<=[4]}"});
  EXPECT_THAT(partition(program).whole.result_shardings, ElementsAre(kRows));
}

TEST(Partition, EachChangeOfShardingTakesTheCheapestCollective) {
  const auto change = [](const char* from, const char* to) {
    return collectives_of(program_of(kIdentity, 4, {from}, {to}));
  };
  EXPECT_THAT(change(kWhole, kRows), IsEmpty());
  EXPECT_THAT(change(kRows, kWhole), ElementsAre("all-gather"));
  EXPECT_THAT(change(kRows, kColumns), ElementsAre("all-to-all"));
  EXPECT_THAT(change("{devices=[2,2]<=[4]}", "{devices=[2,2]<=[2,2]T(1,0)}"),
              ElementsAre("collective-permute"));
}

TEST(Partition, AConvolutionExchangesOnlyItsBorders) {
  EXPECT_THAT(collectives_of(program_of(kConvolution, 4, {"{devices=[1,4,1,1]<=[4]}", kWhole})),
              ElementsAre("collective-permute", "collective-permute"));
}

TEST(Partition, AKernelsGradientIsSummedOverSplitImages) {
  const char* bands = "{devices=[1,4,1,1]<=[4]}";
  EXPECT_THAT(collectives_of(program_of(kKernelGradient, 4, {bands, bands})),
              ElementsAre("collective-permute", "all-reduce"));
}

TEST(Partition, AScatterIsSplitAlongAnAxisThatItFills) {
  EXPECT_THAT(collectives_of(program_of(kRowUpdates, 4, {kColumns, kWhole, kColumns})), IsEmpty());
}

TEST(Partition, EachDeviceDrawsOnlyItsOwnRandomBits) {
  const Program program = program_of(kRandomBits, 4, {kWhole}, {kRows});
  EXPECT_THAT(collectives_of(program), IsEmpty());
  const Partitioned partitioned = partition(program);
  for (const auto& node : partitioned.program.entry->nodes) {
    for (const Shape& shape : node->shapes) EXPECT_LE(shape.element_count(), 24 * 12 / 4);
  }
}

TEST(Partition, BatchNormalisationSharesOnlyItsStatistics) {
  const Partitioned partitioned = partition(program_of(R"(
      x = f32[8,3] parameter(0)  scale = f32[3] parameter(1)
      y = (f32[8,3], f32[3], f32[3]) batch-norm-training(x, scale, scale), epsilon=0.1, feature_index=1)",
                                                       4, {kRows, kWhole}));
  Texts names;
  list_collectives(*partitioned.program.entry, names);
  EXPECT_THAT(names, ElementsAre("all-reduce", "all-reduce"));
}

TEST(Partition, AShardedTableIsNeverGathered) {
  EXPECT_THAT(collectives_of(program_of(kLookUp, 4, {kRows, kWhole})), ElementsAre("all-reduce"));
  EXPECT_THAT(
      collectives_of(program_of(kAccumulation + std::string("sum"), 4, {kRows, kWhole, kWhole})),
      IsEmpty());
}

TEST(Partition, ALoopKeepsItsStateSplit) {
  const Program program = program_of(kLoop, 4, {kRows, kWhole});
  EXPECT_THAT(collectives_of(program), ElementsAre("all-reduce"));
  EXPECT_THAT(partition(program).whole.result_shardings, ElementsAre(kRows));
}

TEST(Partition, AnOpThatNeedsAnAxisWholeSplitsAnother) {
  const std::string sort =
      "x = f32[8,8] parameter(0)  y = f32[8,8] sort(x), dimensions={0}, to_apply=less";
  EXPECT_THAT(collectives_of(program_of(sort, 4, {kRows})),
              ElementsAre("all-to-all", "all-to-all"));
}

TEST(Partition, GatheringIsReportedAtItsOp) {
  const Partitioned partitioned = partition(
      program_of("x = f32[8] parameter(0)\n y = f32[8] sort(x), dimensions={0}, to_apply=less", 2,
                 {"{devices=[2]<=[2]}"}));
  ASSERT_EQ(partitioned.gatherings.size(), 1);
  EXPECT_EQ(partitioned.gatherings[0].description, "sort gathers operand 0, from f32[4] to f32[8]");
  EXPECT_EQ(partitioned.gatherings[0].location.line,
            std::ranges::count(std::string(kRegions), '\n') + 2);
}

TEST(Partition, AFreeParameterFollowsAConstraint) {
  Builder builder("doubled");
  const Expr x = builder.parameter({ElementType::F32, {4}});
  Program program = builder.build(with_sharding(x + x, "{devices=[2]<=[2]}"));
  program.devices.partitions = 2;
  const Partitioned partitioned = partition(program);
  const auto parts = partitioned.split(std::vector{Literal::of<float>({1, 2, 3, 4})});
  EXPECT_EQ(parts[1][0].to_string(), "{ 3, 4 }");
  EXPECT_EQ(partitioned.join(run_on_devices(compile(partitioned.program), parts)).to_string(),
            "{ 2, 4, 6, 8 }");
}

TEST(Partition, NarrowProductsRoundOnce) {
  // 256 + 1 is no bf16, so rounding each device's sum would give 0.
  const Partitioned partitioned = partition(program_of(R"(
      x = bf16[4] parameter(0)  one = bf16[] constant(1)  ones = bf16[4] broadcast(one), dimensions={}
      y = bf16[] dot(x, ones), lhs_contracting_dims={0}, rhs_contracting_dims={0})",
                                                       2, {"{devices=[2]<=[2]}"}));
  const auto parts = partitioned.split(std::vector{parse_literal("bf16[4] {256, 1, -256, 0}")});
  EXPECT_EQ(partitioned.join(run_on_devices(compile(partitioned.program), parts)).to_string(), "1");
}

TEST(Partition, NarrowTermsStayWideUntilTheyAreSummed) {
  const Partitioned partitioned = partition(program_of(R"(
      x = bf16[4] parameter(0)  one = bf16[] constant(1)  ones = bf16[4] broadcast(one), dimensions={}
      p = bf16[] dot(x, ones), lhs_contracting_dims={0}, rhs_contracting_dims={0}
      q = bf16[] dot(ones, x), lhs_contracting_dims={0}, rhs_contracting_dims={0}
      y = bf16[] add(p, q))",
                                                       2, {"{devices=[2]<=[2]}"}));
  const auto parts = partitioned.split(std::vector{parse_literal("bf16[4] {256, 1, -256, 0}")});
  EXPECT_EQ(partitioned.join(run_on_devices(compile(partitioned.program), parts)).to_string(), "2");
}

TEST(Partition, AnEffectHappensOnceAndAllSeeItsResult) {
  const Partitioned partitioned =
      partition(program_of(R"(
      x = f32[8] parameter(0)
      y = f32[8] custom-call(x), custom_call_target="echo", custom_call_has_side_effect=true)",
                           2, {"{devices=[2]<=[2]}"}, {"{devices=[2]<=[2]}"}));
  std::atomic<int> calls = 0;
  const CustomCall echo = [&](const Node& node, std::span<const void* const> in,
                              std::span<void* const> out) {
    ++calls;
    std::memcpy(out[0], in[0], node.shape().byte_size());
  };
  const std::vector<Literal> arguments = arguments_of(partitioned.whole);
  EXPECT_EQ(interpret_whole(partitioned, arguments, {{"echo", echo}}), arguments[0]);
  EXPECT_EQ(calls, 1);
}

TEST(Partition, ReplicasStillReduceAmongThemselves) {
  Program program =
      program_of("x = f32[2] parameter(0)  y = f32[2] all-reduce(x), channel_id=1, to_apply=sum", 2,
                 {"{devices=[2]<=[2]}"});
  program.devices.replicas = 3;
  const Partitioned partitioned = partition(program);
  const auto results = interpret_on_devices(
      partitioned.program, partitioned.split(std::vector{Literal::of<float>({1, 10})}));
  EXPECT_EQ(partitioned.join(std::span(results).last(2)).to_string(), "{ 3, 30 }");
}

TEST(Partition, AShardingThatDoesNotFitIsAnError) {
  const std::pair<const char*, const char*> cases[] = {
      {"{devices=[2,1]<=[2]}", "is for 2 partitions, but the program has 4"},
      {"{maximal device=4}", "names partition 4, but the program has 4"},
      {"{devices=[4]<=[4]}", "cuts 1 axes, but the array has 2"},
      {"{devices=[4,1]0,1,2,2}", "must list each of the 4 partitions once"},
      {"{devices=[4,1]<=[2,2]T(0,2)}", "must transpose each of its 2 axes once"},
      {"{devices=[4,-1]<=[4]}", "needs a number"},
      {"rows", "needs '{' at character 1"}};
  for (const auto& [sharding, message] : cases) {
    const Program program = program_of(kIdentity, 4, {sharding});
    EXPECT_THAT([&] { partition(program); }, ThrowsMessage<Error>(HasSubstr(message)));
  }
}

}  // namespace
}  // namespace tenfold::test
