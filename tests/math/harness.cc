#include "math/harness.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "elements/storage.h"
#include "ir/element_type.h"
#include "ir/elements.h"
#include "ir/graph_builder.h"
#include "llvm/backend.h"
#include "support/numbers.h"

namespace tenfold::test {
namespace {

using kernel::Scalar;

int part_count(ElementType type) {
  return is_complex(type) ? 2 : 1;
}

int greatest_exponent(ElementType type) {
  return (1 << (info(type).exponent_bits - 1)) - 1;
}

int least_exponent(ElementType type) {
  return 1 - greatest_exponent(type) - info(type).mantissa_bits;
}

kernel::Module build_loop(const Node& node, const kernel::Target& target, int lanes) {
  const std::array<kernel::Type, 4> parameters = {Scalar::Pointer, Scalar::ConstPointer,
                                                  Scalar::ConstPointer, Scalar::ConstPointer};
  kernel::Builder builder(target, "entry", parameters);
  builder.for_range(0, node.shape().element_count(), lanes, [&](kernel::Value i) {
    const elements::Point point = {elements::Index::of(i, 0, node.shape().element_count()) +
                                   elements::Index::lane_numbers(lanes)};
    std::vector<elements::Element> operands;
    for (const Value operand : node.operands) {
      const kernel::Value base = builder.parameter(1 + static_cast<int>(operands.size()));
      operands.push_back(
          operand.op() == Op::Constant
              ? elements::constant_element(builder, operand.node->attributes.literal(Attr::Value))
              : elements::Storage::at(base, operand.shape()).read(builder, point));
    }
    elements::Storage::at(builder.parameter(0), node.shape())
        .write(builder, point, elements::emit_elementwise(node, operands));
  });
  return builder.finish();
}

}  // namespace

Literal run_compiled(const Node& node, const std::vector<Literal>& operands, Cpu cpu, int lanes) {
  backend::Machine machine = backend::find_machine();
  if (cpu == Cpu::Baseline) {
    machine = backend::find_machine("", machine.triple);
    machine.target.features = {};
  }
  const backend::LoadedCode code(build_loop(node, machine.target, lanes), machine);

  std::array<const void*, 3> in{};
  for (size_t i = 0; i < operands.size(); ++i) in[i] = operands[i].bytes();
  Literal result(node.shape());
  using Entry = int32_t (*)(void*, const void*, const void*, const void*);
  EXPECT_EQ(code.entry<Entry>()(result.mutable_bytes(), in[0], in[1], in[2]), 0);
  return result;
}

FunctionPtr function_of(Op op, const std::vector<Literal>& operands,
                        std::optional<double> constant) {
  GraphBuilder graph("f");
  Values values;
  for (const Literal& operand : operands) values.push_back(graph.parameter(operand.shape()));
  if (constant) values.back() = graph.constant(Literal::full(values.back().shape(), *constant));
  return graph.finish({graph.op(op, values)});
}

Literal run_in_lanes(const Node& node, const std::vector<Literal>& operands, Cpu cpu) {
  Literal wide = run_compiled(node, operands, cpu, 8);
  const Literal scalar = run_compiled(node, operands, cpu, 1);
  int64_t differences = 0;
  for (int64_t i = 0; i < wide.shape().element_count(); ++i) {
    for (int part = 0; part < part_count(wide.shape().type()); ++part) {
      if (element_bits(wide, i, part) == element_bits(scalar, i, part)) continue;
      const bool both_nan = std::isnan(element_as_double(wide, i, part)) &&
                            std::isnan(element_as_double(scalar, i, part));
      differences += both_nan ? 0 : 1;
    }
  }
  EXPECT_EQ(differences, 0) << "between 1 and 8 lanes";
  return wide;
}

Literal vector_of(ElementType type, const std::vector<double>& parts) {
  const int count = part_count(type);
  Literal result = Literal::full(Shape(type, {round_up(std::ssize(parts) / count, 8)}), 1);
  for (int i = 0; i < std::ssize(parts); ++i) {
    set_element_bits(result, i / count, encode_float(real_type(type), parts[i]), i % count);
  }
  return result;
}

std::vector<double> special_values(ElementType type) {
  const double epsilon = std::ldexp(1, -info(type).mantissa_bits);
  const double least = std::ldexp(1, least_exponent(type));
  const double greatest = std::ldexp(2 - epsilon, greatest_exponent(type));
  std::vector<double> values = {NAN};
  for (double x : {0.0, least, least / epsilon, epsilon, 0.5 - epsilon / 4, 0.5, 1 - epsilon / 2,
                   1.0, 1 + epsilon, 2.0, 2.5, 3.0, 1 / epsilon + 1, greatest, HUGE_VAL}) {
    values.insert(values.end(), {x, -x});
  }
  return values;
}

Real ulp(ElementType type, Real x) {
  const int exponent =
      x == 0 ? least_exponent(type) : std::min(std::ilogb(x), greatest_exponent(type));
  return std::ldexp(Real{1}, std::max(exponent - info(type).mantissa_bits, least_exponent(type)));
}

double round_to(ElementType type, Real x) {
  return decode_float(type, encode_float(type, static_cast<double>(x)));
}

double Samples::uniform(double low, double high) {
  state_ = state_ * 6364136223846793005 + 1442695040888963407;
  return low + (high - low) * std::ldexp(static_cast<double>(state_ >> 11), -53);
}

double Samples::scattered(int low_exponent, int high_exponent) {
  const auto exponent = static_cast<int>(std::floor(uniform(low_exponent, high_exponent)));
  const double magnitude = std::ldexp(uniform(1, 2), exponent);
  return uniform(-1, 1) < 0 ? -magnitude : magnitude;
}

double Samples::anywhere(ElementType type) {
  return scattered(least_exponent(type), greatest_exponent(type) + 1);
}

}  // namespace tenfold::test
