#pragma once

#include <string_view>

#include "formats/tensorflow/graph.h"

namespace tenfold::tensorflow {

/// Reads a GraphDef, binary or text. The result keeps no view of `bytes`.
GraphDef decode_graph_def(std::string_view bytes, const Location& file);

/// Whether `bytes` are a GraphDef that can be read, with at least one node.
bool is_graph_def(std::string_view bytes);

}  // namespace tenfold::tensorflow
