#pragma once

#include "formats/tensorflow/import/tensor.h"

namespace tenfold::tensorflow {

constexpr const char* kUnknownOp = "the op cannot be compiled";

/// Lowers the nodes that the function needs, each after its inputs. Importer::call is the way in.
Tensors run_function(Importer& importer, const FunctionDef& function, const Tensors& arguments);

/// The position among all of the node's outputs, or -1 if it has no output of that name.
int64_t flat_index(const NodeDef& node, const Endpoint& endpoint);

}  // namespace tenfold::tensorflow
