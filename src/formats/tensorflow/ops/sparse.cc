// Ops that take a sparse tensor, as rows of coordinates and their values, and give a dense one.

#include "algorithms/arrays.h"
#include "formats/tensorflow/ops/indexing.h"
#include "support/numbers.h"

namespace tenfold::tensorflow {
namespace {

using enum ElementType;

void check_entries(const Operation& op, const Expr& positions, const Expr& values,
                   const Dims& dims) {
  require(
      values.shape().rank() == 1 && positions.dims() == Dims{values.dims()[0], std::ssize(dims)},
      "the indices are {}, but must have {} coordinates for each of the values, {}",
      positions.shape().to_string(), dims.size(), values.shape().to_string());
  check_coordinates(op, positions, dims);
}

void check_row_major_order(const Operation& op, const Expr& positions, const Dims& dims) {
  const int64_t count = positions.dims()[0];
  if (count < 2) return;
  const Expr strides = broadcast(integer_array(op, S64, row_major_strides(dims)), positions.dims());
  const Expr offsets = sum(op, convert(positions, S64) * strides, {1});
  op.check(slice_along(offsets, 0, 0, count - 1) < slice_along(offsets, 0, 1, count),
           "an index is repeated or out of order");
}

Results lower_sparse_to_dense(const Operation& op) {
  Expr positions = op.input(0);
  if (positions.shape().rank() < 2)
    positions = reshape(positions, {positions.shape().element_count(), 1});
  Expr values = op.input(2);
  if (values.dims().empty()) values = broadcast(values, {positions.dims()[0]});
  const Expr background = broadcast(op.input_of_rank(3, 0), integer_vector(op, 1));
  check_entries(op, positions, values, background.dims());
  if (op.attr.flag("validate_indices", true))
    check_row_major_order(op, positions, background.dims());
  return scatter_at(background, positions, values, Combine::Replace);
}

Results lower_sparse_dense_add(const Operation& op) {
  const Expr dense = op.input(3);
  const Expr sizes = convert(op.input_of_rank(2, 1), S64);
  require(sizes.dims()[0] == dense.shape().rank(),
          "the sparse tensor has rank {}, but the other is {}", sizes.dims()[0],
          dense.shape().to_string());
  op.check(sizes == integer_array(op, S64, dense.dims()),
           text("the sparse tensor must have the shape {}", shown_dims(dense.dims())));
  check_entries(op, op.input(0), op.input(1), dense.dims());
  return scatter_at(dense, op.input(0), op.input(1), Combine::Add);
}

/// Each entry adds a multiple of one row of the dense matrix to one row of the result.
Results lower_sparse_dense_matmul(const Operation& op) {
  const Expr positions = op.input(0);
  Expr values = op.input(1);
  const Dims dims = integer_vector(op, 2);
  require(dims.size() == 2, "the sparse tensor has the shape {}, but must be a matrix",
          shown_dims(dims));
  Expr dense = op.input_of_rank(3, 2);
  check_entries(op, positions, values, dims);

  const int64_t inner = op.attr.flag("adjoint_a") ? 0 : 1;
  if (op.attr.flag("adjoint_a")) values = conjugate(values);
  if (op.attr.flag("adjoint_b")) dense = conjugate(transpose(dense, {1, 0}));
  require(dims[inner] == dense.dims()[0], "the inner sizes are {} and {}, but must agree",
          dims[inner], dense.dims()[0]);
  const auto coordinates = [&](int64_t axis) {
    return reshape(slice_along(positions, 1, axis, axis + 1), values.dims());
  };
  const Expr rows = widened(algorithms::take(dense, coordinates(inner), 0));
  const Expr terms = rows * broadcast(widened(values), rows.dims(), {0});
  const Expr zeros = op.builder().full({terms.type(), {dims[1 - inner], dense.dims()[1]}}, 0);
  return convert(scatter_rows(zeros, coordinates(1 - inner), terms, Combine::Add), dense.type());
}

constexpr OpRow kSparseOps[] = {
    {"SparseToDense", lower_sparse_to_dense},
    {"SparseTensorDenseAdd", lower_sparse_dense_add},
    {"SparseTensorDenseMatMul", lower_sparse_dense_matmul},
};

}  // namespace

OpRows sparse_ops() {
  return kSparseOps;
}

}  // namespace tenfold::tensorflow
