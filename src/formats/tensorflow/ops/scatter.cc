// Writing elements by index, into arrays and variables.

#include "formats/tensorflow/ops/indexing.h"
#include "ir/element_type.h"
#include "support/numbers.h"

namespace tenfold::tensorflow {
namespace {

using enum Combine;

Expr scattered(const Operation& op, const Expr& x, Expr positions, const Expr& updates,
               Combine combine) {
  require(x.shape().rank() >= 1 && positions.shape().rank() >= 1,
          "the array is {} and the indices are {}, but neither may be a scalar",
          x.shape().to_string(), positions.shape().to_string());
  if (positions.shape().element_count() == 0 && updates.shape().element_count() == 0) return x;
  if (positions.shape().rank() == 1) positions = reshape(positions, {positions.dims()[0], 1});
  Expr result = scatter_at(x, positions, updates, combine);
  if (!ignores_bad_indices(op)) check_coordinates(op, positions, x.dims());
  return result;
}

Results lower_scatter_nd(const Operation& op) {
  const Expr updates = op.input(1);
  const Expr zeros = op.builder().full({updates.type(), integer_vector(op, 2)}, 0);
  return scattered(op, zeros, op.input(0), updates, Add);
}

template <Combine combine>
Results lower_tensor_scatter(const Operation& op) {
  return scattered(op, op.input(0), op.input(1), op.input(2), combine);
}

template <Combine combine>
Results lower_variable_scatter_nd(const Operation& op) {
  op.write_variable(0, scattered(op, op.read_variable(0), op.input(1), op.input(2), combine));
  return variable_outputs(op);
}

Results scatter_rows_of_variable(const Operation& op, Combine combine) {
  const Expr x = op.read_variable(0);
  require(x.shape().rank() >= 1, "the variable is {}, but must not be a scalar",
          x.shape().to_string());
  const Expr rows = op.input(1);
  Expr updates = op.input(2);
  if (updates.dims().empty())
    updates = broadcast(updates, joined(rows.dims(), dims_from(x.dims(), 1)));
  const Expr result = scatter_rows(x, rows, updates, combine);
  check_indices(op, rows, x.dims()[0]);
  const bool is_resource = !op.tensor(0).abstract.is_reference;
  if (combine == Divide && (is_resource || is_integer(x.type())))
    op.check(updates != 0, "updates must not contain 0");
  op.write_variable(0, result);
  return variable_outputs(op);
}

template <Combine combine>
Results lower_variable_scatter(const Operation& op) {
  return scatter_rows_of_variable(op, combine);
}

/// The indices of these ops wrap around.
template <Combine combine>
Results lower_inplace(const Operation& op) {
  const Expr x = input_of_least_rank(op, 0, 1);
  const Expr rows = wrapped_index(op.input_of_rank(1, 1), x.dims()[0]);
  return scatter_rows(x, rows, op.input(2), combine);
}

constexpr OpRow kScatterOps[] = {
    {"ScatterNd", lower_scatter_nd},
    {"TensorScatterUpdate", lower_tensor_scatter<Replace>},
    {"TensorScatterAdd ScatterNdNonAliasingAdd", lower_tensor_scatter<Add>},
    {"TensorScatterSub", lower_tensor_scatter<Subtract>},
    {"TensorScatterMin", lower_tensor_scatter<Minimum>},
    {"TensorScatterMax", lower_tensor_scatter<Maximum>},
    {"ScatterNdUpdate ResourceScatterNdUpdate", lower_variable_scatter_nd<Replace>},
    {"ScatterNdAdd ResourceScatterNdAdd", lower_variable_scatter_nd<Add>},
    {"ScatterNdSub ResourceScatterNdSub", lower_variable_scatter_nd<Subtract>},
    {"ScatterNdMin ResourceScatterNdMin", lower_variable_scatter_nd<Minimum>},
    {"ScatterNdMax ResourceScatterNdMax", lower_variable_scatter_nd<Maximum>},
    {"ScatterUpdate ResourceScatterUpdate", lower_variable_scatter<Replace>},
    {"ScatterAdd ResourceScatterAdd", lower_variable_scatter<Add>},
    {"ScatterSub ResourceScatterSub", lower_variable_scatter<Subtract>},
    {"ScatterMul ResourceScatterMul", lower_variable_scatter<Multiply>},
    {"ScatterDiv ResourceScatterDiv", lower_variable_scatter<Divide>},
    {"ScatterMin ResourceScatterMin", lower_variable_scatter<Minimum>},
    {"ScatterMax ResourceScatterMax", lower_variable_scatter<Maximum>},
    {"InplaceUpdate", lower_inplace<Replace>},
    {"InplaceAdd", lower_inplace<Add>},
    {"InplaceSub", lower_inplace<Subtract>},
};

}  // namespace

OpRows scatter_ops() {
  return kScatterOps;
}

}  // namespace tenfold::tensorflow
