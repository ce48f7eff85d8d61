#include "formats/tensorflow/import/function_run.h"

#include <algorithm>
#include <unordered_map>

#include "formats/scanner.h"
#include "formats/tensorflow/import/importer.h"
#include "formats/tensorflow/ops/table.h"
#include "ir/elements.h"

namespace tenfold::tensorflow {
namespace {

using Kind = AbstractValue::Kind;

/// An error that already names its node, and so passes through the calls around that.
struct NodeError : Error {
  NodeError(const NodeDef& node, Code code, const std::string& message)
      : Error(code, node.location, text("{}: {}", label(node), message)) {}
};

struct Output {
  Tensor tensor;
  Liveness liveness;
};

struct Outcome {
  std::vector<Output> outputs;
  Liveness liveness;
  /// Stands for every output of a node that was not lowered.
  std::optional<Kind> placeholder = {};
};

bool is_refused(const Tensor& tensor) {
  return tensor.kind() == Kind::Refused;
}

class FunctionRun {
 public:
  FunctionRun(Importer& importer, const FunctionDef& function, const Tensors& arguments)
      : importer_(importer), function_(function), outer_(importer.position().liveness) {
    for (const NodeDef& node : function.nodes) {
      require(nodes_.emplace(node.name, Entry{&node}).second, "two nodes are named {}",
              excerpt(node.name));
    }
    for (size_t i = 0; i < arguments.size(); ++i) {
      const Endpoint& parameter = function.parameters[i];
      arguments_[parameter.node][parameter.index] = arguments[i];
    }
  }

  Tensors run() {
    for (const Endpoint& result : function_.results) {
      if (argument(result) == nullptr) visit(result.node);
    }
    for (const std::string& target : function_.targets) visit(target);
    Tensors results;
    for (const Endpoint& endpoint : function_.results) results.push_back(result(endpoint));
    return results;
  }

 private:
  struct Entry {
    const NodeDef* node;
    bool is_started = false;
    std::optional<Outcome> outcome = {};
  };

  const Tensor* argument(const Endpoint& endpoint) const {
    const auto outputs = arguments_.find(endpoint.node);
    if (outputs == arguments_.end()) return nullptr;
    const auto found = outputs->second.find(endpoint.index);
    return found != outputs->second.end() ? &found->second : nullptr;
  }

  Entry& entry(const std::string& name) {
    const auto found = nodes_.find(name);
    if (found == nodes_.end()) reject("the graph has no node {}", excerpt(name));
    return found->second;
  }

  std::vector<Entry*> predecessors(const NodeDef& node) {
    std::vector<Entry*> entries;
    for (const Endpoint& input : node.inputs) {
      if (argument(input) == nullptr) entries.push_back(&entry(input.node));
    }
    for (const std::string& name : node.control_inputs) {
      if (!arguments_.contains(name)) entries.push_back(&entry(name));
    }
    return entries;
  }

  void visit(const std::string& name) {
    std::vector<Entry*> pending = {&entry(name)};
    while (!pending.empty()) {
      Entry& next = *pending.back();
      try {
        if (next.is_started) {
          if (!next.outcome) next.outcome = lower(*next.node);
          pending.pop_back();
          continue;
        }
        next.is_started = true;
        const std::vector<Entry*> earlier = predecessors(*next.node);
        for (auto other = earlier.rbegin(); other != earlier.rend(); ++other) {
          if ((*other)->outcome) continue;
          require(!(*other)->is_started, "depends on itself");
          pending.push_back(*other);
        }
      } catch (const NodeError&) {
        throw;
      } catch (const Error& error) {
        throw NodeError(*next.node, error.code(), error.message());
      }
    }
  }

  const Outcome& outcome_of(const std::string& name) {
    const std::optional<Outcome>& outcome = entry(name).outcome;
    if (!outcome) TENFOLD_UNREACHABLE();
    return *outcome;
  }

  Output output(const Endpoint& endpoint) {
    if (const Tensor* tensor = argument(endpoint)) return {*tensor, outer_};
    const Outcome& outcome = outcome_of(endpoint.node);
    if (outcome.placeholder) return {Tensor({*outcome.placeholder}), outcome.liveness};
    const NodeDef& node = *entry(endpoint.node).node;
    const int64_t index = flat_index(node, endpoint);
    require(
        index >= 0 && index < std::ssize(outcome.outputs),
        "Invalid output_index {} for {}, which has {} output(s)",
        endpoint.output.empty() ? std::to_string(endpoint.index) : excerpt(endpoint.to_string()),
        label(node), outcome.outputs.size());
    return outcome.outputs[index];
  }

  Tensor result(const Endpoint& endpoint) {
    const auto [tensor, liveness] = output(endpoint);
    const std::string problem =
        text("the result {} is in a branch that is not taken", excerpt(endpoint.to_string()));
    require(!liveness.is_dead, "{}", problem);
    importer_.move_to({&function_, importer_.position().node, outer_});
    if (liveness.condition && !outer_.condition) importer_.check(*liveness.condition, problem);
    return importer_.snapshot(tensor);
  }

