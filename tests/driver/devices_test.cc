#include "tenfold/devices.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstring>

#include "driver/saved_code.h"
#include "tenfold/text.h"

namespace tenfold {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::ThrowsMessage;

using Arguments = std::vector<std::vector<Literal>>;
using Texts = std::vector<std::string>;

constexpr const char* kRegions = R"(
sum { a = s32[] parameter(0)  b = s32[] parameter(1)  c = s32[] add(a, b) }
digits {
  a = s32[] parameter(0)  b = s32[] parameter(1)  ten = s32[] constant(10)
  shifted = s32[] multiply(a, ten)  c = s32[] add(shifted, b)
}
)";

Program program_of(DeviceGrid grid, const std::string& body) {
  Program program = parse_hlo(kRegions + body);
  program.devices = grid;
  return program;
}

Arguments arguments_of(const Texts& literals) {
  Arguments arguments;
  for (const std::string& literal : literals) arguments.push_back({parse_literal(literal)});
  return arguments;
}

/// Interpreted, compiled with and without passes, printed and read again, and saved and loaded.
std::vector<std::vector<Literal>> run_in_every_way(const Program& program,
                                                   const Arguments& arguments) {
  const Executable executable = compile(program);
  return {interpret_on_devices(program, arguments), run_on_devices(executable, arguments),
          run_on_devices(compile(program, {.optimize = false}), arguments),
          interpret_on_devices(parse_hlo(to_hlo(program)), arguments),
          run_on_devices(load_code(save_code(executable), program, {}), arguments)};
}

void expect_results(DeviceGrid grid, const std::string& body, const Texts& inputs,
                    const Texts& expected) {
  for (const auto& results : run_in_every_way(program_of(grid, body), arguments_of(inputs))) {
    ASSERT_EQ(results.size(), expected.size());
    for (size_t i = 0; i < results.size(); ++i) {
      const Literal wanted = parse_literal(results[i].shape().to_string() + " " + expected[i]);
      EXPECT_EQ(results[i].to_string(), wanted.to_string()) << body;
    }
  }
}

void expect_error(const Program& program, const Texts& inputs,
                  const testing::Matcher<std::string>& message) {
  const Arguments arguments = arguments_of(inputs);
  EXPECT_THAT([&] { interpret_on_devices(program, arguments); }, ThrowsMessage<Error>(message));
  EXPECT_THAT([&] { run_on_devices(compile(program), arguments); }, ThrowsMessage<Error>(message));
}

const Texts kOneToFour = {"s32[] 1", "s32[] 2", "s32[] 3", "s32[] 4"};

TEST(Devices, GroupsFollowTheChannel) {
  const auto expect = [](const std::string& attributes, const Texts& expected) {
    expect_results({2, 2},
                   "x = s32[] parameter(0) y = s32[] all-reduce(x), to_apply=digits" + attributes,
                   kOneToFour, expected);
  };
  expect("", {"13", "24", "13", "24"});
  expect(", replica_groups={{1,0}}", {"31", "42", "31", "42"});
  expect(", replica_groups={{0},{1}}, channel_id=1", {"12", "12", "34", "34"});
  expect(", channel_id=1", {"1324", "1324", "1324", "1324"});
  const std::string global = ", channel_id=1, use_global_device_ids=true, replica_groups=";
  expect(global + "{{3,0,1},{2}}", {"412", "412", "3", "412"});
  expect(global + "[2,2]<=[2,2]T(1,0)", {"13", "24", "13", "24"});
}

