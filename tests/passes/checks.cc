#include "checks.h"

#include <algorithm>
#include <limits>

#include "interpreter/interpreter.h"
#include "ir/graph_builder.h"
#include "support/seeded.h"

namespace tenfold::test {
namespace {

constexpr Op kCompositeOps[] = {
    Op::AddDependency,
    Op::BatchNormGrad,
    Op::BatchNormInference,
    Op::BatchNormTraining,
    Op::Bitcast,
    Op::Call,
    Op::Convolution,
    Op::Copy,
    Op::Fusion,
    Op::Map,

    Op::ReduceWindow,
    Op::RngBitGenerator,
    Op::SelectAndScatter,
};

bool has_empty_array(const std::vector<Shape>& shapes) {
  return std::ranges::any_of(
      shapes, [](const Shape& shape) { return shape.is_array() && shape.element_count() == 0; });
}

void expect_core_types(const Node& node) {
  if (node.op == Op::Dot) {
    const ElementType type = node.shape().type();
    EXPECT_TRUE(node.operands[0].type() == type && node.operands[1].type() == type);
    EXPECT_TRUE(type != ElementType::F16 && type != ElementType::BF16 && type != ElementType::Pred);
  } else if (node.op == Op::BitcastConvert) {
    EXPECT_EQ(byte_width(node.operands[0].type()), byte_width(node.shape().type()));
    EXPECT_FALSE(is_complex(node.shape().type()));
  }
}

void expect_core_form(const Function& function) {
  for (const auto& node : function.nodes) {
    SCOPED_TRACE(to_string(node->op));
    EXPECT_EQ(std::ranges::count(kCompositeOps, node->op), 0);
    if (node->op != Op::While && node->op != Op::Conditional && node->op != Op::CustomCall) {
      EXPECT_FALSE(has_empty_array(shapes_of(node->operands)));
      EXPECT_TRUE(node->op == Op::Parameter || node->op == Op::Constant ||
                  !has_empty_array(node->shapes));
    }
    expect_core_types(*node);
    for (const FunctionPtr& region : node->regions) expect_core_form(*region);
  }
}

Literal special_values(SeededInputs& inputs, const Shape& shape) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  constexpr double kValues[] = {
      0.0,        -0.0,  1,    -1,     kInfinity,
      -kInfinity, 1e-44, 3e38, 5e-324, std::numeric_limits<double>::quiet_NaN()};
  constexpr auto kCount = static_cast<int64_t>(std::size(kValues));
  Literal array = inputs.bits(shape);
  const Literal choices = inputs.integers(shape.with_type(ElementType::S32), 0, kCount + 3);
  for (int64_t position = 0; position < shape.element_count(); ++position) {
    const int64_t choice = element_as_integer(choices, position);
    if (choice < kCount) set_element_from_double(array, position, kValues[choice]);
  }
  return array;
}

Literal make_argument(SeededInputs& inputs, const Shape& shape, std::string_view kind) {
  if (shape.element_count() == 0) return Literal(shape);
  if (kind == "whole") return inputs.integers(shape, -3, 3);
  if (kind == "special") return special_values(inputs, shape);
  const int64_t rank = shape.rank();
  const bool is_square = rank >= 2 && shape.dim(rank - 1) == shape.dim(rank - 2);
  if (kind == "dominant" && is_square) return inputs.dominant_diagonal(shape);
  EXPECT_TRUE(kind == "uniform" || kind == "dominant") << "unknown kind of inputs: " << kind;
  return inputs.uniform(shape, -4, 4);
}

}  // namespace

FunctionPtr run_checked(const FunctionPtr& entry, passes::PipelineOptions options) {
  options.verify = true;
  FunctionPtr result = passes::run_pipeline(entry, options);
  expect_core_form(*result);
  EXPECT_TRUE(shapes_of(result->parameters) == shapes_of(entry->parameters));
  return result;
}

std::vector<Literal> make_arguments(const Function& function, std::string_view kind,
                                    uint64_t seed) {
  SeededInputs inputs(seed);
  std::vector<Literal> arguments;
  arguments.reserve(function.parameters.size());
  for (Value parameter : function.parameters) {
    arguments.push_back(make_argument(inputs, parameter.shape(), kind));
  }
  return arguments;
}

testing::AssertionResult agree(const Function& before, const Function& after,
                               const std::vector<Literal>& arguments, Tolerance tolerance) {
  // The calls that tests name do nothing, so their results stay zero.
  const CustomCalls calls = {{"effect", [](const Node&, auto, auto) {}}};
  return matches(Literal::tuple(interpreter::evaluate(after, arguments, calls)),
                 Literal::tuple(interpreter::evaluate(before, arguments, calls)), tolerance);
}

}  // namespace tenfold::test
