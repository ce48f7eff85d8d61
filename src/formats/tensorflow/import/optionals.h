#pragma once

#include "formats/tensorflow/import/tensor.h"

// An optional is a group of a flag and its values, or is absent. The flag is false in the zeros
// that stand in for an absent one.
//
// Branches hand their intermediates to their gradients in optionals, and unlike ones may share a
// result. That result is then a choice: a group with an optional for each branch.
namespace tenfold::tensorflow {

Tensor make_optional(Importer& importer, const Tensors& values);
Expr has_value(Importer& importer, const Tensor& optional);

/// `optional` as the part of a choice that one of `count` branches fills.
Tensor as_choice(const Tensor& optional, size_t branch, size_t count);
/// What a tensor is within one of `count` branches: that branch's part, if it is a choice.
Tensor within_branch(Importer& importer, const Tensor& tensor, size_t branch, size_t count);

bool is_choice(const Tensor& tensor);

}  // namespace tenfold::tensorflow