TEST(Devices, PiecesAreCutAndJoinedAlongAnyAxis) {
  const Texts inputs = {"s32[2,2] {{1,2},{3,4}}", "s32[2,2] {{5,6},{7,8}}"};
  const std::string x = "x = s32[2,2] parameter(0) ";
  const std::string both = "{{1, 2, 5, 6}, {3, 4, 7, 8}}";
  expect_results({2, 1}, x + "y = s32[2,4] all-gather(x), dimensions={1}", inputs, {both, both});
  expect_results({2, 1},
                 x + "s = (s32[2,2], s32[2,4]) all-gather-start(x), dimensions={1} "
                     "y = s32[2,4] all-gather-done(s)",
                 inputs, {both, both});
  expect_results({2, 1}, x + "y = s32[2,2] all-to-all(x), dimensions={1}", inputs,
                 {"{{1, 5}, {3, 7}}", "{{2, 6}, {4, 8}}"});
  expect_results({2, 1}, x + "y = s32[2,1] reduce-scatter(x), dimensions={1}, to_apply=digits",
                 inputs, {"{{15}, {37}}", "{{26}, {48}}"});
  expect_results({2, 1}, "x = s32[] parameter(0) n = negate(x) y = (s32[], s32[]) all-to-all(x, n)",
                 {"s32[] 1", "s32[] 2"}, {"(1, 2)", "(-1, -2)"});
}

TEST(Devices, WhoIsSentNothingGetsZeros) {
  const std::string x = "x = s32[] parameter(0) y = s32[] ";
  expect_results({4, 1}, x + "collective-permute(x), source_target_pairs={{0,1},{1,2},{3,3}}",
                 kOneToFour, {"0", "1", "2", "4"});
  expect_results({4, 1}, x + "collective-broadcast(x), replica_groups={{2,0,1}}", kOneToFour,
                 {"3", "3", "3", "0"});
}

TEST(Devices, KnowTheirIds) {
  expect_results({2, 2},
                 "x = s32[] parameter(0) r = u32[] replica-id() p = u32[] partition-id() "
                 "y = (u32[], u32[]) tuple(r, p)",
                 kOneToFour, {"(0, 0)", "(0, 1)", "(1, 0)", "(1, 1)"});
}

TEST(Devices, ARingOfSendsDoesNotWait) {
  Builder builder("ring");
  const Expr x = builder.parameter(Shape::scalar(ElementType::S32));
  const Participants ring = {.groups = {{0, 1}, {1, 2}, {2, 0}}, .channel = 1};
  const Expr sent = send(tuple({x, x * 10}), builder.after_all(), ring);
  const Expr pair = recv(Shape::tuple({x.shape(), x.shape()}), sent, ring)[0];
  Program program = builder.build(pair[1] - pair[0]);
  program.devices = {.partitions = 4};
  for (const auto& results : run_in_every_way(program, arguments_of(kOneToFour))) {
    EXPECT_EQ(Literal::tuple(results).to_string(), "(27, 9, 18, 0)");
  }
}

TEST(Devices, LongSumsHaveTheBitsOfASumInOrder) {
  constexpr int64_t kCount = 40'003;
  for (const int devices : {2, 3, 5}) {
    Builder builder("sum");
    const Expr x = builder.parameter({ElementType::F32, {kCount}});
    Program program =
        builder.build(all_reduce(x * x, [](const Expr& a, const Expr& b) { return a + b; }));
    program.devices = {.replicas = devices};
    Arguments arguments;
    std::vector<float> sums(kCount);
    for (int device = 0; device < devices; ++device) {
      std::vector<float> terms(kCount);
      for (int64_t i = 0; i < kCount; ++i) {
        terms[i] = 1.0F / static_cast<float>(i % 97 + device * device + 1);
        const volatile float square = terms[i] * terms[i];
        sums[i] += square;
      }
      arguments.push_back({Literal::of(terms)});
    }
    const Executable executable = compile(program);
    for (int run = 0; run < 20; ++run) {
      for (const Literal& result : run_on_devices(executable, arguments))
        ASSERT_EQ(result.to_vector<float>(), sums);
    }
  }
}

