#include "programs/steps.h"

namespace tenfold::fuzz {
namespace {

const std::vector<Step>& steps_by_weight() {
  static const std::vector<Step> steps = [] {
    std::vector<Step> all;
    for (const auto family : {elementwise_steps(), movement_steps(), indexing_steps(),
                              sparse_steps(), reduction_steps(), ordering_steps(), combiner_steps(),
                              product_steps(), approximate_steps(), matrix_steps(), loop_steps(),
                              ensemble_steps(), control_steps(), effect_steps(), stencil_steps()}) {
      for (const Step& step : family) all.insert(all.end(), step.weight, step);
    }
    return all;
  }();
  return steps;
}

/// Most programs are small, since the interpreter is slow.
int64_t any_budget(Choices& choose) {
  const int64_t percentile = choose.below(400);
  if (percentile < 90) return 40;
  if (percentile < 250) return 400;
  if (percentile < 350) return 5'000;
  return percentile < 397 ? 70'000 : 1'100'000;
}

DeviceGrid any_devices(Choices& choose) {
  if (!choose.one_in(6)) return {};
  return choose.among<DeviceGrid>({{2, 1}, {1, 2}, {3, 1}, {1, 4}, {2, 2}});
}

}  // namespace

void add_steps(Scope& scope, int64_t mean) {
  scope.choose.repeat(mean, [&] {
    const Step step = scope.choose.among(steps_by_weight());
    step.add(scope);
    // Many rules merge two ops of a kind.
    if (scope.choose.one_in(8)) step.add(scope);
    if (scope.is_in_lockstep() && scope.choose.one_in(3)) add_communication(scope);
  });
}

Sample generate(Choices& choices) {
  Sample sample;
  const int64_t budget = any_budget(choices);
  Scope entry(choices, sample, any_devices(choices), budget);
  // A long function is compiled in other ways.
  const bool is_long = budget <= 400 && choices.one_in(500);
  add_steps(entry, is_long ? 400 : budget > 100'000 ? 2 : choices.among({3, 4, 4, 8}));
  entry.finish_entry();
  return sample;
}

}  // namespace tenfold::fuzz
