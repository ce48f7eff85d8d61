#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <set>

#include "formats/graphviz.h"
#include "ir/errors.h"
#include "ir/op_info.h"
#include "support/fail.h"
#include "tenfold/executable.h"
#include "tenfold/text.h"

namespace tenfold {
namespace {

using testing::HasSubstr;

Program all_ops_program() {
  return read_program(TENFOLD_TESTS_DIR "/formats/all_ops.hlo");
}

const Node& find_node(const Program& program, Op op) {
  for (const auto& node : program.entry->nodes) {
    if (node->op == op) return *node;
  }
  fail(Code::NotFound, {}, "no {} node", to_string(op));
}

void expect_same_graph(const Function& a, const Function& b) {
  ASSERT_EQ(a.nodes.size(), b.nodes.size());
  for (const auto& node : a.nodes) {
    const Node& other = *b.nodes[node->id];
    SCOPED_TRACE(node->location.to_string());
    EXPECT_EQ(node->op, other.op);
    EXPECT_TRUE(node->attributes == other.attributes);
    EXPECT_TRUE(node->shapes == other.shapes);
    ASSERT_EQ(node->operands.size(), other.operands.size());
    for (size_t i = 0; i < node->operands.size(); ++i) {
      EXPECT_EQ(node->operands[i].node->id, other.operands[i].node->id);
      EXPECT_EQ(node->operands[i].index, other.operands[i].index);
    }
    ASSERT_EQ(node->regions.size(), other.regions.size());
    for (size_t i = 0; i < node->regions.size(); ++i) {
      expect_same_graph(*node->regions[i], *other.regions[i]);
    }
  }
}

void expect_round_trip(const Program& program) {
  const std::string printed = to_hlo(program);
  const Program parsed = parse_hlo(printed);
  EXPECT_EQ(to_hlo(parsed), printed);
  EXPECT_TRUE(parsed.parameter_shapes == program.parameter_shapes);
  EXPECT_TRUE(parsed.result_shape == program.result_shape);
  expect_same_graph(*program.entry, *parsed.entry);
}

std::string error_of(const std::string& hlo) {
  return test::error_of([&] { parse_hlo(hlo, "m.hlo"); });
}

TEST(Hlo, EveryOpSurvivesPrinting) {
  const Program program = all_ops_program();
  expect_round_trip(program);

  std::set<Op> covered{Op::Tuple, Op::GetTupleElement, Op::Compare};
  for (const auto& node : program.entry->nodes) covered.insert(node->op);
  for (const OpInfo& op : all_ops()) {
    if (covered.contains(op.op)) continue;
    ASSERT_TRUE(has_trait(op.op, kElementwise)) << op.name << " is not in all_ops.hlo";
    const std::string line = text("y = {}({})", op.name, op.arity == 1 ? "x" : "x, x");
    const std::string on_floats = "x = f32[2] parameter(0) " + line;
    const bool takes_floats = error_of(on_floats) == "no error";
    expect_round_trip(parse_hlo(takes_floats ? on_floats : "x = s32[2] parameter(0) " + line));
  }
}

TEST(Hlo, CompoundAttributesMeanWhatXlaMeans) {
  const Program program = all_ops_program();
  const struct {
    Op op;
    Attr key;
    Dims expected;
  } cases[] = {
      {Op::Convolution, Attr::InputAxes, {0, 3, 1, 2}},
      {Op::Convolution, Attr::KernelAxes, {0, 2, 3, 1}},
      {Op::Convolution, Attr::OutputAxes, {3, 0, 1, 2}},
      {Op::Convolution, Attr::Strides, {1, 1}},
      {Op::Convolution, Attr::WindowReversal, {0, 1}},
      {Op::Pad, Attr::PadLow, {-1, 0}},
      {Op::Pad, Attr::PadHigh, {2, 1}},
      {Op::Pad, Attr::PadInterior, {0, 1}},
      {Op::ReduceWindow, Attr::BaseDilation, {2, 1}},
      {Op::ReduceWindow, Attr::WindowDilation, {1, 2}},
      {Op::Slice, Attr::Strides, {1, 2}},
  };
  for (const auto& [op, key, expected] : cases) {
    EXPECT_EQ(find_node(program, op).attributes.list(key), expected) << to_string(op);
  }
  const Attributes& call = find_node(program, Op::CustomCall).attributes;
  EXPECT_EQ(call.text(Attr::Target), "log \"it\"");
  EXPECT_EQ(call.text(Attr::Config), R"({"level": [1, "}"]})");
  EXPECT_EQ(find_node(program, Op::Dot).attributes.choice<Precision>(Attr::LhsPrecision),
            Precision::Highest);
}

TEST(Hlo, AllStylesGiveTheSameProgram) {
  const std::string styles[] = {
      "a = f32[2] parameter(0) b = f32[2] parameter(1) c = f32[2] subtract(a, b)",
      "ROOT c = subtract(a, b) b = f32[2] parameter(1) a = f32[2] parameter(0)",
      ("\xEF\xBB\xBFHloModule main\r\n\r\nmain {\r\n a = f32[2] parameter(0) // one\r\n"
       " b = f32[2] parameter(1)\r\n c = f32[2] subtract(a, /*index=1*/b)\r\n}\r\n"),
      R"(HloModule main, is_scheduled=true, input_output_alias={ {}: (0, {}, may-alias) },
           entry_computation_layout={(f32[2]{0}, /*index=1*/f32[2]{0})->f32[2]{0}}
         FileNames
         1 "a {.py"
         FunctionNames
         1 "<module>"
         FileLocations
         1 {file_name_id=1 function_name_id=1 line=3 column=0}
         StackFrames
         1 {file_location_id=1 parent_frame_id=1}
         ENTRY %main (a: f32[2], b: f32[2]) -> f32[2] {
           %a = f32[2]{0:T(128)S(1)} parameter(0), sharding={devices=[2]<=[2]}
           %b = f32[2]{0} parameter(1), frontend_attributes={x="}", y={"z":1}}
           %d = f32[2]{0} domain(%b), domain={kind="sharding", entry={}, exit={}}
           ROOT %c = f32[2]{0} subtract(f32[2]{0} %a, f32[2]{0} %d), control-predecessors={%a},
             metadata={op_type="sub" stack_frame_id=1}, backend_config={"k":[]}
         }, execution_thread="main")",
  };
  const std::string expected = R"(HloModule main

ENTRY main {
  parameter.0 = f32[2] parameter(0)
  parameter.1 = f32[2] parameter(1)
  ROOT subtract.2 = f32[2] subtract(parameter.0, parameter.1)
}
)";
  for (const std::string& style : styles) EXPECT_EQ(to_hlo(parse_hlo(style)), expected);
}

