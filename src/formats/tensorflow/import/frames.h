#pragma once

#include "formats/tensorflow/graph.h"

namespace tenfold::tensorflow {

/// Turns each loop of version 1 into a While, whose two functions it adds to the library. Such a
/// loop is a frame: the nodes between its Enters and its Exits, with a cycle for each variable.
void rebuild_loops(std::vector<NodeDef>& nodes, FunctionLibrary& library);

}  // namespace tenfold::tensorflow
