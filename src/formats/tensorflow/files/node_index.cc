#include "formats/tensorflow/files/node_index.h"

#include <unordered_set>

namespace tenfold::tensorflow {

NodeIndex::NodeIndex(const std::vector<NodeDef>& nodes) {
  for (const NodeDef& node : nodes) nodes_.emplace(node.name, &node);
}

const NodeDef* NodeIndex::find(const std::string& name) const {
  const auto found = nodes_.find(name);
  return found != nodes_.end() ? found->second : nullptr;
}

std::vector<const NodeDef*> NodeIndex::needed_by(std::vector<std::string> pending) const {
  std::vector<const NodeDef*> needed;
  std::unordered_set<const NodeDef*> seen;
  while (!pending.empty()) {
    const NodeDef* node = find(pending.back());
    pending.pop_back();
    if (node == nullptr || !seen.insert(node).second) continue;
    needed.push_back(node);
    for (const Endpoint& input : node->inputs) pending.push_back(input.node);
    pending.insert(pending.end(), node->control_inputs.begin(), node->control_inputs.end());
  }
  return needed;
}

bool is_variable(const NodeDef& node) {
  return node.op == "VarHandleOp" || node.op == "VariableV2" || node.op == "Variable";
}

}  // namespace tenfold::tensorflow