  Outcome lower(const NodeDef& node) {
    importer_.move_to({&function_, &node, outer_});
    std::vector<Output> inputs;
    for (const Endpoint& endpoint : node.inputs) inputs.push_back(output(endpoint));
    const bool is_merge = node.op == "Merge" || node.op == "RefMerge";
    Liveness liveness = outer_;
    if (!is_merge && node.op != "ControlTrigger") {
      for (const Output& input : inputs) liveness = both(liveness, input.liveness);
      for (const std::string& name : node.control_inputs) {
        if (!arguments_.contains(name)) liveness = both(liveness, outcome_of(name).liveness);
      }
    }
    if (liveness.is_dead) return {{}, liveness, Kind::Absent};

    importer_.move_to({&function_, &node, liveness});
    if (std::ranges::none_of(inputs, is_refused, &Output::tensor)) {
      try {
        return is_merge ? merge(inputs) : compute(node, inputs, liveness);
      } catch (const Error& error) {
        // After a refusal, what else goes wrong may be no more than its consequence.
        if (error.code() == Code::Unimplemented) {
          importer_.add_refusal(node, error.message());
        } else if (!importer_.has_refusals() || error.code() != Code::InvalidArgument) {
          throw;
        }
      }
    }
    importer_.add_refusals_within(node);
    return {{}, liveness, Kind::Refused};
  }

  Outcome compute(const NodeDef& node, const std::vector<Output>& inputs,
                  const Liveness& liveness) {
    Tensors tensors;
    for (const Output& input : inputs) tensors.push_back(input.tensor);
    const Operation op(importer_, node, std::move(tensors));
    Tensors results = compile_or_delegate(op);
    if (std::ranges::any_of(results, is_refused)) return {{}, liveness, Kind::Refused};
    Outcome outcome{{}, liveness};
    for (Tensor& tensor : results) outcome.outputs.push_back({std::move(tensor), liveness});
    if (node.op == "Switch" || node.op == "RefSwitch") {
      for (const int side : {0, 1})
        outcome.outputs[side].liveness = both(liveness, live_if(op.input_of_rank(1, 0), side == 1));
    }
    return outcome;
  }

  Tensors compile_or_delegate(const Operation& op) {
    const std::vector<std::string> callees = importer_.functions_named_by(op.node());
    try {
      if (importer_.request().has_host && op.attr.flag("_on_host")) refuse("is meant for the host");
      if (const OpRow* row = find_op(op.node().op)) {
        require(row->lower != nullptr, "must be part of a loop in the main graph");
        return row->lower(op).tensors;
      }
      if (callees.empty() || callees[0] != op.node().op) refuse("{}", kUnknownOp);
      return importer_.call(importer_.function(callees[0]), op.tensors());
    } catch (const Error& error) {
      const bool host_can = callees.empty() && !needs_other_devices(op.node().op);
      if (error.code() != Code::Unimplemented || !importer_.request().has_host || !host_can) throw;
    }
    return importer_.host().run(op.tensors());
  }

  Liveness live_if(const Expr& predicate, bool wanted) {
    require(predicate.type() == ElementType::Pred, "the predicate is {}, but must be pred[]",
            predicate.shape().to_string());
    if (const std::optional<Literal> known = importer_.known_values().glance(predicate))
      return {.is_dead = (element_as_integer(*known, 0) != 0) != wanted};
    return {.condition = std::make_shared<const Expr>(wanted ? predicate : ~predicate)};
  }

  /// Gives the live input and its position.
  Outcome merge(const std::vector<Output>& inputs) {
    std::optional<Output> merged;
    Expr position = importer_.builder().constant(0);
    for (int i = 0; i < std::ssize(inputs); ++i) {
      const Liveness& liveness = inputs[i].liveness;
      if (liveness.is_dead) continue;
      const Tensor tensor = importer_.snapshot(inputs[i].tensor);
      if (!merged || !liveness.condition) {
        merged = {tensor, liveness};
        position = importer_.builder().constant(i);
        continue;
      }
      const Expr& is_live = *liveness.condition;
      merged->tensor = importer_.choose(is_live, tensor, merged->tensor);
      position = select(is_live, i, position);
      if (auto& either = merged->liveness.condition)
        either = std::make_shared<const Expr>(*either | is_live);
    }
    if (!merged) return {{}, {.is_dead = true}, Kind::Absent};
    return {{*merged, {position, merged->liveness}}, merged->liveness};
  }

  Importer& importer_;
  const FunctionDef& function_;
  Liveness outer_;
  std::unordered_map<std::string_view, Entry> nodes_;
  std::unordered_map<std::string_view, std::map<int64_t, Tensor>> arguments_;
};

}  // namespace

Tensors run_function(Importer& importer, const FunctionDef& function, const Tensors& arguments) {
  return FunctionRun(importer, function, arguments).run();
}

int64_t flat_index(const NodeDef& node, const Endpoint& endpoint) {
  if (endpoint.output.empty()) return endpoint.index;
  const std::vector<std::string>& listed = node.attr["_output_names"].strings;
  std::vector<std::string_view> names(listed.begin(), listed.end());
  if (const OpRow* row = find_op(node.op); row != nullptr && names.empty())
    names = split_words(row->outputs);
  if (names.empty()) return endpoint.index;
  const auto found = std::ranges::find(names, endpoint.output);
  return found != names.end() ? found - names.begin() + endpoint.index : -1;
}

}  // namespace tenfold::tensorflow
