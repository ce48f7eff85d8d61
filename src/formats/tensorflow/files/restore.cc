#include "formats/tensorflow/files/restore.h"

#include <algorithm>
#include <set>
#include <unordered_map>

#include "formats/scanner.h"
#include "formats/tensorflow/errors.h"
#include "formats/tensorflow/files/node_index.h"

namespace tenfold::tensorflow {
namespace {

/// From the whole tensor's sizes and a range for each axis, such as "10 4 5,5:-".
std::optional<Box> parse_box(const std::string& specification) {
  if (specification.empty()) return std::nullopt;
  const Source source(std::string_view(specification).substr(specification.rfind(' ') + 1), "");
  Scanner scanner(source);
  Box box;
  try {
    do {
      const bool is_whole = scanner.accept("-");
      box.starts.push_back(is_whole ? 0 : scanner.integer());
      if (!is_whole) scanner.expect(",");
      box.sizes.push_back(is_whole ? -1 : scanner.integer());
    } while (scanner.accept(":"));
  } catch (const Error&) {
    reject("a variable is restored from the slice {}, which is malformed", excerpt(specification));
  }
  return box;
}

/// The main graph, or the body of a function that restoring calls.
class Scope : public NodeIndex {
 public:
  using NodeIndex::NodeIndex;

  /// Makes a node or parameter stand for a variable of the main graph.
  void add_variable(const std::string& name, const std::string& variable) {
    variables_[name] = variable;
  }

  /// Null if the endpoint is no variable.
  const std::string* variable_at(const Endpoint& endpoint) const {
    const auto found = variables_.find(origin(endpoint).node);
    return found != variables_.end() ? &found->second : nullptr;
  }

  /// Nothing unless the endpoint is a result of RestoreV2.
  std::optional<SavedValue> saved_value_at(const Endpoint& endpoint) const {
    const Endpoint& source = origin(endpoint);
    const NodeDef* restore = find(source.node);
    if (restore == nullptr || restore->op != "RestoreV2" || restore->inputs.size() != 3) return {};
    return SavedValue{string_at(restore->inputs[1], source.index),
                      parse_box(string_at(restore->inputs[2], source.index))};
  }

 private:
  /// Looks through Identity nodes. Savers put one or two in a row, and the bound ends a cycle.
  const Endpoint& origin(const Endpoint& endpoint) const {
    constexpr int kMaxSteps = 16;
    const Endpoint* current = &endpoint;
    for (int step = 0; step < kMaxSteps; ++step) {
      const NodeDef* node = find(current->node);
      if (node == nullptr || node->op != "Identity" || node->inputs.empty()) break;
      current = node->inputs.data();
    }
    return *current;
  }

  std::string string_at(const Endpoint& endpoint, int64_t index) const {
    const NodeDef* node = find(origin(endpoint).node);
    if (node == nullptr || node->attr["value"].tensors.empty()) {
      reject("RestoreV2 takes its keys and slices from {}, which must be a constant",
             excerpt(endpoint.node));
    }
    const std::vector<std::string>& strings = node->attr["value"].tensors.front().strings;
    return strings.empty() ? "" : strings[std::min(index, std::ssize(strings) - 1)];
  }

  std::unordered_map<std::string, std::string> variables_;
};

class RestoreSearch {
 public:
  explicit RestoreSearch(const GraphDef& graph) : graph_(graph) {}

  SavedValues run(const std::string& restore_op) {
    Scope main(graph_.nodes);
    for (const NodeDef& node : graph_.nodes) {
      if (is_variable(node)) main.add_variable(node.name, node.name);
    }
    pending_.push_back({std::move(main), {Endpoint::parse(restore_op).node}});
    while (!pending_.empty()) {
      const Work work = std::move(pending_.back());
      pending_.pop_back();
      for (const NodeDef* node : work.scope.needed_by(work.roots)) visit(*node, work.scope);
    }
    return std::move(found_);
  }

 private:
  struct Work {
    Scope scope;
    std::vector<std::string> roots;
  };

  void visit(const NodeDef& node, const Scope& scope) {
    if ((node.op == "AssignVariableOp" || node.op == "Assign") && node.inputs.size() == 2) {
      const std::string* variable = scope.variable_at(node.inputs[0]);
      std::optional<SavedValue> value = scope.saved_value_at(node.inputs[1]);
      if (variable != nullptr && value) found_[*variable] = std::move(*value);
    } else if (node.op == "StatefulPartitionedCall") {
      const auto callee = graph_.functions.find(node.attr.text("f"));
      if (callee != graph_.functions.end()) enter(callee->second, node, scope);
    }
  }

  void enter(const FunctionDef& function, const NodeDef& call, const Scope& caller) {
    if (!entered_.insert(&function).second) return;
    Work work{Scope(function.nodes), function.targets};
    for (size_t i = 0; i < std::min(call.inputs.size(), function.parameters.size()); ++i) {
      if (const std::string* variable = caller.variable_at(call.inputs[i])) {
        work.scope.add_variable(function.parameters[i].node, *variable);
      }
    }
    for (const Endpoint& result : function.results) work.roots.push_back(result.node);
    pending_.push_back(std::move(work));
  }

  const GraphDef& graph_;
  std::vector<Work> pending_;
  std::set<const FunctionDef*> entered_;
  SavedValues found_;
};

}  // namespace

SavedValues find_saved_values(const GraphDef& graph, const std::string& restore_op) {
  return RestoreSearch(graph).run(restore_op);
}

}  // namespace tenfold::tensorflow
