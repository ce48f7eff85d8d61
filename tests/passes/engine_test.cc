// What a pass promises whatever its rules, and programs too large or too many to write down.

#include <limits>
#include <random>

#include "checks.h"
#include "passes/rewriter.h"
#include "support/numbers.h"
#include "tenfold/text.h"

namespace tenfold::test {
namespace {

const Shape kVector(ElementType::F32, {4});

TEST(Engine, RefusesAnExponentialCallTree) {
  GraphBuilder leaf("leaf");
  FunctionPtr callee = leaf.finish({leaf.op(Op::Sin, {leaf.parameter(kVector)})});
  for (int level = 0; level < 60; ++level) {
    GraphBuilder b("twice");
    const Values once = b.add(Op::Call, {b.parameter(kVector)}, {}, {callee});
    callee = b.finish(b.add(Op::Call, once, {}, {callee}));
  }
  try {
    passes::run_pipeline(callee, {});
    FAIL() << "no error";
  } catch (const Error& error) {
    EXPECT_EQ(error.code(), Code::ResourceExhausted);
    EXPECT_NE(error.message().find("the limit is 2000000"), std::string::npos) << error.message();
  }
}

TEST(Engine, WalksALongChainWithoutRecursion) {
  GraphBuilder b("chain");
  Value x = b.parameter(kVector);
  for (int i = 0; i < 20000; ++i) x = b.op(Op::Negate, {x});
  EXPECT_EQ(passes::run_pipeline(b.finish({x}), {})->nodes.size(), 1);
}

TEST(Engine, StopsARuleThatFeedsItself) {
  static constexpr passes::Rule kRules[] = {
      {"commute", Op::Add, [](passes::Rewriter& b, const Node& add) -> passes::Replacement {
         return b.op(Op::Add, {add.operands[1], add.operands[0]});
       }}};
  const Program program =
      parse_hlo("x = f32[4] parameter(0)\ny = f32[4] parameter(1)\nROOT z = f32[4] add(x, y)");
  const FunctionPtr after = passes::PassRun({"endless", {}, {kRules}}).rewrite(program.entry);
  EXPECT_TRUE(agree(*program.entry, *after, make_arguments(*after, "uniform", 0)));
}

TEST(Engine, GivesNewNodesTheLocationOfWhatTheyReplace) {
  const Program program = parse_hlo(R"(x = f32[4] parameter(0)
    e = f32[4] exponential(x)
    ROOT y = u8[4,4] bitcast-convert(e))",
                                    "model.hlo");
  const FunctionPtr after = passes::run_pipeline(program.entry, {});
  ASSERT_GT(after->nodes.size(), 3);
  for (const auto& node : after->nodes) EXPECT_EQ(node->location.line, std::min(node->id + 1, 3));
}

// Strings together the ops whose rules do arithmetic on indices.
class RandomProgram {
 public:
  explicit RandomProgram(uint64_t seed) : random_(seed) {}

  FunctionPtr rearrangements() {
    Value x = b_.parameter({ElementType::S32, list(between(0, 3), 1, 4)});
    if (between(0, 4) == 0 && x.rank() > 0) x = b_.iota(x.shape(), between(0, x.rank() - 1));
    for (int step = 0; step < 6 && x.shape().element_count() < 300; ++step) x = rearrange(x);
    return b_.finish({x});
  }

  FunctionPtr convolution() {
    const int64_t spatial = between(0, 2);
    const int64_t groups = between(1, 3);
    const bool by_batch = between(0, 1) == 1;
    const int64_t depth = between(1, 2);
    const Dims window = list(spatial, 1, spatial == 1 ? 20 : 3);
    const Dims input = {between(1, 2) * (by_batch ? groups : 1), depth * (by_batch ? 1 : groups)};
    const Dims input_axes = permutation(spatial + 2);
    const Dims kernel_axes = permutation(spatial + 2);
    const Values operands = {
        laid_out(joined(input, list(spatial, 2, spatial == 1 ? 12 : 6)), input_axes),
        laid_out(joined({groups * between(1, 2), depth}, window), kernel_axes)};
    return b_.finish(
        {b_.op(Op::Convolution, operands,
               {{Attr::WindowSize, window},
                {Attr::Strides, list(spatial, 1, between(1, 3))},
                {Attr::PadLow, list(spatial, -1, 7)},
                {Attr::PadHigh, list(spatial, -1, 7)},
                {Attr::BaseDilation, list(spatial, 1, spatial == 1 ? between(1, 40) : 4)},
                {Attr::WindowDilation, list(spatial, 1, 2)},
                {Attr::WindowReversal, list(spatial, 0, 1)},
                {Attr::InputAxes, input_axes},
                {Attr::KernelAxes, kernel_axes},
                {Attr::OutputAxes, permutation(spatial + 2)},
                {Attr::FeatureGroups, by_batch ? 1 : groups},
                {Attr::BatchGroups, by_batch ? groups : 1}})});
  }

