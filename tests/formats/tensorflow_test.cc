#include "tenfold/tensorflow.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <bit>
#include <cstring>
#include <random>

#include "formats/tensorflow/files/graph_def.h"
#include "formats/tensorflow/files/messages.h"
#include "formats/tensorflow/files/sorted_table.h"
#include "tenfold/executable.h"
#include "tenfold/text.h"

namespace tenfold::tensorflow {
namespace {

using namespace std::string_literals;
using testing::ElementsAre;
using testing::HasSubstr;

const std::string kSum = R"(
node { name: "x" op: "Placeholder" attr { key: "dtype" value { type: DT_INT32 } } }
node { name: "y" op: "Placeholder" attr { key: "dtype" value { type: DT_INT32 } } }
node { name: "sum" op: "Add" input: "x" input: "y" attr { key: "T" value { type: DT_INT32 } } }
node { name: "unused" op: "Placeholder" attr { key: "dtype" value { type: DT_FLOAT } } }
)";
const std::string kFeedX = "feed { id { node_name: 'x' } }\n";
const std::string kFeedY = "feed { id { node_name: 'y' } }\n";
const std::string kFetchSum = "fetch { id { node_name: 'sum' } }\n";
const std::string kSumConfig = kFeedX + kFeedY + kFetchSum;

std::string binary(std::string_view content, const protobuf::Schema& schema) {
  std::string storage;
  return std::string(protobuf::as_binary(content, schema, {}, storage));
}

Literal run(const Program& program, std::string_view arguments) {
  const Literal packed = parse_literal(arguments);
  return interpret(program, packed.tuple_elements());
}

template <typename Action>
std::string error_of(const Action& action) {
  try {
    action();
  } catch (const Error& error) {
    EXPECT_EQ(error.code(), Code::InvalidArgument) << error.what();
    return error.what();
  }
  return "no error";
}

TEST(GraphDef, ReturnsATuple) {
  const Executable sum = compile(parse_graph_def(kSum, kSumConfig));
  EXPECT_EQ(sum.run({Literal::of(10), Literal::of(32)}), parse_literal("(s32[] 42)"));
}

TEST(GraphDef, ReadsBothForms) {
  const Program program =
      parse_graph_def(binary(kSum, kGraphDefSchema), binary(kSumConfig, kConfigSchema));
  EXPECT_EQ(run(program, "(s32[] 10, s32[] 32)"), parse_literal("(s32[] 42)"));
}

TEST(GraphDef, AnUnusedFeedKeepsItsPosition) {
  const Program program = parse_graph_def(kSum, "feed { id { node_name: 'unused' } }" + kSumConfig);
  EXPECT_THAT(program.parameter_names, ElementsAre("unused", "x", "y"));
  EXPECT_EQ(run(program, "(f32[] 1, s32[] 10, s32[] 32)"), parse_literal("(s32[] 42)"));
}

TEST(GraphDef, AFeedCutsOffWhatMadeIt) {
  const Program program = parse_graph_def(kSum, "feed { id { node_name: 'sum' } }" + kFetchSum);
  EXPECT_EQ(run(program, "(s32[] 7)"), parse_literal("(s32[] 7)"));
}

TEST(GraphDef, ResultsGoByPositionUnlessNamed) {
  const Program program =
      parse_graph_def(kSum, "fetch { id { node_name: 'x' } name: 'first' }" + kSumConfig);
  EXPECT_THAT(program.result_names, ElementsAre("first", "arr_1"));
}

TEST(GraphDef, VariablesFollowTheFeedsAndFetches) {
  const std::string graph = kSum + R"(
    node { name: "step" op: "VarHandleOp" attr { key: "dtype" value { type: DT_INT32 } } }
    node { name: "total" op: "VariableV2" attr { key: "dtype" value { type: DT_INT32_REF } } }
    node { name: "read" op: "ReadVariableOp" input: "step"
           attr { key: "dtype" value { type: DT_INT32 } } }
    node { name: "add" op: "AssignAdd" input: "total" input: "read" }
    node { name: "out" op: "Identity" input: "x" input: "^add" })";
  const Program program = parse_graph_def(graph, kFeedX + R"(
    fetch { id { node_name: "out" } }
    variable { node_name: "step" readonly: true }
    variable { node_name: "total" name: "sum" type: DT_INT32 })");
  EXPECT_THAT(program.parameter_names, ElementsAre("x", "step", "sum"));
  EXPECT_THAT(program.result_names, ElementsAre("arr_0", "sum"));
  EXPECT_EQ(run(program, "(s32[] 1, s32[] 20, s32[] 300)"), parse_literal("(s32[] 1, s32[] 320)"));
  EXPECT_THAT(
      error_of([&] { parse_graph_def(graph, kFeedX + "fetch { id { node_name: 'read' } }"); }),
      HasSubstr("Variable: step not configured"));
}

