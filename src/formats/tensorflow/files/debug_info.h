#pragma once

#include <string_view>

#include "formats/tensorflow/graph.h"

namespace tenfold::tensorflow {

/// Moves each node that a binary GraphDebugInfo has a stack for to the innermost line of the user's
/// own code.
void apply_debug_info(std::string_view bytes, GraphDef& graph);

}  // namespace tenfold::tensorflow
