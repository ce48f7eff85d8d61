// Dead code elimination for loops, conditionals and sorts: drops unused results, and the work and
// the operands that only they need.

#include "passes/arrays.h"
#include "passes/rules.h"
#include "passes/simplify/loops.h"
#include "support/numbers.h"

namespace tenfold::passes {
namespace {

// Marks the nodes of a function that its effects and some chosen values depend on.
class Liveness {
 public:
  explicit Liveness(const Function& function) : function_(function), live_(function.nodes.size()) {
    for (const auto& node : function.nodes) {
      if (has_effects(*node)) mark(*node);
    }
  }

  void need(Value value) { mark(*value.node); }

  /// The indices of the live parameters. In a loop's body, each needs the result that feeds it.
  Dims parameters(bool is_loop_body = false) {
    while (!pending_.empty()) {
      const Node& node = *pending_.back();
      pending_.pop_back();
      for (Value operand : node.operands) need(operand);
      if (is_loop_body && node.op == Op::Parameter) {
        need(function_.results[node.attributes.integer(Attr::Index)]);
      }
    }
    Dims indices = sequence(std::ssize(function_.parameters));
    std::erase_if(indices, [&](int64_t i) { return !live_[function_.parameters[i].node->id]; });
    return indices;
  }

 private:
  void mark(const Node& node) {
    if (live_[node.id]) return;
    live_[node.id] = true;
    pending_.push_back(&node);
  }

  const Function& function_;
  std::vector<bool> live_;
  std::vector<const Node*> pending_;
};

Dims live_parameters(const Function& function, const Values& results) {
  Liveness liveness(function);
  for (Value result : results) liveness.need(result);
  return liveness.parameters();
}

// A copy of `function` with only some of its parameters and results.
FunctionPtr trimmed(Rewriter& b, const Function& function, const Dims& parameters,
                    const Dims& results) {
  const auto body = [&](Rewriter& inner, const Values& given) {
    return pick(inner.splice(function, spread(given, parameters, function.parameters.size())),
                results);
  };
  return b.region(function.name, shapes_of(pick(function.parameters, parameters)), body);
}

Replacement drop_dead_loop_state(Rewriter& b, const Node& loop) {
  const Function& condition = *loop.regions[0];
  const Function& body = *loop.regions[1];
  Liveness liveness(body);
  for (int64_t i : joined(b.used_results(loop), live_parameters(condition, condition.results))) {
    liveness.need(body.parameters[i]);
  }
  const Dims kept = liveness.parameters(true);
  if (kept.size() == loop.operands.size()) return {};
  const auto bind = [](Rewriter&, const Function& region, const Values& state, const Values&) {
    return bind_parameters(region, state);
  };
  return rebuild_loop(b, loop, kept, {}, bind);
}

Replacement trim_branches(Rewriter& b, const Node& conditional) {
  const Dims results = b.used_results(conditional);
  const std::vector<Values> arguments = branch_arguments(conditional);
  std::vector<Dims> parameters;
  Values operands = {conditional.operands[0]};
  for (size_t i = 0; i < arguments.size(); ++i) {
    const Function& branch = *conditional.regions[i];
    parameters.push_back(live_parameters(branch, pick(branch.results, results)));
    operands = joined(std::move(operands), pick(arguments[i], parameters[i]));
  }
  if (results.size() == conditional.shapes.size() && operands == conditional.operands) return {};

  std::vector<FunctionPtr> branches;
  for (size_t i = 0; i < arguments.size(); ++i) {
    branches.push_back(trimmed(b, *conditional.regions[i], parameters[i], results));
  }
  return spread(b.add(Op::Conditional, operands, {}, branches), results, conditional.shapes.size());
}

// The comparator has two parameters for each array.
Replacement drop_unused_sort_operands(Rewriter& b, const Node& sort) {
  const Function& comparator = *sort.regions[0];
  const Dims used = b.used_results(sort);
  const Dims compared = live_parameters(comparator, comparator.results);
  Dims kept;
  Dims parameters;
  for (int64_t i = 0; i < std::ssize(sort.operands); ++i) {
    if (!contains(used, i) && !contains(compared, 2 * i) && !contains(compared, 2 * i + 1))
      continue;
    kept.push_back(i);
    parameters.insert(parameters.end(), {2 * i, 2 * i + 1});
  }
  if (kept.empty() || kept.size() == sort.operands.size()) return {};
  const Values results = b.add(Op::Sort, pick(sort.operands, kept), sort.attributes,
                               {trimmed(b, comparator, parameters, {0})});
  return spread(results, kept, sort.shapes.size());
}

constexpr Rule kUnusedResultRules[] = {
    {"drop-dead-loop-state", Op::While, drop_dead_loop_state},
    {"trim-branches", Op::Conditional, trim_branches},
    {"drop-unused-sort-operands", Op::Sort, drop_unused_sort_operands},
};

}  // namespace

Rules unused_result_rules() {
  return kUnusedResultRules;
}

}  // namespace tenfold::passes
