#include "formats/tensorflow/import/partial_evaluation.h"

#include <algorithm>

#include "interpreter/interpreter.h"
#include "ir/elements.h"
#include "ir/op_info.h"

namespace tenfold::tensorflow {
namespace {

// A loop need not end. Giving up takes about a second, which the sanitizers would make a minute.
#ifdef TENFOLD_FUZZING
constexpr int64_t kMostSteps = 5000;
#else
constexpr int64_t kMostSteps = 2'000'000;
#endif

void add_sources(KnownList& values, const std::set<int>& sources) {
  for (MaybeKnown& value : values) {
    if (value) value->sources.insert(sources.begin(), sources.end());
  }
}

KnownList interpret(const Node& node, const KnownList& operands) {
  KnownList results(node.shapes.size());
  if (node.op == Op::CustomCall || node.op == Op::Check || has_trait(node.op, kDevice))
    return results;
  std::vector<Literal> values;
  std::set<int> sources;
  for (const MaybeKnown& operand : operands) {
    if (!operand) return results;
    values.push_back(operand->value);
    sources.insert(operand->sources.begin(), operand->sources.end());
  }
  values = interpreter::evaluate(node, values);
  for (size_t i = 0; i < results.size(); ++i) results[i] = Known{values[i], sources};
  return results;
}

bool is_followed(const Node& node) {
  const auto is_small = [](const Shape& shape) {
    return shape.element_count() <= kMostLoopElements;
  };
  return node.op == Op::While || node.op == Op::Conditional ||
         std::ranges::all_of(node.shapes, is_small);
}

}  // namespace

KnownList PartialEvaluator::run(const Node& node, const KnownList& operands) {
  if (node.op == Op::Conditional) return run_conditional(node, operands);
  if (node.op != Op::While) return interpret(node, operands);
  return run_loop(*node.regions[0], *node.regions[1], operands, [](const KnownList&) {})
      .value_or(KnownList(operands.size()));
}

std::optional<KnownList> PartialEvaluator::run_loop(const Function& condition, const Function& body,
                                                    KnownList state,
                                                    FunctionRef<void(const KnownList&)> visit) {
  while (steps_ < kMostSteps) {
    const MaybeKnown goes_on = run_function(condition, state)[0];
    if (!goes_on) break;
    add_sources(state, goes_on->sources);
    if (element_as_integer(goes_on->value, 0) == 0) return state;
    state = run_function(body, state);
    visit(state);
  }
  return std::nullopt;
}

KnownList PartialEvaluator::run_function(const Function& function, const KnownList& arguments) {
  std::vector<KnownList> by_node(function.nodes.size());
  const auto look_up = [&](const Values& values) {
    KnownList list;
    for (Value value : values) list.push_back(by_node[value.node->id][value.index]);
    return list;
  };
  steps_ += std::ssize(function.nodes);
  for (const auto& node : function.nodes) {
    if (node->op == Op::Parameter) {
      by_node[node->id] = {arguments[node->attributes.integer(Attr::Index)]};
    } else if (is_followed(*node)) {
      by_node[node->id] = run(*node, look_up(node->operands));
    } else {
      by_node[node->id].resize(node->shapes.size());
    }
  }
  return look_up(function.results);
}

KnownList PartialEvaluator::run_conditional(const Node& node, const KnownList& operands) {
  const MaybeKnown& selector = operands[0];
  if (!selector) return KnownList(node.shapes.size());
  int64_t taken = element_as_integer(selector->value, 0);
  if (selector->value.shape().type() == ElementType::Pred) taken = 1 - taken;
  if (taken < 0 || taken >= std::ssize(node.regions)) taken = std::ssize(node.regions) - 1;
  auto first = operands.begin() + 1;
  for (int64_t i = 0; i < taken; ++i) first += std::ssize(node.regions[i]->parameters);
  const Function& branch = *node.regions[taken];
  KnownList results = run_function(branch, {first, first + std::ssize(branch.parameters)});
  add_sources(results, selector->sources);
  return results;
}

}  // namespace tenfold::tensorflow
