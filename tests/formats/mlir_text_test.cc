#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "formats/stablehlo/text.h"
#include "ir/errors.h"
#include "support/fail.h"

namespace tenfold::mlir {
namespace {

using testing::HasSubstr;

std::string error_of(const std::string& source) {
  return test::error_of([&] { parse_text(source, "m"); });
}

TEST(MlirText, AttributesPrintAsTheyWereRead) {
  for (const char* source : {
           R"({a = -3 : i8, b, "c d" = "q\22\0A", e = [true, @f], g = array<i64>})",
           "18446744073709551615 : ui64",
           "0x7F800000 : f32",
           "dense<[1, 2]> : tensor<2xui4>",
           "dense<7> : tensor<1000000x1000000xi32>",
           "(tensor<?x0xf32>, tuple<!stablehlo.token>) -> (tensor<*xf32>)",
           "#stablehlo<precision HIGH>",
           "#stablehlo.gather<offset_dims = [1 : i64], index_vector_dim = 2 : i64>",
           R"(#sdy.sharding<@mesh, [{"a>"}, {}]>)",
       }) {
    EXPECT_EQ(to_text(parse_attribute(source, "a")), source);
  }
}

TEST(MlirText, LocationsGiveTheInnermostFrameOrThePlaceInTheText) {
  const Module module = parse_text(R"("a.b"() : () -> () loc(#named)
  "a.c"() : () -> () loc("bare")
#inner = loc("f"("model.py":3:4 to :9))
#named = loc("jit(f)/add"(callsite(#inner at "main.py":1:1))))",
                                   "m");
  EXPECT_EQ(module.operations[0].location.to_string(), "model.py:3:4");
  EXPECT_EQ(*module.operations[0].location.scope, "jit(f)/add");
  EXPECT_EQ(module.operations[1].location.to_string(), "m:2:3");
}

TEST(MlirText, ErrorsSayWhereAndWhat) {
  const std::string constant = "%0 = stablehlo.constant dense<1> : tensor<i8>\n";
  const std::pair<std::string, const char*> cases[] = {
      {"a.b %x : tensor<i8>", "m:1:5: error: '%x' is not defined"},
      {constant + constant, "m:2:1: error: '%0' is defined twice"},
      {constant + "a.b %0#1", "m:2:5: error: '%0' has no result 1"},
      {constant + "a.b %0 : (tensor<f32>) -> ()", "is a tensor<i8>, but is declared as"},
      {"%0:2 = a.b : () -> tensor<i8>", "has 1 results, but 2 are named"},
      {"a.constant dense<[1]> : tensor<2xi8>", "m:1:18: error: this list has 1 items"},
      {"a.constant dense<256> : tensor<i8>", "expected a number of type i8"},
      {"a.constant dense<\"0x010\"> : tensor<i8>", "pairs of hexadecimal digits"},
      {"a.constant dense<1> : tensor<?xi8>", "known sizes"},
      {"a.constant dense_resource<gone> : tensor<i8>", "does not hold the resource 'gone'"},
      {"a.b {a = " + std::string(100000, '['), "nests more than"},
      {"#a = [#a]", "nests more than"},
      {"a.b loc(#a)\n#a = loc(#a)", "nests more than"},
  };
  for (const auto& [source, message] : cases) EXPECT_THAT(error_of(source), HasSubstr(message));
}

TEST(MlirText, AliasesCannotGrowWithoutBound) {
  std::string source = "#a0 = 1\n";
  for (int i = 0; i < 60; ++i) source += text("#a{} = [#a{}, #a{}]\n", i + 1, i, i);
  EXPECT_THAT(error_of(source), HasSubstr("aliases expand"));
}

TEST(MlirText, EveryTruncationIsAnError) {
  const std::string source = R"(module @m { func.func @f(%a: tensor<2xf32> {k = "v"}) {
    %0:2 = "a.b"(%a) <{p = dense<(1.0, 2.0)> : tensor<complex<f32>>}> ({ ^bb0(%b: f32): a.return })
      : (tensor<2xf32>) -> (i1, i1) loc("x":1:2) } })";
  EXPECT_EQ(error_of(source), "no error");
  for (size_t length = 1; length < source.size(); ++length) {
    EXPECT_THAT(error_of(source.substr(0, length)), HasSubstr("m:"));
  }
}

}  // namespace
}  // namespace tenfold::mlir