TEST(Devices, CollectivesRunInLoops) {
  Builder builder("rotate");
  const Expr x = builder.parameter(Shape::scalar(ElementType::S32));
  const Participants ring = {.groups = {{0, 1}, {1, 2}, {2, 3}, {3, 0}}};
  const Expr last = while_loop(
      tuple({0, x}), [](const Expr& state) { return state[0] < 1001; },
      [&](const Expr& state) { return tuple({state[0] + 1, collective_permute(state[1], ring)}); });
  Program program = builder.build(last[1]);
  program.devices = {.replicas = 4};
  const std::vector<Literal> results = run_on_devices(compile(program), arguments_of(kOneToFour));
  EXPECT_EQ(Literal::tuple(results).to_string(), "(4, 1, 2, 3)");
}

TEST(Devices, TheHostFeedsEachDevice) {
  Builder builder("echo");
  const Expr fed = infeed(Shape::scalar(ElementType::S32), builder.after_all());
  Program program = builder.build(outfeed(all_gather(reshape(fed[0], {1}), 0, 2), fed[1]));
  program.devices = {.replicas = 2};
  int32_t written[2][2] = {};
  CompileOptions options;
  options.custom_calls["infeed"] = [](const Node&, auto /*token*/, auto results) {
    *static_cast<int32_t*>(results[0]) = 7 + this_device();
  };
  options.custom_calls["outfeed"] = [&](const Node&, auto operands, auto /*token*/) {
    std::memcpy(written[this_device()], operands[0], sizeof written[0]);
  };
  run_on_devices(compile(program, options), Arguments(2));
  EXPECT_THAT(written, testing::Each(testing::ElementsAre(7, 8)));
}

Program by_replica(const std::function<Expr(const Expr&)>& first,
                   const std::function<Expr(const Expr&)>& others) {
  Builder builder("diverge");
  const Expr x = builder.parameter(Shape::scalar(ElementType::S32));
  Program program = builder.build(
      conditional(replica_id(builder) < 1, {[&] { return first(x); }, [&] { return others(x); }}));
  program.devices = {.replicas = 4};
  return program;
}

Expr total(const Expr& x) {
  return all_reduce(x, [](const Expr& a, const Expr& b) { return a + b; });
}

TEST(Devices, MismatchesAndDeadlocksAreErrors) {
  expect_error(by_replica([](const Expr& x) { return collective_broadcast(x); }, total), kOneToFour,
               AllOf(HasSubstr("do not agree"), HasSubstr("collective-broadcast of s32[]")));
  expect_error(by_replica([](const Expr& x) { return x; }, total), kOneToFour,
               AllOf(HasSubstr("wait for ever"), HasSubstr("device 0 has finished"),
                     HasSubstr("devices_test.cc")));
}

TEST(Devices, AFailureEndsTheOthersWaits) {
  const auto fails = [](const Expr& x) { return add_dependency(x, check(x > 1, "too small")); };
  expect_error(by_replica(fails, total), kOneToFour, HasSubstr("too small"));
}

TEST(Devices, GroupsMustFit) {
  const auto expect = [](const std::string& op, const char* message) {
    expect_error(program_of({2, 1}, "x = s32[3] parameter(0) y = " + op),
                 {"s32[3] {1,2,3}", "s32[3] {1,2,3}"}, HasSubstr(message));
  };
  expect("s32[3] all-reduce(x), replica_groups={{1}}, to_apply=sum", "replica 0 is in no group");
  expect("s32[9] all-gather(x), dimensions={0}", "a group of 2 cannot make s32[9] from s32[3]");
  expect("s32[3] all-to-all(x), dimensions={0}", "a group of 2 cannot make s32[3]");
}

TEST(Devices, RunningOnOneIsAnError) {
  const Program program = by_replica(total, total);
  const auto refused = ThrowsMessage<Error>(HasSubstr("use run_on_devices"));
  EXPECT_THAT([&] { compile(program).run({Literal::of(1)}); }, refused);
  EXPECT_THAT([&] { interpret(program, std::vector{Literal::of(1)}); }, refused);
  EXPECT_THAT([&] { run_on_devices(compile(program), Arguments(3)); },
              ThrowsMessage<Error>(HasSubstr("runs on 4 devices, but is given arguments for 3")));
}

}  // namespace
}  // namespace tenfold
