// Plants faults in right plans. The verifier must find each.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "cpu/lower.h"
#include "driver/state.h"
#include "passes/pipeline.h"
#include "plan/plan.h"
#include "support/seeded.h"
#include "tenfold/text.h"

namespace tenfold::plan {
namespace {

using testing::HasSubstr;

class Planted : public testing::Test {
 protected:
  void make(const std::string& hlo, std::span<const Alias> aliases = {}) {
    program_ = parse_hlo(kRegions + hlo);
    entry_ = passes::run_pipeline(program_.entry, {});
    plan_ = make_plan(*entry_, cpu::planning_target(machine_.target, 2), aliases);
  }

  std::string complaint() const {
    try {
      verify(plan_);
      return "none";
    } catch (const Error& error) {
      return error.message();
    }
  }

  std::vector<Step>& steps() { return plan_.entry.body.steps; }

  /// The step of that kind with this number among its like.
  template <typename Action>
  static Action& find(Block& block, int number = 0) {
    for (Step& step : block.steps) {
      if (std::holds_alternative<Action>(step.action) && number-- == 0)
        return std::get<Action>(step.action);
    }
    throw std::out_of_range("the plan has no such step");
  }
  Kernel& kernel(int number) { return find<Kernel>(plan_.entry.body, number); }
  Loop& loop() { return find<Loop>(plan_.entry.body); }
  Buffer& buffer(BufferId id) { return plan_.entry.memory.buffers.at(id); }
  Buffer& output(const Kernel& kernel, int member = 0) {
    return buffer(kernel.outputs.at(member)[0].buffer);
  }

  static void move_onto(Buffer& moved, const Buffer& other, int64_t shift = 0) {
    moved.space = other.space;
    moved.result = other.result;
    moved.offset = other.offset + shift;
  }

  static constexpr const char* kRegions = R"(HloModule test
    add { a = f32[] parameter(0)  b = f32[] parameter(1)  ROOT c = f32[] add(a, b) }
    less { a = f32[] parameter(0)  b = f32[] parameter(1)  ROOT c = pred[] compare(a, b), direction=LT }
  )";

  backend::Machine machine_ = backend::find_machine();
  Program program_;
  FunctionPtr entry_;
  Plan plan_;
};

constexpr const char* kTwoSorts = R"(ENTRY main {
  x = f32[1000] parameter(0)
  y = f32[1000] parameter(1)
  a = f32[1000] sort(x), dimensions={0}, to_apply=less
  b = f32[1000] sort(y), dimensions={0}, to_apply=less
  ROOT d = f32[] dot(a, b), lhs_contracting_dims={0}, rhs_contracting_dims={0}
})";

TEST_F(Planted, AReadBeforeItsWrite) {
  make(kTwoSorts);
  EXPECT_EQ(complaint(), "none");
  std::swap(steps()[1], steps()[2]);
  EXPECT_THAT(complaint(), HasSubstr("read before it is computed"));
}

TEST_F(Planted, LiveBuffersThatOverlap) {
  make(kTwoSorts);
  move_onto(output(kernel(1)), output(kernel(0)), 3968);
  EXPECT_THAT(complaint(), HasSubstr("overwritten while it is still needed"));
}

TEST_F(Planted, ALiveBufferGivenOutAsScratch) {
  make(kTwoSorts);
  plan_.entry.memory.vacancies[steps()[1].time].workspace.release(output(kernel(0)).offset, 4000);
  EXPECT_THAT(complaint(), HasSubstr("overwritten while it is still needed"));
}

TEST_F(Planted, BuffersThatDoNotFit) {
  make(kTwoSorts);
  plan_.entry.memory.workspace_bytes -= 64;
  EXPECT_THAT(complaint(), HasSubstr("leaves its memory"));
  output(kernel(0)).bytes -= 4;
  EXPECT_THAT(complaint(), HasSubstr("too small"));
}

TEST_F(Planted, ALostDelivery) {
  make("ENTRY main { x = f32[4] parameter(0)  ROOT y = f32[4] sqrt(x) }");
  plan_.entry.body.deliveries.clear();
  EXPECT_THAT(complaint(), HasSubstr("not in the buffer where it is expected"));
}