  // Narrow integers, so that ranges often wrap around.
  FunctionPtr integer_arithmetic() {
    constexpr Op kOps[] = {Op::Add,
                           Op::Subtract,
                           Op::Multiply,
                           Op::Divide,
                           Op::Remainder,
                           Op::And,
                           Op::Maximum,
                           Op::Minimum,
                           Op::ShiftRightArithmetic,
                           Op::ShiftRightLogical};
    const Shape shape(between(0, 1) == 0 ? ElementType::S8 : ElementType::U8, {64});
    Values values = {b_.parameter(shape), b_.parameter(shape)};
    const auto any = [&] {
      if (between(0, 2) == 0) return b_.full(shape, static_cast<double>(between(-3, 8)));
      return values[between(0, std::ssize(values) - 1)];
    };
    for (int step = 0; step < 12; ++step) {
      const Value x = b_.op(kOps[between(0, std::ssize(kOps) - 1)], {values.back(), any()});
      const auto direction = static_cast<Comparison>(between(0, 5));
      const Value holds = b_.compare(direction, x, any());
      values.push_back(between(0, 2) == 0 ? b_.select(holds, any(), x) : x);
    }
    return b_.finish(values);
  }

 private:
  int64_t between(int64_t low, int64_t high) {
    return low + static_cast<int64_t>(random_() % (high - low + 1));
  }

  Dims list(int64_t length, int64_t low, int64_t high) {
    Dims entries(length);
    for (int64_t& entry : entries) entry = between(low, high);
    return entries;
  }

  Dims permutation(int64_t length) {
    Dims order = sequence(length);
    for (int64_t i = 1; i < length; ++i) std::swap(order[i], order[between(0, i)]);
    return order;
  }

  Dims some_axes(int64_t rank, int64_t count) { return pick(permutation(rank), sequence(count)); }

  Value laid_out(const Dims& sizes, const Dims& axes) {
    return b_.parameter({ElementType::F32, pick(sizes, inverse_permutation(axes))});
  }

  Value slice(Value x) {
    Dims starts;
    Dims limits;
    for (int64_t size : x.dims()) {
      const bool whole = size == 0 || between(0, 1) == 0;
      starts.push_back(whole ? 0 : between(0, size - 1));
      limits.push_back(whole ? size : between(starts.back() + 1, size));
    }
    return b_.slice(x, starts, limits, list(x.rank(), 1, between(1, 3)));
  }

  Value broadcast(Value x) {
    Dims dims = list(x.rank() + between(0, 1), 1, 3);
    const Dims axes = some_axes(std::ssize(dims), x.rank());
    for (int64_t axis = 0; axis < x.rank(); ++axis) {
      if (x.dims()[axis] != 1) dims[axes[axis]] = x.dims()[axis];
    }
    return b_.broadcast(x, dims, axes);
  }

  Value reshape(Value x) {
    Dims dims;
    for (int64_t size : x.dims()) {
      if (between(0, 3) == 0) dims.push_back(1);
      if (dims.empty() || between(0, 2) != 0) dims.push_back(1);
      dims.back() *= size;
    }
    return b_.reshape(x, between(0, 4) == 0 ? pick(dims, permutation(std::ssize(dims))) : dims);
  }

  Value pad(Value x) {
    const int64_t least = contains(x.dims(), 0) ? 0 : -1;
    return b_.pad(x, b_.full(Shape::scalar(x.type()), 7), list(x.rank(), least, 2),
                  list(x.rank(), 0, 1), list(x.rank(), 0, between(0, 2)));
  }

  Value rearrange(Value x) {
    const auto reversed = [&] { return b_.reverse(x, some_axes(x.rank(), between(0, x.rank()))); };
    switch (between(0, 8)) {
      case 0: return broadcast(x);
      case 1: return reshape(x);
      case 2: return b_.transpose(x, permutation(x.rank()));
      case 3: return reversed();
      case 4: return pad(x);
      case 5: return b_.op(Op::Subtract, {x, reversed()});
      case 6: return x.rank() == 0 ? x : b_.concatenate({x, reversed()}, between(0, x.rank() - 1));
      default: return slice(x);
    }
  }

  std::mt19937_64 random_;
  GraphBuilder b_{"random"};
};

void expect_unchanged_values(FunctionPtr (RandomProgram::*generate)(), std::string_view inputs,
                             uint64_t count) {
  for (uint64_t seed = 0; seed < count; ++seed) {
    const FunctionPtr before = (RandomProgram(seed).*generate)();
    const FunctionPtr after = run_checked(before, {});
    ASSERT_TRUE(agree(*before, *after, make_arguments(*before, inputs, seed))) << "seed " << seed;
  }
}

TEST(RandomPrograms, Rearrangements) {
  expect_unchanged_values(&RandomProgram::rearrangements, "special", 1500);
}

TEST(RandomPrograms, Convolutions) {
  expect_unchanged_values(&RandomProgram::convolution, "whole", 300);
}

// An infinity shows any product with a zero that the interpreter does not make.
TEST(RandomPrograms, ConvolutionsOfAnInfinity) {
  for (uint64_t seed = 0; seed < 600; ++seed) {
    const FunctionPtr before = RandomProgram(seed).convolution();
    std::vector<Literal> arguments = make_arguments(*before, "whole", seed);
    Literal& operand = arguments[seed % 2];
    reinterpret_cast<float*>(operand.mutable_bytes())[seed / 2 % operand.shape().element_count()] =
        std::numeric_limits<float>::infinity();
    ASSERT_TRUE(agree(*before, *run_checked(before, {}), arguments)) << "seed " << seed;
  }
}

TEST(RandomPrograms, IntegerArithmetic) {
  expect_unchanged_values(&RandomProgram::integer_arithmetic, "special", 300);
}

}  // namespace
}  // namespace tenfold::test