TEST(GraphDef, CallsFunctions) {
  const std::string graph = kSum + R"(
    node { name: "call" op: "PartitionedCall" input: "x" input: "y"
           attr { key: "f" value { func { name: "both" } } }
           attr { key: "Tout" value { list { type: [DT_INT32, DT_INT32] } } } }
    library { function {
      signature { name: "both" input_arg { name: "a" } input_arg { name: "b" }
                  output_arg { name: "z" } output_arg { name: "same" } }
      node_def { name: "minus" op: "Sub" input: ["a", "b"] }
      ret { key: "same" value: "b" }
      ret { key: "z" value: "minus:z:0" }
    } })";
  const Program program = parse_graph_def(graph, kFeedX + kFeedY + R"(
    fetch { id { node_name: "call" } } fetch { id { node_name: "call" output_index: 1 } })");
  EXPECT_EQ(run(program, "(s32[] 5, s32[] 3)"), parse_literal("(s32[] 2, s32[] 3)"));
}

TEST(GraphDef, UnknownSizesComeFromTheOptions) {
  const std::string config =
      "feed { id { node_name: 'x' } shape { dim { size: -1 } dim { size: 2 } } }"
      "fetch { id { node_name: 'x' } }";
  const auto dims = [&](const TensorFlowOptions& options) {
    return parse_graph_def(kSum, config, options).parameter_shapes[0].dims();
  };
  const Literal example = parse_literal("s32[1,2] {{1, 2}}");
  EXPECT_THAT(dims({.batch_size = 3}), ElementsAre(3, 2));
  EXPECT_THAT(dims({.shapes = {{"x", {4, 2}}}, .batch_size = 3}), ElementsAre(4, 2));
  EXPECT_THAT(dims({.examples = {{"x", example}}}), ElementsAre(1, 2));
  EXPECT_THAT(dims({.examples = {{"arr_0", example}}}), ElementsAre(1, 2));
  EXPECT_THAT(error_of([&] { dims({}); }),
              HasSubstr("'x' has [?,2], but every size must be known"));
  EXPECT_THAT(error_of([&] { dims({.shapes = {{"x", {4, 3}}}}); }), HasSubstr("but needs [?,2]"));
  EXPECT_THAT(error_of([&] { dims({.shapes = {{"z", {}}}, .batch_size = 1}); }),
              HasSubstr("a shape is given for 'z', but the inputs are 'x'"));
  EXPECT_THAT(error_of([&] { dims({.batch_size = 3, .examples = {{"x", example}}}); }),
              HasSubstr("is given as s32[1,2], but needs s32[3,2]"));
}

TEST(Config, NamesWhatIsWrong) {
  const std::pair<std::string, std::string> cases[] = {
      {"feed { id { node_name: 'x' output_index: 123 } }" + kFeedY + kFetchSum,
       "Invalid output_index 123 for feed node x"},
      {"feed { id { node_name: 'x' output_index: -1 } }" + kFetchSum, "Invalid output_index -1"},
      {kFeedX + kFeedY + "fetch { id { node_name: 'sum' output_index: 4 } }", "'sum'"},
      {kSumConfig + "feed { id { node_name: 'z' } }",
       "<config>:4:1: error: the feed node 'z' is not"},
      {"fetch { id { node_name: 'z' } }", "the fetch node 'z' is not in the graph"},
      {kSumConfig + "variable { node_name: 'v' }", "the variable node 'v' is not in the graph"},
      {kFeedX + kFetchSum, "<graph>:3:1: error: node 'y'"},
      {kFeedX + kSumConfig, "fed twice"},
      {kFeedX + kFeedY, "fetches must be specified"},
      {"", "fetches must be specified"},
      {"fetch { }", "node_name must be non-empty"},
      {"fetch { id { node_name: 'x' } name: 'a' } fetch { id { node_name: 'y' } name: 'a' }",
       "duplicate fetch name: 'a'"},
      {"feed { id { node_name: 'x' } name: 'a' } feed { id { node_name: 'y' } name: 'a_data' }",
       "conflicting feed name: 'a' and 'a_data'"},
      {"feed { id { node_name: 'x' } shpe { } }",
       "<config>:1:30: error: expected one of the fields"},
  };
  for (const auto& entry : cases) {
    EXPECT_THAT(error_of([&] { parse_graph_def(kSum, entry.first); }), HasSubstr(entry.second));
  }
}