TEST_F(Planted, EffectsOutOfOrderOrLost) {
  make(R"(ENTRY main {
    x = f32[4] parameter(0)
    a = f32[4] custom-call(x), custom_call_target="first", custom_call_has_side_effect=true
    b = f32[4] custom-call(x), custom_call_target="second", custom_call_has_side_effect=true
    ROOT r = f32[4] copy(x)
  })");
  std::swap(steps()[0], steps()[1]);
  EXPECT_THAT(complaint(), HasSubstr("effects are out of order"));
  steps().erase(steps().begin());
  EXPECT_THAT(complaint(), HasSubstr("never runs"));
}

TEST_F(Planted, ATransposeOverItsInput) {
  make(R"(ENTRY main {
    x = f32[64,64] parameter(0)
    ROOT t = f32[64,64] transpose(x), dimensions={1,0}
  })",
       std::array{Alias{0, 0}});
  kernel(0).outputs[0][0].buffer = plan_.entry.donations[0];
  EXPECT_THAT(complaint(), HasSubstr("overwrites an input that it still reads"));
}

constexpr const char* kNormalized = R"(ENTRY main {
  x = f32[512,512] parameter(0)
  zero = f32[] constant(0)
  e = f32[512,512] exponential(x)
  sums = f32[512] reduce(e, zero), dimensions={1}, to_apply=add
  wide = f32[512,512] broadcast(sums), dimensions={0}
  ROOT y = f32[512,512] divide(e, wide)
})";

TEST_F(Planted, TilesThatReadOneAnother) {
  make(kNormalized);
  ASSERT_EQ(kernel(0).group.members.size(), 3);
  kernel(0).group.members[2].axes = {1};
  EXPECT_THAT(complaint(), HasSubstr("one tile reads what another writes"));
}

TEST_F(Planted, TilesThatMissSomeRows) {
  make(kNormalized);
  kernel(0).group.extents[0] -= 8;
  EXPECT_THAT(complaint(), HasSubstr("do not cover it once"));
}

TEST_F(Planted, TilesWithoutALoopOverThem) {
  make(kNormalized);
  kernel(0).launch = Launch::Inline;
  EXPECT_THAT(complaint(), HasSubstr("cannot be launched"));
}

TEST_F(Planted, ThreadsThatShareATilesBuffer) {
  make(kNormalized);
  output(kernel(0)).space = Space::Workspace;
  EXPECT_THAT(complaint(), HasSubstr("worker's memory"));
}

TEST_F(Planted, TilesOfAScatterThatMayMeet) {
  make(R"(ENTRY main {
    x = f32[100,4096] parameter(0)
    i = s32[4096,1] parameter(1)
    u = f32[4096,4096] parameter(2)
    ROOT y = f32[100,4096] scatter(x, i, u), update_window_dims={1}, inserted_window_dims={0},
      scatter_dims_to_operand_dims={0}, index_vector_dim=1, to_apply=add
  })");
  ASSERT_EQ(kernel(0).group.members[0].axes, Dims{1});
  kernel(0).group.members[0].axes = {0};
  EXPECT_THAT(complaint(), HasSubstr("tiles write to the same elements"));
}

constexpr const char* kSwappingLoop = R"(
  going {
    s = (s32[], f32[500], f32[500], f32[500]) parameter(0)
    i = s32[] get-tuple-element(s), index=0
    n = s32[] constant(1000)
    ROOT go = pred[] compare(i, n), direction=LT
  }
  trip {
    s = (s32[], f32[500], f32[500], f32[500]) parameter(0)
    i = s32[] get-tuple-element(s), index=0
    a = f32[500] get-tuple-element(s), index=1
    b = f32[500] get-tuple-element(s), index=2
    k = f32[500] get-tuple-element(s), index=3
    one = s32[] constant(1)
    next = s32[] add(i, one)
    c = f32[500] multiply(a, k)
    d = f32[500] sort(c), dimensions={0}, to_apply=less
    ROOT t = (s32[], f32[500], f32[500], f32[500]) tuple(next, b, d, k)
  }
  ENTRY main {
    x = f32[500] parameter(0)
    k = f32[500] sine(x)
    zero = s32[] constant(0)
    s = (s32[], f32[500], f32[500], f32[500]) tuple(zero, x, x, k)
    w = (s32[], f32[500], f32[500], f32[500]) while(s), condition=going, body=trip
    ROOT y = f32[500] get-tuple-element(w), index=1
  })";