TEST(Hlo, WhatTheParserResolvesHasTheRightValue) {
  const struct {
    const char* hlo;
    const char* expected;
  } cases[] = {
      // Column-major, the bytes are 1 4 2 5 3 6.
      {"x = s32[2,3]{0,1} constant({{1,2,3},{4,5,6}}) y = s32[6]{0} bitcast(x)",
       "s32[6] {1,4,2,5,3,6}"},
      {"x = s32[6] constant({1,2,3,4,5,6}) y = s32[2,1,3]{0,2,1} bitcast(x)",
       "s32[2,1,3] {{{1,3,5}},{{2,4,6}}}"},
      {"x = s8[2,5] iota(), iota_dimension=0 n = s32[] get-dimension-size(x), dimensions={1}",
       "s32[] 5"},
      {"l = s32[] constant(2) h = s32[] constant(3) x = s32[3] constant({1,3,9}) c = clamp(l,x,h)",
       "s32[3] {2,3,3}"},
      {"t = (s32[], (pred[1], ())) constant((7, ({true}, ()))) c = copy(t)",
       "(s32[] 7, (pred[1] {true}, ()))"},
      {R"(x = f32[3] constant({1,5,3})
          t = (f32[2], s32[2]) custom-call(x), custom_call_target="TopK")",
       "(f32[2] {5,3}, s32[2] {1,2})"},
      {R"(x = s32[] constant(4) y = s32[] call(x), to_apply=later
          later { p = s32[] parameter(0) n = s32[] negate(p) })",
       "s32[] -4"},
  };
  for (const auto& [hlo, expected] : cases) {
    const Program program = parse_hlo(hlo);
    EXPECT_TRUE(interpret(program, {}) == parse_literal(expected)) << hlo;
    expect_round_trip(program);
  }
}

