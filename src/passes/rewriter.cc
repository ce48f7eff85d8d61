#include "passes/rewriter.h"

#include <algorithm>
#include <utility>

#include "passes/uses.h"
#include "support/fail.h"
#include "support/numbers.h"

namespace tenfold::passes {
namespace {

// How many rules may be at work inside one another before simplification stops.
constexpr int kMaxRuleDepth = 32;

bool is_call(const Node& node) {
  return node.op == Op::Call || node.op == Op::Fusion;
}

/// A shape that is past a limit does not know which op asked for it.
Replacement apply_at_location(const Rule& rule, Rewriter& b, const Node& node) {
  try {
    return rule.apply(b, node);
  } catch (const Error& error) {
    if (error.location().file || !node.location.file) throw;
    fail(error.code(), node.location, "{}: {}", info(node.op).name, error.message());
  }
}

}  // namespace

PassRun::PassRun(const Pass& pass) : merge_(pass.merge), candidates_(all_ops().size()) {
  const auto enlist = [&](Rules rules, bool required) {
    for (const Rule& rule : rules) {
      for (const OpInfo& op : all_ops()) {
        if (!rule.ops.accepts(op.op)) continue;
        candidates_[static_cast<size_t>(op.op)].push_back({&rule, required});
      }
    }
  };
  for (Rules rules : pass.expansions) enlist(rules, true);
  for (Rules rules : pass.simplifications) enlist(rules, false);
}

FunctionPtr PassRun::rewrite(const FunctionPtr& function) {
  if (const auto done = rewritten_.find(function); done != rewritten_.end()) return done->second;
  FunctionPtr result = function;
  if (may_change(*function)) {
    Rewriter b(*this, function->name);
    result = adopt(b.finish(b.splice(*function, copy_parameters(b, *function))));
  }
  rewritten_.emplace(function, result);
  return result;
}

bool PassRun::may_change(const Function& function) {
  if (merge_) return true;
  for (const auto& node : function.nodes) {
    if (!candidates(node->op).empty()) return true;
    for (const FunctionPtr& region : node->regions) {
      if (rewrite(region) != region) return true;
    }
  }
  return false;
}

FunctionPtr PassRun::adopt(FunctionPtr function) {
  if (merge_) {
    const size_t hash = hash_function(*function);
    for (auto [entry, end] = distinct_.equal_range(hash); entry != end; ++entry) {
      if (same_function(*entry->second, *function)) return entry->second;
    }
    distinct_.emplace(hash, function);
  }
  rewritten_.emplace(function, function);
  return function;
}

ValueMap bind_parameters(const Function& function, const Values& arguments) {
  TENFOLD_ASSERT(arguments.size() == function.parameters.size());
  ValueMap map(function);
  for (size_t i = 0; i < arguments.size(); ++i) map[function.parameters[i]] = arguments[i];
  return map;
}

ValueMap copy_parameters(GraphBuilder& b, const Function& function) {
  ValueMap map(function);
  for (Value parameter : function.parameters) {
    b.set_location(parameter.node->location);
    map[parameter] = b.parameter(parameter.shape());
  }
  return map;
}

Values look_up(const ValueMap& map, const Values& values) {
  Values found;
  found.reserve(values.size());
  for (Value value : values) found.push_back(map[value].value_or(Value{}));
  return found;
}

void bind_results(ValueMap& map, const Node& node, const Values& values) {
  for (int i = 0; i < std::ssize(values); ++i) map[node.result(i)] = values[i];
}

Values Rewriter::splice(const Function& function, ValueMap known) {
  Walk walk{function, {}};
  Walk* const outer_walk = std::exchange(walk_, &walk);
  // The depth of rules counts from here, so that deep calls are simplified like shallow ones.
  const int outer_depth = std::exchange(depth_, 0);
  for (const auto& old : function.nodes) {
    if (!old->shapes.empty() && known[old->result()].has_value()) continue;
    Values operands = look_up(known, old->operands);
    if (std::find(operands.begin(), operands.end(), Value{}) != operands.end()) continue;
    // The operands keep their shapes, so the copy needs no new check.
    auto node = std::make_unique<Node>(Node{old->op, std::move(operands), old->attributes,
                                            old->regions, old->shapes, old->location});
    bind_results(known, *old, rewrite(std::move(node), old.get()));
  }
  depth_ = outer_depth;
  walk_ = outer_walk;
  return look_up(known, function.results);
}

FunctionPtr Rewriter::region(std::string name, const std::vector<Shape>& parameters,
                             FunctionRef<Values(Rewriter&, const Values&)> body) {
  Rewriter inner(run_, std::move(name));
  inner.set_location(location());
  return run_.adopt(inner.finish(body(inner, inner.parameters(parameters))));
}

Values Rewriter::keep(const Node& node) {
  auto copy = std::make_unique<Node>(node);
  if (is_mergeable(node)) distinct_.add(*copy, hash_node(node));
  return append(std::move(copy));
}

Dims Rewriter::used_results(const Node& node) {
  Dims used = sequence(std::ssize(node.shapes));
  if (source_ == nullptr) return used;
  std::erase_if(used,
                [&](int64_t i) { return source_uses(source_->result(static_cast<int>(i))) == 0; });
  return used;
}

bool Rewriter::is_only_user(int index) {
  return source_ != nullptr && source_uses(source_->operands[index]) == 1;
}

int Rewriter::source_uses(Value value) {
  TENFOLD_ASSERT(!run_.merge_);
  std::optional<ValueTable<int>>& uses = walk_->uses;
  if (!uses) uses = count_uses(walk_->function);
  return (*uses)[value];
}

bool Rewriter::spend(int64_t amount, int64_t budget) {
  if (amount > budget - run_.work_) return false;
  run_.work_ += amount;
  return true;
}

Values Rewriter::insert(std::unique_ptr<Node> node) {
  if (node->op == Op::Parameter) return append(std::move(node));
  return rewrite(std::move(node), nullptr);
}

Values Rewriter::rewrite(std::unique_ptr<Node> node, const Node* source) {
  // A callee is rewritten as it is inlined, when its arguments are known.
  if (!is_call(*node)) {
    for (FunctionPtr& region : node->regions) region = run_.rewrite(region);
  }

  const bool mergeable = is_mergeable(*node);
  const size_t hash = mergeable ? hash_node(*node) : 0;
  if (const Node* equal = mergeable ? distinct_.find(*node, hash) : nullptr)
    return results_of(*equal);

  Replacement replacement = apply_rules(*node, source);
  if (replacement.applies) return std::move(replacement.values);
  if (mergeable) distinct_.add(*node, hash);
  return append(std::move(node));
}

bool Rewriter::is_mergeable(const Node& node) const {
  return run_.merge_ && !has_effects(node);
}

Replacement Rewriter::apply_rules(const Node& node, const Node* source) {
  const auto& candidates = run_.candidates(node.op);
  if (candidates.empty()) return {};

  Location outer_location = location();
  set_location(node.location);
  const Node* const outer_source = std::exchange(source_, source);
  ++depth_;
  Replacement replacement;
  for (const auto& [rule, required] : candidates) {
    if (!required && depth_ > kMaxRuleDepth) break;
    replacement = apply_at_location(*rule, *this, node);
    if (!replacement.applies) continue;
    ++run_.fired_[rule->name];
    TENFOLD_ASSERT(replacement.values.size() == node.shapes.size());
    for (size_t i = 0; i < node.shapes.size(); ++i) {
      TENFOLD_ASSERT(!replacement.values[i] || replacement.values[i].shape() == node.shapes[i]);
    }
    break;
  }
  --depth_;
  source_ = outer_source;
  set_location(std::move(outer_location));
  return replacement;
}

Values Rewriter::append(std::unique_ptr<Node> node) {
  const Node& added = *node;
  Values results = GraphBuilder::insert(std::move(node));
  ranges_.record(added);
  zero_signs_.record(added);
  return results;
}

}  // namespace tenfold::passes