Program constant_program(const std::string& tensor) {
  const std::string graph =
      "node { name: 'c' op: 'Const' attr { key: 'value' value { tensor { " + tensor + " } } } }";
  return parse_graph_def(graph, "fetch { id { node_name: 'c' } }");
}

Literal constant(const std::string& tensor) {
  return run(constant_program(tensor), "()").tuple_elements()[0];
}

TEST(TensorProto, HasManyEncodings) {
  const std::pair<std::string, std::string> cases[] = {
      {"dtype: DT_FLOAT", "f32[3] {0, 0, 0}"},
      {"dtype: DT_FLOAT float_val: 1.5f", "f32[3] {1.5, 1.5, 1.5}"},
      {"dtype: DT_FLOAT float_val: [-inf, 1e-05]", "f32[3] {-inf, 1e-05, 1e-05}"},
      {"dtype: DT_DOUBLE double_val: 0.1 double_val: -0.0", "f64[3] {0.1, -0, -0}"},
      {"dtype: DT_HALF half_val: [15360, 49152]", "f16[3] {1, -2, -2}"},
      {"dtype: DT_BFLOAT16 half_val: 0x3F80", "bf16[3] {1, 1, 1}"},
      {"dtype: DT_INT8 int_val: [-128, 010, 3, 4]", "s8[3] {-128, 8, 3}"},
      {"dtype: DT_INT64 int64_val: [-9223372036854775808, 1]",
       "s64[3] {-9223372036854775808, 1, 1}"},
      {"dtype: DT_UINT32 uint32_val: [4294967295, 1]", "u32[3] {4294967295, 1, 1}"},
      {"dtype: DT_UINT64 uint64_val: [18446744073709551615, 0]",
       "u64[3] {18446744073709551615, 0, 0}"},
      {"dtype: DT_BOOL bool_val: [true, False]", "pred[3] {true, false, false}"},
      {"dtype: DT_COMPLEX64 scomplex_val: [1, 2, 3, 4]", "c64[3] {(1, 2), (3, 4), (3, 4)}"},
      {"dtype: DT_COMPLEX128 dcomplex_val: [1, 2]", "c128[3] {(1, 2), (1, 2), (1, 2)}"},
      {R"(dtype: DT_FLOAT8_E5M2 float8_val: "\x3c\xc0")", "f8e5m2[3] {1, -2, -2}"},
      {R"(dtype: DT_INT16 tensor_content: "\001\000\377\377" 'A\0')", "s16[3] {1, -1, 65}"},
      {R"(dtype: DT_BOOL tensor_content: "\002\000\001")", "pred[3] {true, false, true}"},
  };
  for (const auto& [fields, expected] : cases) {
    EXPECT_EQ(constant(fields + " tensor_shape { dim { size: 3 } }"), parse_literal(expected))
        << fields;
  }
  EXPECT_THAT(error_of([] { constant("dtype: DT_FLOAT tensor_content: 'abc'"); }),
              HasSubstr("node 'c': a tensor of f32[] needs 4 bytes, but has 3"));
}

TEST(TensorProto, AShortListFillsALargeShapeWithoutItsMemory) {
  const std::string list = "dtype: DT_INT32 int_val: [4, 5, 6] tensor_shape { dim { size: 2 } ";
  std::vector<int32_t> expected(6000, 6);
  expected[0] = 4;
  expected[1] = 5;
  const Literal filled = constant(list + "dim { size: 3000 } }");
  EXPECT_THAT(filled.shape().dims(), ElementsAre(2, 3000));
  EXPECT_EQ(std::memcmp(filled.bytes(), expected.data(), 4 * expected.size()), 0);

  const Program vast = constant_program(list + "dim { size: 1000000000000 } }");
  EXPECT_EQ(vast.result_shape.to_string(), "(s32[2,1000000000000])");
}

TEST(TextForm, AcceptsEverySpelling) {
  const GraphDef graph = decode_graph_def(
      "\xEF\xBB\xBF# a comment\r\nversions { producer: 1 bad_consumers: [1, 2] }\r\n"
      "node: < name: 'a' \"b\"; op: 'NoOp', # another /*\r\n"
      "  unknown { [type.example/Any] { deep: [{ x: -1.5 }, { y: 'z}' }] } } input: [] >\r\n"
      "node [{ name: 'c' op: 'NoOp' input: '^ab' }] #",
      Location::in_file("g"));
  ASSERT_EQ(graph.nodes.size(), 2);
  EXPECT_EQ(graph.nodes[0].name, "ab");
  EXPECT_EQ(graph.nodes[0].location.to_string(), "g:3:1");
  EXPECT_THAT(graph.nodes[1].control_inputs, ElementsAre("ab"));
}

