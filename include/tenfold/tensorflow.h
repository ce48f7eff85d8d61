#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tenfold/program.h"

// TensorFlow's files as programs. The result is always a tuple, and the program names its
// parameters and results.
namespace tenfold {

struct TensorFlowOptions {
  /// Of a SavedModel. By default "serving_default", or else its only signature.
  std::string signature;
  /// They pick among a SavedModel's graphs. By default "serve", or else its only graph.
  std::vector<std::string> tags;

  // Sizes that the file leaves unknown come from the first of these three that has them.
  /// By the input's name.
  std::map<std::string, Dims> shapes;
  /// The first size of every input.
  std::optional<int64_t> batch_size;
  /// Arguments like those that the program will get, by name or as "arr_0", "arr_1" and so on.
  /// If one decides a shape or an axis, the program is made for that value and checks it.
  std::map<std::string, Literal> examples;
  /// If there are several, an example may have one more axis in front, with a row for each.
  int replicas = 1;

  /// If not, products and convolutions of f32 carry Precision::Highest.
  bool allow_tf32 = true;
};

/// From a GraphDef and a tf2xla Config, each binary or text. The program takes the feeds, then the
/// variables. It returns the fetches, then the variables that it changes.
Program parse_graph_def(std::string_view graph, std::string_view config,
                        const TensorFlowOptions& options = {});

/// The same from two files.
Program read_graph_def(const std::string& graph_path, const std::string& config_path,
                       const TensorFlowOptions& options = {});

/// The program takes the signature's inputs and returns its outputs, each in the order of their
/// keys. The variables that it changes follow the outputs. Variables start as the checkpoint has
/// them, but those that an example is named after become parameters that follow the inputs.
Program read_saved_model(const std::string& folder, const TensorFlowOptions& options = {});

}  // namespace tenfold
