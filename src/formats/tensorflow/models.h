#pragma once

#include "ir/variable_slot.h"
#include "tenfold/tensorflow.h"

// As the readers of tenfold/tensorflow.h, for callers that keep the variables between runs.
namespace tenfold::tensorflow {

Model read_graph_def_model(const std::string& graph_path, const std::string& config_path,
                           const TensorFlowOptions& options);

/// The variables that the signature changes become parameters. With `all_as_parameters`, so do
/// those that it only reads.
Model read_saved_model_with_variables(const std::string& folder, TensorFlowOptions options,
                                      bool all_as_parameters);

/// The nodes that a Config fetches, in order and once each.
std::vector<std::string> fetched_nodes(const std::string& config_path);

}  // namespace tenfold::tensorflow
