// The elementwise ops that have one right answer, against the interpreter.
#include <gtest/gtest.h>

#include <cmath>
#include <random>

#include "interpreter/interpreter.h"
#include "ir/element_type.h"
#include "ir/elements.h"
#include "ir/graph_builder.h"
#include "ir/op_info.h"
#include "math/harness.h"
#include "support/fail.h"
#include "support/numbers.h"
#include "support/seeded.h"

namespace tenfold::test {
namespace {

// Bits at which rounding, saturation, shifts or division change their behaviour.
std::vector<uint64_t> edge_bits(ElementType type) {
  if (type == ElementType::Pred) return {0, 1};
  std::vector<uint64_t> bits;
  if (is_float(type)) {
    // The last ones lie just past a tie of f16 or bf16, which rounding twice would lose.
    const std::vector<double> more = {127.5,
                                      -128.5,
                                      255.5,
                                      65519.9,
                                      65520,
                                      0x1p31,
                                      -0x1p31,
                                      0x1p32,
                                      0x1p63,
                                      -0x1p63,
                                      0x1p64,
                                      0x1p-25,
                                      0x1.0000000001p-25,
                                      0x1.0020000001p0,
                                      0x1.0100000001p0};
    for (double x : joined(special_values(type), more)) bits.push_back(encode_float(type, x));
    return bits;
  }
  const uint64_t width = info(type).bits;
  const uint64_t top = uint64_t{1} << (width - 1);
  const uint64_t past_tie = (top >> 1) + (top >> 9) + 1;
  for (uint64_t x : std::vector<uint64_t>{0, 1, 2, 7, width - 1, width, top - 1, top, past_tie}) {
    bits.insert(bits.end(), {x, -x & (top + (top - 1))});
  }
  return bits;
}

// Every pair of edge values in the first two operands, and then seeded bits.
std::vector<Literal> operands_of(ElementType type, int count) {
  const std::vector<uint64_t> edges = edge_bits(real_type(type));
  const int64_t n = std::ssize(edges);
  SeededInputs seeded;
  std::vector<Literal> operands;
  for (int k = 0; k < count; ++k) {
    Literal& operand = operands.emplace_back(seeded.bits(Shape(type, {round_up(n * n, 8) + 1024})));
    for (int64_t i = 0; i < n * n; ++i) {
      set_element_bits(operand, i, edges[k == 0 ? i % n : i / n]);
      if (is_complex(type)) set_element_bits(operand, i, edges[i * (k + 1) / 3 % n], 1);
    }
  }
  return operands;
}

bool are_same(const Literal& a, const Literal& b, int64_t i) {
  for (int part = 0; part < (is_complex(a.shape().type()) ? 2 : 1); ++part) {
    if (element_bits(a, i, part) == element_bits(b, i, part)) continue;
    if (!std::isnan(element_as_double(a, i, part)) || !std::isnan(element_as_double(b, i, part)))
      return false;
  }
  return true;
}

void expect_as_interpreted(const FunctionPtr& function, const std::vector<Literal>& operands) {
  const Node& node = *function->results[0].node;
  const Literal expected = interpreter::evaluate(*function, operands).front();
  for (const auto& [cpu, lanes] : {std::pair(Cpu::Host, 8), std::pair(Cpu::Baseline, 1)}) {
    const Literal actual = run_compiled(node, operands, cpu, lanes);
    for (int64_t i = 0; i < expected.shape().element_count(); ++i) {
      if (are_same(actual, expected, i)) continue;
      ADD_FAILURE() << text("{} of {} and {} in {} lanes gave {} {}, not {}", to_string(node.op),
                            element_to_string(operands.front(), i),
                            element_to_string(operands.back(), i), lanes,
                            to_string(node.shape().type()), element_to_string(actual, i),
                            element_to_string(expected, i));
      break;
    }
  }
}

bool is_exact(Op op, ElementType type) {
  if (op == Op::Compare || op == Op::Convert || op == Op::ReducePrecision)
    return false;  // Tested apart.
  if (op == Op::MultiplyAdd || op == Op::Complex) return false;
  if (is_complex(type)) {
    return !has_trait(op, kCostly) && op != Op::Abs && op != Op::Sign && op != Op::Multiply;
  }
  return !is_float(type) || !has_trait(op, kCostly) || op == Op::Divide || op == Op::Sqrt ||
         op == Op::Remainder;
}

bool accepts(const OpInfo& op, ElementType type) {
  return (op.types >> static_cast<int>(info(type).kind) & 1) != 0;
}

class ExactOps : public testing::TestWithParam<TypeInfo> {
 protected:
  void check(int arity, FunctionRef<Value(GraphBuilder&, const Values&)> build) const {
    const std::vector<Literal> operands = operands_of(type, arity);
    GraphBuilder graph("f");
    const Values parameters = graph.parameters(std::vector(arity, operands[0].shape()));
    expect_as_interpreted(graph.finish({build(graph, parameters)}), operands);
  }

