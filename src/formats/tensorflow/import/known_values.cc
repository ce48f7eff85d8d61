#include "formats/tensorflow/import/known_values.h"

#include <algorithm>

#include "formats/tensorflow/import.h"
#include "ir/builder/trace.h"
#include "ir/elements.h"

namespace tenfold::tensorflow {
namespace {

// The interpreter is slow, so it is kept from the arrays that a program really works on.
constexpr int64_t kMostGlancedElements = 4096;
constexpr int64_t kMostInsistedElements = 65'536;

bool is_control(const Node& node) {
  return node.op == Op::While || node.op == Op::Conditional;
}

bool is_worth_evaluating(const Node& node, bool insists) {
  if (node.op == Op::Constant) return true;
  if (is_control(node)) return insists;
  const bool is_product = node.op == Op::Dot || node.op == Op::Convolution;
  const int64_t limit = insists && !is_product ? kMostInsistedElements : kMostGlancedElements;
  const auto fits = [&](const Shape& shape) { return shape.element_count() <= limit; };
  return std::ranges::all_of(node.shapes, fits) &&
         std::ranges::all_of(node.operands, fits, &Value::shape);
}

bool is_needed(const Node& user, Value operand) {
  return !is_control(user) || operand.shape().element_count() <= kMostLoopElements;
}

}  // namespace

KnownValues::KnownValues(const Builder& builder) : trace_(Site::trace_of(builder)) {}

void KnownValues::offer(int parameter, const Literal& value) {
  if (value.shape().element_count() <= kMostSpecializedElements) offered_[parameter] = value;
}

std::optional<Literal> KnownValues::glance(const Expr& x) {
  return ask(glanced_, x);
}

std::optional<Literal> KnownValues::insist(const Expr& x) {
  return ask(insisted_, x);
}

std::optional<Literal> KnownValues::ask(Memory& memory, const Expr& x) {
  const Expr::State& state = Site::state_of(x);
  const auto scope = std::ranges::find(trace_->open_scopes, state.scope);
  if (scope == trace_->open_scopes.end()) return std::nullopt;
  const MaybeKnown known =
      find(memory, scope - trace_->open_scopes.begin(), state.bundle.leaves[0]);
  if (!known) return std::nullopt;
  specialized_.insert(known->sources.begin(), known->sources.end());
  return known->value;
}

std::optional<int64_t> KnownValues::greatest_in_loop(const Values& initial,
                                                     const Function& condition,
                                                     const Function& body, size_t slot) {
  KnownList state;
  for (Value value : initial) {
    const bool is_small = value.shape().element_count() <= kMostLoopElements;
    state.push_back(is_small ? find(insisted_, trace_->open_scopes.size() - 1, value)
                             : std::nullopt);
  }
  int64_t greatest = 0;
  const auto note = [&](const KnownList& now) {
    if (const MaybeKnown& known = now[slot])
      greatest = std::max(greatest, element_as_integer(known->value, 0));
  };
  const std::optional<KnownList> end = PartialEvaluator().run_loop(condition, body, state, note);
  const MaybeKnown last = end ? (*end)[slot] : std::nullopt;
  if (!last) return std::nullopt;
  specialized_.insert(last->sources.begin(), last->sources.end());
  return greatest;
}

MaybeKnown KnownValues::find(Memory& memory, size_t depth, Value value) {
  std::map<int, KnownList>& done = memory.nodes[trace_->open_scopes[depth]];
  std::vector<const Node*> pending = {value.node};
  while (!pending.empty()) {
    const Node& node = *pending.back();
    if (done.contains(node.id)) {
      pending.pop_back();
    } else if (node.op == Op::Parameter) {
      done[node.id] = {find_parameter(memory, depth, node.result())};
    } else if (!is_worth_evaluating(node, memory.insists)) {
      done[node.id].resize(node.shapes.size());
    } else {
      KnownList operands;
      for (Value operand : node.operands) {
        const auto found = done.find(operand.node->id);
        if (found == done.end() && is_needed(node, operand)) pending.push_back(operand.node);
        operands.push_back(found != done.end() ? found->second[operand.index] : std::nullopt);
      }
      if (pending.back() == &node) done[node.id] = PartialEvaluator().run(node, operands);
    }
  }
  return done[value.node->id][value.index];
}

MaybeKnown KnownValues::find_parameter(Memory& memory, size_t depth, Value parameter) {
  if (depth == 0) {
    const auto offer =
        offered_.find(static_cast<int>(parameter.node->attributes.integer(Attr::Index)));
    if (!memory.insists || offer == offered_.end()) return std::nullopt;
    return Known{offer->second, {offer->first}};
  }
  const Scope& scope = *trace_->open_scopes[depth];
  const auto capture = std::ranges::find(scope.capture_parameters, parameter);
  if (capture == scope.capture_parameters.end()) return std::nullopt;
  return find(memory, depth - 1, scope.captured[capture - scope.capture_parameters.begin()]);
}

}  // namespace tenfold::tensorflow
