#pragma once

#include <unordered_map>

#include "formats/tensorflow/graph.h"

namespace tenfold::tensorflow {

/// The nodes of a graph or a function, by name. It borrows them.
class NodeIndex {
 public:
  explicit NodeIndex(const std::vector<NodeDef>& nodes);

  /// Null if there is none.
  const NodeDef* find(const std::string& name) const;
  /// The nodes that run when these do.
  std::vector<const NodeDef*> needed_by(std::vector<std::string> pending) const;

 private:
  std::unordered_map<std::string_view, const NodeDef*> nodes_;
};

bool is_variable(const NodeDef& node);

}  // namespace tenfold::tensorflow
