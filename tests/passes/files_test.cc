// Runs the cases in the .hlo files below this folder. A case is a program under a few directives:
//
//   // test: its-name
//   // fires: rules that must fire
//   // never: rules that must not
//   // inputs: kinds of seeded inputs (see checks.h); "uniform special" by default
//   // ulps: the error allowed in each element; none by default
//   // ulps-of-largest: the same, in units of the largest element, for sums that cancel
//   // options: "fuse" allows multiply-add, which changes rounding
//   ...the program...
//   // expect:
//   // ...the program after the passes, without its first line...
//
// Each program is interpreted as it is, after expansion and after all passes. The rules and the
// expectation are those of expansion alone for cases in expand/, and of all passes otherwise.
// TENFOLD_UPDATE_EXPECTATIONS=1 rewrites the expectations; an expansion that is too long to read
// has none.

#include <map>
#include <set>

#include "checks.h"
#include "ir/graph_builder.h"
#include "ir/op_info.h"
#include "support/expectations.h"
#include "tenfold/text.h"

namespace tenfold::test {
namespace {

constexpr const char* kFolder = TENFOLD_TESTS_DIR "/passes/";
constexpr uint64_t kSeeds = 8;

/// The function with its nodes in the order in which its effects and results need them. The order
/// in which a rule adds nodes depends on how the C++ compiler orders function arguments.
FunctionPtr in_canonical_order(const FunctionPtr& function,
                               std::map<FunctionPtr, FunctionPtr>& done) {
  if (done.contains(function)) return done[function];
  GraphBuilder b(function->name);
  std::map<const Node*, Values> copies;
  for (Value parameter : function->parameters)
    copies[parameter.node] = {b.parameter(parameter.shape())};
  const auto copy = [&](const auto& self, const Node& node) -> const Values& {
    if (copies.contains(&node)) return copies[&node];
    Values operands;
    for (Value operand : node.operands)
      operands.push_back(self(self, *operand.node)[operand.index]);
    std::vector<FunctionPtr> regions;
    for (const FunctionPtr& region : node.regions)
      regions.push_back(in_canonical_order(region, done));
    return copies[&node] = b.add(node.op, operands, node.attributes, regions, node.shapes);
  };
  for (const auto& node : function->nodes) {
    if (has_effects(*node)) copy(copy, *node);
  }
  Values results;
  for (Value result : function->results) results.push_back(copy(copy, *result.node)[result.index]);
  return done[function] = b.finish(results);
}

std::string without_header(Program program) {
  std::map<FunctionPtr, FunctionPtr> done;
  program.entry = in_canonical_order(program.entry, done);
  const std::string module = to_hlo(program);
  return module.substr(module.find('\n'));
}

void check_values(const TextCase& one, const Function& before, const Function& after) {
  Tolerance tolerance;
  for (const std::string& ulps : one.directive("ulps")) tolerance = {std::stod(ulps), false};
  for (const std::string& ulps : one.directive("ulps-of-largest"))
    tolerance = {std::stod(ulps), true};
  std::vector<std::string> kinds = one.directive("inputs");
  if (kinds.empty()) kinds = {"uniform", "special"};
  for (const std::string& kind : kinds) {
    for (uint64_t seed = 0; seed < kSeeds; ++seed) {
      ASSERT_TRUE(agree(before, after, make_arguments(before, kind, seed), tolerance))
          << "on " << kind << " inputs with seed " << seed;
    }
  }
}

/// Returns the text to compare with the expectation.
std::string run_case(const TextCase& one, const std::string& file) {
  Program program = parse_hlo(one.source, file);
  const FunctionPtr before = program.entry;
  passes::RuleCounts fired;
  for (bool optimize : {false, true}) {
    const bool is_shown = optimize != file.starts_with("expand/");
    const FunctionPtr after =
        run_checked(before, {.optimize = optimize,
                             .fuse_multiply_add = !one.directive("options").empty(),
                             .fired = is_shown ? &fired : nullptr});
    check_values(one, *before, *after);
    if (is_shown) program.entry = after;
  }
  for (const std::string& rule : one.directive("fires")) {
    EXPECT_TRUE(fired.contains(rule)) << rule << " did not fire";
  }
  for (const std::string& rule : one.directive("never")) {
    EXPECT_TRUE(passes::rule_names().contains(rule)) << rule << " is no rule";
    EXPECT_FALSE(fired.contains(rule)) << rule << " fired";
  }
  return without_header(program);
}

class PassFile : public testing::TestWithParam<std::string> {};

TEST_P(PassFile, RewritesAsExpected) {
  check_text_cases(kFolder + GetParam(),
                   [&](const TextCase& one) { return run_case(one, GetParam()); });
}

INSTANTIATE_TEST_SUITE_P(Passes, PassFile, testing::ValuesIn(case_files(kFolder)), name_of_file);

TEST(PassFiles, HaveACaseForEveryRule) {
  std::set<std::string_view> untested = passes::rule_names();
  for (const std::string& file : case_files(kFolder)) {
    for (const TextCase& one : read_text_cases(kFolder + file)) {
      for (const std::string& rule : one.directive("fires")) untested.erase(rule);
    }
  }
  for (std::string_view rule : untested) ADD_FAILURE() << "no case fires " << rule;
}

}  // namespace
}  // namespace tenfold::test