TEST(TextForm, SaysWhereItIsWrong) {
  std::string deep;
  for (int i = 0; i < 100'000; ++i) deep += "a{";
  const std::pair<std::string, std::string> cases[] = {
      {"node {\n name: 'a'", "g:1:6: error: this bracket is never closed"},
      {"node { name: 3 }", "g:1:14: error: expected a string in quotes, but found '3'"},
      {"node { name 'a' }", "g:1:13: error: expected ':' or '{'"},
      {"node: 1", "g:1:7: error: expected '{'"},
      {"node { attr { value { i: 1.5 } } }", "g:1:26: error: expected an integer for 'i'"},
      {"node { attr { value { type: DT_REAL } } }", "expected a known name for 'type'"},
      {"node { name: 'a' }", "g:1:1: error: node 'a': a GraphDef's node needs a name and an op"},
      {deep, "messages nest more than 100 deep"},
  };
  for (const auto& entry : cases) {
    EXPECT_THAT(error_of([&] { decode_graph_def(entry.first, Location::in_file("g")); }),
                HasSubstr(entry.second));
  }
}

TEST(DebugInfo, GivesTheInnermostLineOfTheUser) {
  const GraphDef graph = decode_graph_def(kSum + R"(
    library { function { signature { name: "f" } node_def { name: "x" op: "NoOp" } } }
    debug_info {
      files: ["main.py", "model.py", "lib/tensorflow/python/ops/math_ops.py"]
      traces { key: "x@" value { file_line_cols [{ line: 1 }, { file_index: 1 line: 2 },
                                                 { file_index: 2 line: 3 }] } }
      traces { key: "y" value { file_line_cols [{ file_index: 2 }, { file_index: 9 }] } }
      frames_by_id { key: 7 value { line: 4 } }
      frames_by_id { key: 8 value { file_index: 2 line: 5 } }
      traces_by_id { key: 1 value { frame_id: [7, 8] } }
      name_to_trace_id { key: "x@f" value: 1 }
    })",
                                          Location::in_file("g"));
  EXPECT_EQ(graph.nodes[0].location.to_string(), "model.py:2");
  EXPECT_EQ(graph.nodes[1].location.to_string(), "g:3:1");
  EXPECT_EQ(graph.functions.at("f").nodes[0].location.to_string(), "main.py:4");
}

TEST(GraphDef, DamageGivesAnErrorOrAProgram) {
  std::mt19937 random(1);
  int errors = 0;
  const auto attempt = [&](const std::string& graph) {
    try {
      parse_graph_def(graph, kSumConfig);
    } catch (const Error& error) {
      EXPECT_NE(error.code(), Code::Internal) << error.what();
      EXPECT_TRUE(error.location().file) << error.what();
      ++errors;
    }
  };
  for (const std::string& whole : {kSum, binary(kSum, kGraphDefSchema)}) {
    for (size_t i = 0; i < whole.size(); ++i) {
      attempt(whole.substr(0, i));
      std::string damaged = whole;
      damaged[i] = static_cast<char>(random());
      attempt(damaged);
    }
  }
  EXPECT_GT(errors, std::ssize(kSum));
}

TEST(SortedTable, ChecksumIsCrc32c) {
  // 0xE3069283 is the published check value.
  EXPECT_EQ(masked_crc("123456789"), std::rotr(0xE3069283U, 15) + 0xA282EAD8U);
}

TEST(SortedTable, DecompressesSnappy) {
  const std::string literal =
      "\x08"
      "abc";
  const std::string copies =
      "\x05\x03"
      "\x06\x08\x00"
      "\x03\x01\x00\x00\x00"s;
  EXPECT_EQ(decompress_snappy("\x0B" + literal + copies), "abcabcababb");
  EXPECT_EQ(decompress_snappy("\x46\xF0\x45" + std::string(70, 'x')), std::string(70, 'x'));
  EXPECT_THAT(error_of([&] { decompress_snappy("\x0C" + literal + copies); }),
              HasSubstr("gives 11 bytes, not 12"));
  EXPECT_THAT(error_of([&] { decompress_snappy("\x08" + copies); }), HasSubstr("before its start"));
}

}  // namespace
}  // namespace tenfold::tensorflow
