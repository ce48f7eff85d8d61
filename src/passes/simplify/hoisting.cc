// Loop-invariant code motion (LICM), for values that are worth the buffer that they then need.

#include "passes/arrays.h"
#include "passes/invariants.h"
#include "passes/rules.h"
#include "passes/simplify/loops.h"
#include "support/numbers.h"

namespace tenfold::passes {
namespace {

constexpr BufferLimits kLimits = {.growth = 2, .costly_bytes = int64_t{1} << 22};

Replacement hoist_invariant_code(Rewriter& b, const Node& loop) {
  const Function& body = *loop.regions[1];
  const auto is_steady = [&](const Node& node) {
    if (node.op == Op::Parameter) return is_invariant(loop, node.attributes.integer(Attr::Index));
    // The loop may not run at all, so nothing moves that could fail or never end.
    return is_plain_computation(node);
  };
  const Invariants invariants(body, is_steady, kLimits);
  const Values frontier = invariants.frontier();
  if (frontier.empty()) return {};

  const auto bind = [&](Rewriter&, const Function& region, const Values& state,
                        const Values& added) {
    ValueMap known = bind_parameters(region, state);
    if (&region != &body) return known;
    for (size_t i = 0; i < frontier.size(); ++i) known[frontier[i]] = added[i];
    return known;
  };
  return rebuild_loop(b, loop, sequence(std::ssize(loop.operands)),
                      invariants.copy(b, bind_parameters(body, loop.operands), frontier), bind);
}

constexpr Rule kHoistingRules[] = {{"hoist-invariant-code", Op::While, hoist_invariant_code}};

}  // namespace

Rules hoisting_rules() {
  return kHoistingRules;
}

}  // namespace tenfold::passes
