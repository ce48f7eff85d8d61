#pragma once

#include <string_view>

#include "formats/tensorflow/graph.h"

// The tf2xla Config, which says what a GraphDef takes and returns.
namespace tenfold::tensorflow {

/// A feed, fetch or variable.
struct ConfigItem {
  Endpoint endpoint;
  /// Empty if it has none.
  std::string name;
  /// Invalid if it is not given.
  DataType type = DataType::Invalid;
  PartialDims dims;
  bool is_read_only = false;
  Location location;
};

struct Config {
  std::vector<ConfigItem> feeds;
  std::vector<ConfigItem> fetches;
  std::vector<ConfigItem> variables;
};

/// Reads a Config, binary or text, and checks all that can be checked without the graph.
Config decode_config(std::string_view bytes, const Location& file);

}  // namespace tenfold::tensorflow
