// Pins the plans of the programs in this folder's .hlo files, for two threads and 32-byte vectors.
// The format is in support/expectations.h. `// donate: 0 1` gives up these arguments for the
// results in the same positions.

#include "passes/ensembles/ensembles.h"
#include "plan/plan.h"
#include "support/expectations.h"
#include "tenfold/text.h"

namespace tenfold::test {
namespace {

constexpr const char* kFolder = TENFOLD_TESTS_DIR "/plan/";

std::string plan_text(const TextCase& one) {
  std::vector<Alias> aliases;
  for (const std::string& position : one.directive("donate"))
    aliases.push_back({std::stoi(position), std::stoi(position)});
  const passes::PipelineOptions options = {.vector_bytes = 32};
  const FunctionPtr entry = passes::rearrange_loops(
      passes::run_pipeline(parse_hlo(one.source, "case").entry, options), options);
  const std::string text =
      to_string(plan::make_plan(*entry, {.threads = 2, .vector_bytes = 32}, aliases));
  return text.substr(text.find('\n'));
}

class PlanFile : public testing::TestWithParam<std::string> {};

TEST_P(PlanFile, IsAsExpected) {
  check_text_cases(kFolder + GetParam(), [](const TextCase& one) { return plan_text(one); });
}

INSTANTIATE_TEST_SUITE_P(Plans, PlanFile, testing::ValuesIn(case_files(kFolder)), name_of_file);

}  // namespace
}  // namespace tenfold::test
