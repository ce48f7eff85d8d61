#pragma once

#include "formats/tensorflow/files/checkpoint.h"
#include "formats/tensorflow/graph.h"

namespace tenfold::tensorflow {

/// Where a variable's value lies in a checkpoint.
struct SavedValue {
  std::string key;
  /// Set if the variable is one part of a partitioned one.
  std::optional<Box> box;
};

/// By the name of the variable's node.
using SavedValues = std::map<std::string, SavedValue>;

/// A variable's name is not its key. This pairs them, by following what running the node
/// `restore_op` would assign.
SavedValues find_saved_values(const GraphDef& graph, const std::string& restore_op);

}  // namespace tenfold::tensorflow
