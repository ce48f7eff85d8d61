#pragma once

#include "formats/tensorflow/import/tensor.h"

namespace tenfold::tensorflow {

/// As If and While take it: a scalar is true unless it is zero, and an array unless it is empty.
Expr truth_of(Importer& importer, const Tensor& condition);

/// Runs one of the functions. The selector is a conditional's: a pred[] or an s32[].
Tensors add_branches(Importer& importer, const Expr& selector,
                     const std::vector<const FunctionDef*>& functions, const Tensors& arguments);

}  // namespace tenfold::tensorflow
