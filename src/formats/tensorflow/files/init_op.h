#pragma once

#include <future>
#include <set>

#include "formats/tensorflow/import.h"

namespace tenfold::tensorflow {

/// The node that a loader runs once, after it has restored a SavedModel's checkpoint. What it
/// assigns is what the variables start with. Its other work, such as filling tables, cannot reach
/// a compiled signature and is left out.
class InitOp {
 public:
  /// `name` is empty if there is no such node.
  InitOp(const GraphDef& graph, const std::string& name, const std::vector<VariableBinding>& saved);

  /// The nodes of the variables that it may assign, whether or not the checkpoint has them.
  const std::set<std::string>& assigned() const { return assigned_; }

  /// Of one of those. The first call runs the node.
  Literal value_of(const std::string& variable) const;

 private:
  ImportRequest request_;
  std::set<std::string> assigned_;
  std::shared_future<std::map<std::string, Literal>> values_;
};

}  // namespace tenfold::tensorflow
