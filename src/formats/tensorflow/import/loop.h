#pragma once

#include "formats/tensorflow/import/tensor.h"

namespace tenfold::tensorflow {

/// Runs `body` on its own results for as long as `condition` holds of them.
Tensors add_loop(Importer& importer, const FunctionDef& condition, const FunctionDef& body,
                 const Tensors& inputs);

}  // namespace tenfold::tensorflow