TEST_F(Planted, ALoopThatOverwritesWhatItsNextTripReads) {
  make(kSwappingLoop);
  // This trip is done with k when it puts a value aside.
  move_onto(buffer(loop().body.deliveries[0].to), output(kernel(0)));
  EXPECT_THAT(complaint(), HasSubstr("overwritten while it is still needed"));
}

TEST_F(Planted, ALoopsCopiesInTheWrongOrder) {
  make(kSwappingLoop);
  ASSERT_EQ(loop().body.deliveries.size(), 3);
  std::ranges::reverse(loop().body.deliveries);
  EXPECT_THAT(complaint(), HasSubstr("not been put aside"));
}

TEST_F(Planted, ALoopWithoutItsFirstState) {
  make(kSwappingLoop);
  std::erase_if(steps(),
                [](const Step& step) { return std::holds_alternative<Copy>(step.action); });
  EXPECT_THAT(complaint(), HasSubstr("not in the buffer where it is expected"));
}

TEST_F(Planted, ABranchThatOverwritesALiveValue) {
  make(R"(
    same { ROOT x = f32[500] parameter(0) }
    mirrored {
      x = f32[500] parameter(0)
      s = f32[500] sort(x), dimensions={0}, to_apply=less
      ROOT r = f32[500] reverse(s), dimensions={0}
    }
    ENTRY main {
      p = pred[] parameter(0)
      x = f32[500] parameter(1)
      kept = f32[500] sort(x), dimensions={0}, to_apply=less
      c = f32[500] conditional(p, x, x), true_computation=mirrored, false_computation=same
      ROOT d = f32[] dot(c, kept), lhs_contracting_dims={0}, rhs_contracting_dims={0}
    })");
  move_onto(output(find<Kernel>(find<Branch>(plan_.entry.body).cases[0])), output(kernel(0)));
  EXPECT_THAT(complaint(), HasSubstr("overwritten while it is still needed"));
}

TEST_F(Planted, AResultThatIsNotRowMajor) {
  make(kNormalized);
  kernel(0).outputs[2][0].layout = {{1, 0}};
  EXPECT_THAT(complaint(), HasSubstr("must be row-major"));
}

// Not a fault: the emitters follow whatever layout the plan gives.
TEST_F(Planted, IntermediatesInAnotherLayout) {
  make(R"(ENTRY main {
    x = f32[300,200] parameter(0)
    w = f32[200,100] parameter(1)
    d = f32[300,100] dot(x, w), lhs_contracting_dims={1}, rhs_contracting_dims={0}
    s = f32[300,100] sort(d), dimensions={1}, to_apply=less
    ROOT y = f32[100,100] dot(s, d), lhs_contracting_dims={0}, rhs_contracting_dims={0}
  })");
  const auto run = [&](std::span<const Literal> arguments) {
    verify(plan_);
    const cpu::Lowered lowered = cpu::emit(plan_, machine_.target);
    auto state = std::make_shared<Executable::State>(program_, CompileOptions{.threads = 2});
    state->workspace_bytes = lowered.workspace_bytes;
    state->code = std::make_unique<backend::LoadedCode>(lowered.module, machine_);
    return Executable(state).run(arguments);
  };
  test::SeededInputs seeded;
  const std::vector arguments = {seeded.integers(program_.parameter_shapes[0], -1, 1),
                                 seeded.integers(program_.parameter_shapes[1], -1, 1)};
  const std::string before = to_string(plan_);
  for (Step& step : steps()) {
    for (std::vector<Placement>& outputs : std::get<Kernel>(step.action).outputs) {
      if (buffer(outputs[0].buffer).space != Space::Result) outputs[0].layout = {{1, 0}};
    }
  }
  EXPECT_NE(to_string(plan_), before);
  EXPECT_EQ(run(arguments), interpret(program_, arguments));
}

}  // namespace
}  // namespace tenfold::plan
