#include "passes/pipeline.h"

#include "passes/collectives.h"
#include "passes/inlining_budget.h"
#include "passes/rules.h"
#include "passes/runner.h"
#include "support/numbers.h"

namespace tenfold::passes {
namespace {

// Trimming one loop can leave the results of an earlier or an inner one unused.
constexpr int kMaxTrimmingRounds = 8;

// Empty arrays go first, so that no other rule meets one in its result.
std::vector<Rules> expansions() {
  return {empty_array_rules(),   call_rules(),      bitcast_rules(),     batch_norm_rules(),
          random_bits_rules(),   phase_rules(),     convolution_rules(), window_rules(),
          factorization_rules(), promotion_rules(), long_sum_rules(),    long_selection_rules()};
}

// Views and elementwise ops shrink before they are folded. A loop's body learns its constants and
// ranges before anything is hoisted from it.
std::vector<Rules> simplifications() {
  return {view_rules(),        slice_rules(),      elementwise_rules(), indexing_rules(),
          folding_rules(),     arithmetic_rules(), padded_sum_rules(),  power_rules(),
          contraction_rules(), control_rules(),    range_rules(),       hoisting_rules(),
          loop_exit_rules()};
}

// Expanding and simplifying share a walk, which spares a copy of the graph.
Pass simplify_pass(const PipelineOptions& options) {
  if (!options.optimize) return {"expand", expansions()};
  return {"simplify", expansions(), simplifications()};
}

Pass trim_pass() {
  return {.name = "trim", .simplifications = {unused_result_rules()}, .merge = false};
}

// Fusing needs the final number of users, and hides products from every other rule.
Pass fuse_pass(const PipelineOptions& options) {
  Pass pass = {.name = "fuse", .simplifications = {dot_result_rules()}, .merge = false};
  if (options.fuse_multiply_add) pass.simplifications.push_back(multiply_add_rules());
  return pass;
}

// Without merging, so that what a barrier asked to be computed again still is. Loops are
// unrolled here, after fusing, so that all their trips round alike.
Pass barrier_pass(const PipelineOptions& options) {
  Pass pass = {.name = "narrow-barriers", .expansions = {barrier_rules()}, .merge = false};
  if (options.optimize) pass.simplifications = {plane_update_rules(), time_step_rules()};
  return pass;
}

}  // namespace

FunctionPtr run_pipeline(const FunctionPtr& entry, const PipelineOptions& options) {
  check_inlined_size(*entry);
  Runner runner(expand_collectives(entry, options.devices), options);
  runner.run(simplify_pass(options));
  if (options.optimize) {
    for (int round = 0; round < kMaxTrimmingRounds; ++round) {
      if (!runner.run(trim_pass())) break;
    }
    runner.run(fuse_pass(options));
  }
  runner.run(barrier_pass(options));
  return runner.function();
}

std::set<std::string_view> rule_names() {
  std::set<std::string_view> names;
  for (const Pass& pass : {simplify_pass({}), trim_pass(), fuse_pass({}), barrier_pass({})}) {
    for (Rules rules : joined(pass.expansions, pass.simplifications)) {
      for (const Rule& rule : rules) names.insert(rule.name);
    }
  }
  return names;
}

}  // namespace tenfold::passes
