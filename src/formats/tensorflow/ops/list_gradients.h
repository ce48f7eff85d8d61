#pragma once

#include "formats/tensorflow/import/operation.h"

// Gradients flow through lists and optionals as through arrays, so those can be added and zeroed.
namespace tenfold::tensorflow {

Tensor add_lists(const Operation& op, const Tensor& a, const Tensor& b);
Tensor zeros_like_variant(const Operation& op, const Tensor& like);

}  // namespace tenfold::tensorflow
