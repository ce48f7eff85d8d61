#include "errors.h"
#include "ir/graph_builder.h"
#include "ir/op_info.h"

namespace tenfold {
namespace {

using enum ElementType;

constexpr int64_t kHuge = int64_t{1} << 55;

struct Spec {
  Op op;
  std::vector<Shape> operands = {};
  Attributes attributes = {};
  std::vector<FunctionPtr> regions = {};
  std::vector<Shape> declared = {};

  Spec with(const Attribute& attribute) const {
    Spec changed = *this;
    changed.attributes.set(attribute);
    return changed;
  }
  Spec with(int operand, const Shape& shape) const {
    Spec changed = *this;
    changed.operands[operand] = shape;
    return changed;
  }
};

/// The result shapes, or the error.
std::string outcome(const Spec& spec) {
  GraphBuilder builder("test");
  const Values operands = builder.parameters(spec.operands);
  try {
    const Values results =
        builder.add(spec.op, operands, spec.attributes, spec.regions, spec.declared);
    return "gives " + Shape::tuple(shapes_of(results)).to_string();
  } catch (const Error& error) {
    EXPECT_THAT(error.message(), testing::StartsWith(to_string(spec.op) + ": "));
    return error.message();
  }
}

void expect_outcomes(const std::vector<std::pair<Spec, const char*>>& cases) {
  for (const auto& [spec, words] : cases) EXPECT_THAT(outcome(spec), testing::HasSubstr(words));
}

Shape f32(Dims dims = {}) {
  return {F32, std::move(dims)};
}

Shape s32(Dims dims = {}) {
  return {S32, std::move(dims)};
}

/// A region with this signature that returns zeros.
FunctionPtr region(const std::vector<Shape>& parameters, const std::vector<Shape>& results) {
  GraphBuilder builder("region");
  builder.parameters(parameters);
  Values zeros;
  zeros.reserve(results.size());
  for (const Shape& shape : results) zeros.push_back(builder.full(shape, 0));
  return builder.finish(zeros);
}

Attributes plain_window(const Dims& size) {
  const Dims zeros(size.size(), 0);
  const Dims ones(size.size(), 1);
  return {{Attr::WindowSize, size},     {Attr::Strides, ones},      {Attr::PadLow, zeros},
          {Attr::PadHigh, zeros},       {Attr::BaseDilation, ones}, {Attr::WindowDilation, ones},
          {Attr::WindowReversal, zeros}};
}

TEST(ShapeRules, EveryOpRejectsMissingParts) {
  constexpr Op kNeedingNothing[] = {Op::AfterAll, Op::CustomCall, Op::OptimizationBarrier,
                                    Op::PartitionId, Op::ReplicaId};
  for (const OpInfo& op : all_ops()) {
    if (std::ranges::count(kNeedingNothing, op.op) != 0) continue;
    EXPECT_THAT(outcome({op.op}), testing::Not(testing::StartsWith("gives"))) << op.name;
  }
}

TEST(ShapeRules, Elementwise) {
  const Spec add = {Op::Add, {f32({2}), f32({2})}};
  const Spec select = {Op::Select, {{Pred, {2}}, s32({2}), s32({2})}};
  expect_outcomes({
      {add, "gives (f32[2])"},
      {add.with(1, f32()), "operand 0 is f32[2] and operand 1 is f32[]"},
      {add.with(1, s32({2})), "must have the same shape"},
      {add.with(1, Shape::token()), "operand 1 is token[], but must be an array"},
      {{Op::Add, {f32()}}, "was given 1 operands, but takes 2"},
      {{Op::Floor, {s32()}}, "f8e8m0fnu, f16, bf16, f32, f64"},
      {{Op::Abs, {{C128, {3}}}}, "gives (f64[3])"},
      {{Op::Complex, {{F16, {}}, {F16, {}}}}, "must be f32 or f64"},
      {{Op::Compare, {f32(), f32()}, {{Attr::Direction, 6}}},
       "direction is 6, but must be at most 5"},
      {{Op::ReducePrecision, {f32()}}, "exponent_bits is 0, but must be at least 1"},
      {select, "gives (s32[2])"},
      {select.with(0, {Pred, {}}), "must have the same dimensions"},
      {{Op::Convert, {f32()}, {}, {}, {Shape::token()}}, "must be one array"},
  });
}

TEST(ShapeRules, Rearranging) {
  const Spec broadcast = {
      Op::Broadcast, {f32({3, 1})}, {{Attr::Dimensions, Dims{2, 0}}}, {}, {f32({4, 5, 3})}};
  const Spec slice = {Op::Slice,
                      {f32({9})},
                      {{Attr::Starts, Dims{1}}, {Attr::Limits, Dims{8}}, {Attr::Strides, Dims{3}}}};
  const Spec pad = {
      Op::Pad,
      {f32({4}), f32()},
      {{Attr::PadLow, Dims{-1}}, {Attr::PadHigh, Dims{2}}, {Attr::PadInterior, Dims{1}}}};
  const Spec concatenate = {Op::Concatenate, {f32({2, 3}), f32({2, 0})}, {{Attr::Axis, 1}}};
  const Spec transpose = {Op::Transpose, {f32({2, 3, 4})}, {{Attr::Dimensions, Dims{2, 0, 1}}}};
  expect_outcomes({
      {broadcast, "gives (f32[4,5,3])"},
      {broadcast.with(0, f32({3, 2})), "must have size 4 or 1"},
      {broadcast.with(0, s32({3, 1})), "must have the element type"},
      {broadcast.with({Attr::Dimensions, Dims{2, 2}}), "names axis 2 twice"},
      {broadcast.with({Attr::Dimensions, Dims{2, 3}}), "out of range for rank 3"},
      {slice, "gives (f32[3])"},
      {slice.with({Attr::Limits, Dims{10}}), "[1:10] is not a range within axis 0"},
      {slice.with({Attr::Limits, Dims{0}}), "[1:0] is not a range"},
      {slice.with({Attr::Strides, Dims{0}}), "each entry must be at least 1"},
      {slice.with({Attr::Strides, Dims{INT64_MAX}}), "each entry must be at most"},
      {pad, "gives (f32[8])"},
      {pad.with(0, f32({0})), "gives (f32[1])"},
      {pad.with({Attr::PadLow, Dims{-10}}), "with size -1"},
      {pad.with({Attr::PadInterior, Dims{kHuge}}), "too many to count"},
      {pad.with(1, f32({1})), "the padding value"},
      {concatenate, "gives (f32[2,3])"},
      {concatenate.with({Attr::Axis, 0}), "may differ only along axis 0"},
      {concatenate.with({Attr::Axis, -1}), "axis -1 is out of range"},
      {transpose, "gives (f32[4,2,3])"},
      {transpose.with({Attr::Dimensions, Dims{1, 0}}), "has 2 entries, but must have 3"},
      {{Op::Reshape, {f32({6})}, {}, {}, {f32({4})}},
       "has 6 elements, but the result f32[4] has 4"},
      {{Op::Reshape, {f32({1LL << 50})}, {}, {}, {f32({1, 1LL << 50})}}, "gives"},
      {{Op::Bitcast, {f32({6})}, {}, {}, {s32({5})}}, "has 24 bytes"},
      {{Op::BitcastConvert, {f32({5})}, {}, {}, {{U8, {}}}}, "gives (u8[5,4])"},
      {{Op::BitcastConvert, {f32({5})}, {}, {}, {{F64, {}}}}, "last axis must have size 2"},
      {{Op::BitcastConvert, {{U8, {}}}, {}, {}, {{Pred, {}}}}, "cannot be read as pred"},
      {{Op::Iota, {}, {}, {}, {f32()}}, "axis 0 is out of range for f32[]"},
  });
}

TEST(ShapeRules, Indexing) {
  const Spec slice = {Op::DynamicSlice, {f32({5}), s32()}, {{Attr::SliceSizes, Dims{2}}}};
  const Spec update = {Op::DynamicUpdateSlice, {f32({5}), f32({2}), s32()}};
  const Attributes axes = {{Attr::WindowDims, Dims{1}},     {Attr::CollapsedDims, Dims{1}},
                           {Attr::IndexMap, Dims{1}},       {Attr::OperandBatchDims, Dims{0}},
                           {Attr::IndexBatchDims, Dims{1}}, {Attr::IndexVectorDim, 2}};
  const Spec gather = Spec{Op::Gather, {f32({2, 9, 4}), s32({7, 2, 1})}, axes}.with(
      {Attr::SliceSizes, Dims{1, 1, 3}});
  const Spec scatter = {Op::Scatter,
                        {f32({2, 9, 4}), s32({7, 2, 1}), f32({7, 3, 2})},
                        axes,
                        {binary_region(Op::Add, F32)}};
  expect_outcomes({
      {slice, "gives (f32[2])"},
      {slice.with({Attr::SliceSizes, Dims{6}}), "must fit within operand f32[5]"},
      {slice.with(1, f32()), "a start index must be an integer scalar"},
      {slice.with(0, f32({5, 5})), "a start index for each axis"},
      {update.with(1, f32({6})), "must fit within"},
      {update.with(1, f32({1, 1})), "must fit within"},
      {update.with(1, s32({2})), "but must be f32[2]"},
      {gather, "gives (f32[7,3,2])"},
      {gather.with(1, s32({7, 2})), "gives (f32[7,3,2])"},
      {gather.with(1, f32({7, 2, 1})), "must be integers"},
      {gather.with(1, s32({7, 3, 1})), "must have the same sizes"},
      {gather.with(1, s32({7, 2, 2})), "the index vectors of s32[7,2,2] have 2"},
      {gather.with({Attr::SliceSizes, Dims{1, 2, 3}}), "must be 1 along axis 1"},
      {gather.with({Attr::SliceSizes, Dims{1, 0, 3}}), "must be 1 along axis 1"},
      {gather.with({Attr::IndexMap, Dims{0}}), "axis 0 is in both"},
      {gather.with({Attr::WindowDims, Dims{3}}), "offset_dims {3} names axis 3"},
      {gather.with({Attr::IndexVectorDim, 4}), "must be at most 3"},
      {scatter, "gives (f32[2,9,4])"},
      {scatter.with(0, {F16, {2, 9, 4}}), "gives (f32[2,9,4])"},
      {scatter.with(2, f32({7, 5, 2})), "must fit within axis 2"},
      {scatter.with(2, f32({6, 3, 2})), "must have the sizes {7,2}"},
      {scatter.with(2, f32({7, 3})), "must have 3 axes"},
  });
}

TEST(ShapeRules, ReductionsAndOrderings) {
  const FunctionPtr sum = binary_region(Op::Add, F32);
  const FunctionPtr less = region({f32(), f32()}, {{Pred, {}}});
  const Spec reduce = {Op::Reduce, {f32({2, 3}), f32()}, {{Attr::Dimensions, Dims{0}}}, {sum}};
  const Spec window = {Op::ReduceWindow, {f32({7}), f32()}, plain_window({3}), {sum}};
  const Spec unpool = {
      Op::SelectAndScatter, {f32({7}), f32({5}), f32()}, plain_window({3}), {less, sum}};
  expect_outcomes({
      {reduce, "gives (f32[3])"},
      {reduce.with(0, {BF16, {2, 3}}), "gives (f32[3])"},
      {reduce.with(1, s32()), "(initial value) is s32[], but must be f32[]"},
      {reduce.with(0, s32({2, 3})).with(1, s32()),
       "takes (f32[], f32[]), but is given (s32[], s32[])"},
      {{Op::Reduce, {f32(), f32()}, {}, {less}}, "returns pred[], but must return f32[]"},
      {{Op::Reduce, {f32()}, {}, {sum}}, "n arrays and n initial values"},
      {window, "gives (f32[5])"},
      {window.with({Attr::Strides, Dims{2}}).with({Attr::PadLow, Dims{2}}), "gives (f32[4])"},
      {window.with({Attr::BaseDilation, Dims{2}}).with({Attr::WindowDilation, Dims{3}}),
       "gives (f32[7])"},
      {window.with({Attr::WindowSize, Dims{8}}), "gives (f32[0])"},
      {window.with({Attr::WindowSize, Dims{0}}), "at least 1"},
      {window.with({Attr::BaseDilation, Dims{}}), "has 0 entries, but must have 1"},
      {window.with({Attr::BaseDilation, Dims{kHuge}}), "too many to count"},
      {unpool, "gives (f32[7])"},
      {unpool.with(1, f32({4})), "(source) is f32[4], but must be f32[5]"},
      {{Op::Windows, {f32({7})}, plain_window({3})}, "gives (f32[5,3])"},
      {{Op::Scan, {f32({7})}, {}, {sum}}, "gives (f32[7])"},
      {{Op::Map, {f32({2}), f32({2})}, {}, {less}}, "gives (pred[2])"},
      {{Op::Map, {f32({2})}, {}, {region({f32()}, {f32({1})})}}, "must return one scalar"},
      {{Op::Sort, {f32({4})}, {}, {sum}}, "must return pred[]"},
      {{Op::Sort, {f32({4}), s32({3})}, {}, {less}}, "must have the same dimensions"},
      {{Op::TopK, {f32({2, 4})}, {{Attr::Count, 3}}}, "gives (f32[2,3], s32[2,3])"},
      {{Op::TopK, {f32({2, 4})}, {{Attr::Count, 5}}}, "k is 5, but must be at most 4"},
  });
}

TEST(ShapeRules, Products) {
  const Spec dot = {Op::Dot,
                    {f32({2, 5, 3}), {BF16, {3, 4, 5}}},
                    {{Attr::LhsBatch, Dims{1}},
                     {Attr::RhsBatch, Dims{2}},
                     {Attr::LhsContracting, Dims{2}},
                     {Attr::RhsContracting, Dims{0}}}};
  const Spec convolution =
      Spec{Op::Convolution, {f32({2, 9, 6}), f32({3, 3, 8})}, plain_window({3})}
          .with({Attr::InputAxes, Dims{0, 2, 1}})
          .with({Attr::KernelAxes, Dims{2, 1, 0}})
          .with({Attr::OutputAxes, Dims{1, 2, 0}})
          .with({Attr::FeatureGroups, 2})
          .with({Attr::BatchGroups, 1});
  expect_outcomes({
      {dot, "gives (f32[5,2,4])"},
      {dot.with(0, f32({2, 5, 7})), "contracting axes {2} of f32[2,5,7] have sizes {7}"},
      {dot.with({Attr::RhsBatch, Dims{}}), "batch axes"},
      {dot.with({Attr::LhsContracting, Dims{1}}), "axis 1 is in both"},
      {{Op::Dot, {f32({1LL << 40}), f32({1LL << 40})}}, "too large"},
      {convolution, "gives (f32[7,2,8])"},
      {convolution.with({Attr::FeatureGroups, 1}), "takes 3 input features"},
      {convolution.with({Attr::FeatureGroups, 0}), "must be at least 1"},
      {convolution.with({Attr::BatchGroups, 2}), "one of them must be 1"},
      {convolution.with(1, f32({3, 3, 7})), "output feature count is 7"},
      {convolution.with({Attr::WindowSize, Dims{2}}), "has the spatial sizes {3}"},
      {convolution.with({Attr::OutputAxes, Dims{1, 1, 0}}), "names axis 1 twice"},
  });
}

TEST(ShapeRules, FactorizationsTransformsAndRandomBits) {
  const Spec solve = {
      Op::TriangularSolve, {f32({2, 3, 3}), f32({2, 3, 5})}, {{Attr::LeftSide, true}}};
  const Spec rfft = {
      Op::Fft, {f32({2, 8})}, {{Attr::FftKind, FftKind::Real}, {Attr::FftLength, Dims{8}}}};
  const Spec irfft = rfft.with({Attr::FftKind, FftKind::InverseReal});
  const Spec norm = {Op::BatchNormTraining, {f32({2, 3}), f32({3}), f32({3})}, {{Attr::Axis, 1}}};
  const Spec rng = {Op::RngBitGenerator, {{U64, {3}}}, {}, {}, {{U32, {5}}}};
  expect_outcomes({
      {{Op::Cholesky, {f32({2, 3})}}, "square matrices"},
      {solve, "gives (f32[2,3,5])"},
      {solve.with({Attr::LeftSide, false}), "but must be f32[2,3,3]"},
      {solve.with(1, f32({3})), "the same rank"},
      {rfft, "gives (c64[2,5])"},
      {rfft.with({Attr::FftLength, Dims{7}}), "must have sizes {7}"},
      {rfft.with({Attr::FftLength, Dims{1, 2, 8}}), "must cover 1 to 3 axes"},
      {irfft, "must be complex"},
      {irfft.with(0, {C64, {2, 5}}), "gives (f32[2,8])"},
      {norm, "gives (f32[2,3], f32[3], f32[3])"},
      {norm.with({Attr::Axis, 0}), "but must be f32[2]"},
      {rng, "gives (u64[3], u32[5])"},
      {rng.with({Attr::Algorithm, RngAlgorithm::ThreeFry}), "must be u64[2]"},
  });
}

TEST(ShapeRules, Control) {
  const FunctionPtr keep = region({f32()}, {f32()});
  const FunctionPtr test = region({f32()}, {{Pred, {}}});
  const Spec branch = {Op::Conditional, {s32(), f32()}, {}, {keep, region({}, {f32()})}};
  expect_outcomes({
      {{Op::While, {f32()}, {}, {test, keep}}, "gives (f32[])"},
      {{Op::While, {f32()}, {}, {keep, keep}}, "the condition 'region' returns f32[]"},
      {{Op::While, {f32()}, {}, {test, test}}, "the body 'region' returns pred[]"},
      {{Op::Call, {s32()}, {}, {keep}}, "takes f32[], but is given s32[]"},
      {branch, "gives (f32[])"},
      {branch.with(0, f32()), "must be pred[] or s32[]"},
      {{Op::Conditional, {s32(), f32()}, {}, {keep, keep}}, "was given 2 values"},
      {{Op::Conditional, {s32(), f32(), f32()}, {}, {keep, test}}, "must return f32[]"},
      {{Op::Conditional, {{Pred, {}}, f32()}, {}, {keep}}, "a pred selects one of 2"},
      {{Op::AfterAll, {f32()}}, "must be token[]"},
  });
}

}  // namespace
}  // namespace tenfold
