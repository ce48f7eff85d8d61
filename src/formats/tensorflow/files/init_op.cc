#include "formats/tensorflow/files/init_op.h"

#include <algorithm>

#include "formats/scanner.h"
#include "formats/tensorflow/errors.h"
#include "formats/tensorflow/files/node_index.h"
#include "formats/tensorflow/import/variables.h"
#include "interpreter/interpreter.h"

namespace tenfold::tensorflow {
namespace {

/// Whether an op leaves alone the variable that it takes. Of others that is not known.
bool only_reads(const NodeDef& user, const NodeDef& variable) {
  if (user.op == "Identity") return variable.op != "VarHandleOp";  // That would copy the handle.
  constexpr std::string_view kReaders[] = {
      "Gather",         "GatherV2",           "IsVariableInitialized", "ReadVariableOp",
      "ResourceGather", "VarIsInitializedOp", "VariableShape"};
  return std::ranges::count(kReaders, user.op) > 0;
}

/// The variables of numbers that running a node may assign, perhaps more than once each.
std::vector<const NodeDef*> assigned_by(const std::string& name, const NodeIndex& index) {
  std::vector<const NodeDef*> variables;
  for (const NodeDef* node : index.needed_by({name})) {
    for (const Endpoint& input : node->inputs) {
      const NodeDef* source = index.find(input.node);
      if (source == nullptr || !is_variable(*source) || only_reads(*node, *source)) continue;
      if (element_type(source->attr.data_type("dtype"))) variables.push_back(source);
    }
  }
  return variables;
}

/// The nodes that tf.group has gathered under this one, at any depth.
std::vector<std::string> ungrouped(const std::string& name, const NodeIndex& index) {
  std::vector<std::string> members;
  std::vector<std::string> pending = {name};
  std::set<std::string> seen;
  while (!pending.empty()) {
    const NodeDef* node = index.find(pending.back());
    require(node != nullptr, "the init op needs the node {}, which is not in the graph",
            excerpt(pending.back()));
    pending.pop_back();
    if (!seen.insert(node->name).second) continue;
    if (node->op == "NoOp") {
      pending.insert(pending.end(), node->control_inputs.rbegin(), node->control_inputs.rend());
    } else {
      members.push_back(node->name);
    }
  }
  return members;
}

/// The values of the variables that the request changes, by their nodes.
std::map<std::string, Literal> run(const GraphDef& graph, const ImportRequest& request,
                                   const std::string& name) {
  try {
    const Imported imported = import_graph(graph, request);
    const std::vector<Literal> results = interpreter::evaluate(*imported.program.entry, {});
    std::map<std::string, Literal> values;
    for (size_t i = 0; i < results.size(); ++i)
      values[request.variables[imported.changed_variables[i]].node] = results[i];
    return values;
  } catch (const Error& error) {
    throw Error(error.code(), error.location(),
                text("a variable is set by the SavedModel's init op {}, which cannot be run: {}",
                     excerpt(name), error.message()));
  }
}

}  // namespace

InitOp::InitOp(const GraphDef& graph, const std::string& name,
               const std::vector<VariableBinding>& saved) {
  if (name.empty()) return;
  const NodeIndex index(graph.nodes);
  request_.variables = saved;
  // Several nodes may stand for one variable.
  std::map<std::string, std::string> node_by_shared_name;
  for (const VariableBinding& variable : saved)
    node_by_shared_name.emplace(shared_name(*index.find(variable.node)), variable.node);

  for (const std::string& member : ungrouped(name, index)) {
    const std::vector<const NodeDef*> variables = assigned_by(member, index);
    if (!variables.empty()) request_.targets.push_back(member);
    for (const NodeDef* variable : variables) {
      const auto [entry, is_unsaved] =
          node_by_shared_name.try_emplace(shared_name(*variable), variable->name);
      if (is_unsaved)
        request_.variables.push_back({variable->name, variable->name, [] { return Literal(); }});
      assigned_.insert(entry->second);
    }
  }
  if (!assigned_.empty()) values_ = std::async(std::launch::deferred, run, graph, request_, name);
}

Literal InitOp::value_of(const std::string& variable) const {
  const std::map<std::string, Literal>& values = values_.get();
  if (const auto found = values.find(variable); found != values.end()) return found->second;
  Literal value = std::ranges::find(request_.variables, variable, &VariableBinding::node)->load();
  require(value.shape().is_array(), "neither the checkpoint nor the init op sets the variable {}",
          excerpt(variable));
  return value;
}

}  // namespace tenfold::tensorflow