  const ElementType type = GetParam().type;
};

TEST_P(ExactOps, Arithmetic) {
  for (const OpInfo& op : all_ops()) {
    if (!has_trait(op.op, kElementwise) || !accepts(op, type) || !is_exact(op.op, type)) continue;
    check(op.arity, [&](GraphBuilder& graph, const Values& in) { return graph.op(op.op, in); });
  }
}

TEST_P(ExactOps, ConstantOperands) {
  const std::vector<Literal> operands = operands_of(type, 2);
  const auto check_each = [&](Op op, const std::vector<double>& constants) {
    for (double constant : constants)
      expect_as_interpreted(function_of(op, operands, constant), operands);
  };
  if (is_integer(type)) {
    check_each(Op::Divide, {0, -1, 1, 3, 4, 7, -7});
    check_each(Op::Remainder, {0, -1, 1, 3, 4, 7, -7});
    check_each(Op::Power, {0, -3, 5});
  } else {
    check_each(Op::Maximum, {0, -0.0, 1, NAN});
    check_each(Op::Minimum, {0, -0.0, 1, NAN});
    if (is_float(type))
      check_each(Op::Remainder, {0, 1, -1, 0.25, 4, 2.7, 0x1p127, 0x1p1023, INFINITY, NAN});
  }
}

// An estimated quotient is most easily off by one where the dividend is next to a multiple.
TEST_P(ExactOps, DivisionNextToMultiples) {
  if (info(type).bits < 8 || !(is_integer(type) || is_float(type))) return;
  constexpr int64_t kCount = 1 << 14;
  const int width = info(type).bits;
  const uint64_t all = ~uint64_t{0} >> (64 - width);
  std::mt19937_64 random;
  const auto draw = [&](int bits) { return random() >> (64 - bits) >> random() % bits; };
  SeededInputs seeded;
  std::vector<Literal> operands = {seeded.bits(Shape(type, {kCount})),
                                   seeded.bits(Shape(type, {kCount}))};
  for (int64_t i = 0; i < kCount; ++i) {
    uint64_t multiple = 0;
    if (is_float(type)) {
      const auto times = static_cast<double>(draw(info(type).mantissa_bits + 3));
      multiple = encode_float(type, times * element_as_double(operands[1], i));
    } else {
      const uint64_t divisor = std::max<uint64_t>(draw(width), 1);
      multiple = draw(width) / divisor * divisor;
      set_element_bits(operands[1], i, (i % 5 == 0 ? -divisor : divisor) & all);
      if (i % 7 == 0) multiple = -multiple;
    }
    set_element_bits(operands[0], i, (multiple + i % 3 - 1) & all);
  }
  for (Op op : {Op::Divide, Op::Remainder})
    expect_as_interpreted(function_of(op, operands), operands);
}

TEST_P(ExactOps, Comparisons) {
  for (Comparison direction : {Comparison::Eq, Comparison::Ne, Comparison::Lt, Comparison::Ge}) {
    for (int total = 0; total <= (is_float(type) ? 1 : 0); ++total) {
      check(2, [&](GraphBuilder& graph, const Values& in) {
        return graph.compare(direction, in[0], in[1], total != 0);
      });
    }
  }
}

TEST_P(ExactOps, Conversions) {
  for (const TypeInfo& to : array_types()) {
    if (to.type == type) continue;
    check(1, [&](GraphBuilder& graph, const Values& in) { return graph.convert(in[0], to.type); });
    if (to.type == ElementType::Pred || type == ElementType::Pred) continue;
    if (to.bits != info(type).bits || is_complex(to.type) != is_complex(type)) continue;
    check(1, [&](GraphBuilder& graph, const Values& in) {
      return graph.bitcast_convert(in[0], to.type);
    });
  }
  if (!is_float(type)) return;
  for (const auto& widths :
       {std::pair(5, 10), std::pair(8, 7), std::pair(1, 0), std::pair(4, 60)}) {
    const Attributes attributes = {{Attr::ExponentBits, widths.first},
                                   {Attr::MantissaBits, widths.second}};
    check(1, [&](GraphBuilder& graph, const Values& in) {
      return graph.op(Op::ReducePrecision, in, attributes);
    });
  }
}

INSTANTIATE_TEST_SUITE_P(, ExactOps, testing::ValuesIn(array_types().begin(), array_types().end()),
                         [](const auto& test) { return std::string(test.param.name); });

}  // namespace
}  // namespace tenfold::test
