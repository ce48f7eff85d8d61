#pragma once

#include "formats/tensorflow/ops/arrays.h"

// Lowerings that apply a function of Exprs to an op's inputs.
namespace tenfold::tensorflow {

template <auto Function>
Results unary(const Operation& op) {
  return Function(op.input(0));
}

/// The inputs broadcast.
template <auto Function>
Results binary(const Operation& op) {
  const Exprs x = broadcast_inputs(op, 2);
  return Function(x[0], x[1]);
}

// For functions of several steps: narrow floats are rounded only at the end.

template <auto Function>
Results unary_formula(const Operation& op) {
  const Expr x = op.input(0);
  return convert(Function(widened(x)), x.type());
}

template <auto Function>
Results binary_formula(const Operation& op) {
  const Exprs x = broadcast_inputs(op, 2);
  return convert(Function(widened(x[0]), widened(x[1])), x[0].type());
}

/// Of the first `count` inputs.
inline void require_same_dims(const Operation& op, int64_t count) {
  const Dims first = op.input(0).dims();
  for (const Expr& x : op.inputs(1, count - 1)) {
    require(x.dims() == first, "the inputs must have the same shape, but have {} and {}",
            shown_dims(first), shown_dims(x.dims()));
  }
}

/// A binary formula whose inputs do not broadcast.
template <auto Function>
Results gradient(const Operation& op) {
  require_same_dims(op, 2);
  return binary_formula<Function>(op);
}

}  // namespace tenfold::tensorflow
