#pragma once

#include <string>
#include <vector>

#include "programs/sample.h"
#include "support/function_ref.h"
#include "tenfold/custom_call.h"

namespace tenfold::fuzz {

/// All that can be seen of one device's run.
struct Outcome {
  /// The operands of its custom calls that have effects, in order.
  std::vector<Literal> effects;
  /// The message of the check that ended it, or else its results.
  std::string failed_check;
  std::vector<Literal> results;
};

/// For each device.
using Outcomes = std::vector<Outcome>;

/// Those of the tests, which also note their effects in the outcome of the run.
CustomCalls recording_calls();

/// Calls `run`, which gives a tuple, on each of the sample's devices at once.
Outcomes observe(const Sample& sample, FunctionRef<Literal()> run);

/// Throws if they differ. The tolerances are for the results.
void require_match(const Outcomes& got, const Outcomes& wanted,
                   const std::vector<test::Tolerance>& tolerances = {});

}  // namespace tenfold::fuzz