TEST(Hlo, NamesAndLocationsAreKept) {
  const std::string hlo = R"(HloModule m
ENTRY e.1 {
  x = f32[] parameter(0)
  y = f32[] negate(x), metadata={op_name="f/\"a\"&\\b\n\303\251"}
})";
  const Program program = parse_hlo(hlo, "m.hlo");
  EXPECT_EQ(program.name, "m");
  EXPECT_EQ(program.entry->name, "e.1");
  EXPECT_EQ(find_node(program, Op::Negate).location.to_string(), "m.hlo:4:3");
  EXPECT_EQ(*find_node(parse_hlo(to_hlo(program)), Op::Negate).location.scope, "f/\"a\"&\\b\né");
  const std::string label = R"([label="negate\nf32[]\nf/\"a\"&amp;\\b\né"])";
  EXPECT_THAT(to_dot(program), HasSubstr(label));
}

TEST(Hlo, AnyNamePrintsAsAnIdentifier) {
  Program program = parse_hlo("x = f32[] parameter(0)");
  for (const char* name : {"", "two words\n}", "9", "ENTRY", "f32"}) {
    program.name = name;
    expect_round_trip(program);
  }
}

TEST(Hlo, LongChainsInReverseOrderNeedNoStack) {
  constexpr int kLength = 50000;
  std::string hlo = "ROOT ";
  for (int i = kLength; i > 0; --i) hlo += text("v{} = f32[] negate(v{})\n", i, i - 1);
  EXPECT_EQ(parse_hlo(hlo + "v0 = f32[] parameter(0)").entry->nodes.size(), kLength + 1);
}

TEST(Hlo, ErrorsSayWhereAndWhat) {
  const std::string x = "x = f32[2] parameter(0)\n";
  std::string many_axes = "x = f32[1";
  std::string deep_calls = "f0 { c = f32[] constant(0) }\n";
  for (int i = 1; i < 1000; ++i) {
    many_axes += ",1";
    deep_calls += text("f{} {{ c = f32[] call(), to_apply=f{} }}\n", i, i - 1);
  }
  const struct {
    std::string hlo;
    const char* message;
  } cases[] = {
      {"", "1:1: error: expected a computation or an instruction, but found the end"},
      {x + "y = f32[3] negate(x)", "2:1: error: negate: the result is declared as f32[3], but is"},
      {x + "y = f32[2] negate(z)", "2:19: error: there is no instruction named 'z'"},
      {x + "y = f32[2] negate(s32[2] x)", "'x' is written as s32[2], but is f32[2]"},
      {x + "y = f32[2] negate(y)", "the instruction 'y' depends on itself"},
      {x + "y = f32[2] frobnicate(x)", "unknown or unsupported op 'frobnicate'"},
      {x + "y = f32[2] reverse(x)", "reverse: the attribute dimensions is missing"},
      {x + "y = f32[2] reverse(x), dims={0}", "unknown attribute 'dims'; it takes dimensions"},
      {x + "y = f32[2] reverse(x), dimensions={0}, dimensions={0}", "dimensions is given twice"},
      {x + "y = f32[2] iota(), iota_dimension=0z", "expected the end of iota_dimension"},
      {x + "y = pred[2] compare(x, x), direction=UP", "one of EQ, NE, LT, LE, GT, GE"},
      {x + "t = (f32[2]) tuple(x) y = f32[2] negate(t)", "operand 0 is the tuple (f32[2])"},
      {x + "y = f32[2] parameter(2)", "has the number 2, but the next free one is 1"},
      {x + x, "2:1: error: the instruction 'x' is already defined on line 1"},
      {x + "y = f32[2] call(x), to_apply=f f { p = (f32[2]) parameter(0) }",
       "'f' takes ((f32[2])), but is given (f32[2])"},
      {"f { c = f32[] call(), to_apply=g } g { c = f32[] call(), to_apply=f }",
       "the computation 'f' depends on itself"},
      {"f () -> s32[] { c = f32[] constant(0) }", "the root is f32[], but the signature"},
      {"x = f32[9] constant({...})", "--xla_dump_large_constants"},
      {"x = f32[1000000000000] constant({1})", "has 1 elements, but axis 0"},
      {"x = f32[<=4] parameter(0)", "shapes must be static"},
      {"x = f24[4] parameter(0)", "element type 'f24' is not one of"},
      {"x = f32[2,2]{0,0} parameter(0)", "must list each of its 2 axes once"},
      {"x = f32[4294967296,4294967296] parameter(0)", "m.hlo:1:5: error:"},
      {"x = " + std::string(100000, '('), "tuples may nest at most 64 deep"},
      {many_axes, "at most 64 axes"},
      {deep_calls, "more than 512 deep"},
      {"/* x", "this comment is never closed"},
  };
  for (const auto& [hlo, message] : cases) EXPECT_THAT(error_of(hlo), HasSubstr(message));
}

}  // namespace
}  // namespace tenfold
