#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "formats/stablehlo/importer.h"
#include "formats/stablehlo/text.h"
#include "ir/errors.h"
#include "tenfold/tenfold.h"

namespace tenfold {
namespace {

using testing::HasSubstr;

std::string error_of(const char* text) {
  return test::error_of([&] { parse_stablehlo(text, "m.mlir"); });
}

Literal result_of(const char* text) {
  return interpret(parse_stablehlo(text), {});
}

TEST(StablehloImport, BroadcastingChloOpFollowsNumpy) {
  EXPECT_EQ(result_of(R"(func.func @main() -> tensor<2x2xi32> {
    %a = stablehlo.constant dense<[[1], [2]]> : tensor<2x1xi32>
    %b = stablehlo.constant dense<[10, 20]> : tensor<2xi32>
    %c = "chlo.broadcast_add"(%a, %b) : (tensor<2x1xi32>, tensor<2xi32>) -> tensor<2x2xi32>
    return %c : tensor<2x2xi32> })"),
            parse_literal("s32[2,2] {{11, 21}, {12, 22}}"));
}

TEST(StablehloImport, CustomCallNamesOneOfOurOps) {
  EXPECT_EQ(result_of(R"(func.func @main() -> tensor<3xi32> {
    %a = stablehlo.constant dense<[1, 2, 3]> : tensor<3xi32>
    %b = stablehlo.custom_call @"tenfold.prefix-scan"(%a)
        {mhlo.backend_config = {dimensions = [0], backward = true, to_apply = "add"}}
        : (tensor<3xi32>) -> tensor<3xi32>
    return %b : tensor<3xi32> })"),
            parse_literal("s32[3] {6, 5, 3}"));
}

TEST(StablehloImport, HiddenConstantStillGivesAShape) {
  std::vector<Literal> hidden;
  const mlir::Module module = mlir::parse_text(R"(func.func @main() -> tensor<?xi32> {
    %n = stablehlo.constant dense<[3]> : tensor<1xi64>
    %i = "stablehlo.dynamic_iota"(%n) {iota_dimension = 0 : i64} : (tensor<1xi64>) -> tensor<?xi32>
    return %i : tensor<?xi32> })",
                                               "m.mlir");
  ImportOptions options;
  options.hidden_constants = &hidden;
  const Program program = import_module(module, options);
  EXPECT_EQ(hidden, std::vector{parse_literal("s64[1] {3}")});
  EXPECT_EQ(interpret(program, hidden), parse_literal("s32[3] {0, 1, 2}"));
}

TEST(StablehloImport, RecursionIsAnError) {
  EXPECT_THAT(error_of("func.func @main() { func.call @main() : () -> ()\n return }"),
              HasSubstr("calls itself"));
}

TEST(StablehloImport, DynamicArgumentIsAnError) {
  EXPECT_THAT(error_of("func.func @main(%x: tensor<?xf32>) { return }"),
              HasSubstr("'tensor<?xf32>', but its sizes must be static"));
}

TEST(StablehloImport, AttributeTextReadsBack) {
  const std::string text =
      R"({a = -3 : i8, b = [true, "x\0A"], c = array<i32: 1, 2>, "d e" = 0x7F800000 : f32, )"
      R"(f = dense<[1, 2]> : tensor<2xui8>, g = dense<"0x01020304"> : tensor<2x2xi8>})";
  EXPECT_EQ(mlir::to_text(mlir::parse_attribute(text, "a")), text);
}

}  // namespace
}  // namespace tenfold
