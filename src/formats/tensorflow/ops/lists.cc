// TensorLists: what tf.TensorArray and the gradients of loops are made of.

#include "formats/tensorflow/import/list.h"
#include "formats/tensorflow/ops/arrays.h"

namespace tenfold::tensorflow {
namespace {

Results reserve_list(const Operation& op) {
  return List(op, op.attr.data_type("element_dtype"), item_dims_input(op, 0), op.integer(1))
      .tensor();
}

Results empty_list(const Operation& op) {
  const std::optional<Literal> given = op.known(op.input(1));
  const int64_t limit = given ? op.integer(1) : -1;
  return List(op, op.attr.data_type("element_dtype"), item_dims_input(op, 0), 0,
              limit >= 0 ? std::optional(limit) : std::nullopt)
      .tensor();
}

Results from_tensor(const Operation& op) {
  List list(op, op.attr.data_type("element_dtype"), item_dims_input(op, 1), 0);
  list.set_rows(op.input(0));
  return list.tensor();
}

Results get_item(const Operation& op) {
  return List(op, op.tensor(0)).get(op.input(1), item_dims_input(op, 2));
}

Results set_item(const Operation& op) {
  List list(op, op.tensor(0));
  list.set(op.input(1), op.tensor(2), op.attr.flag("resize_if_index_out_of_bounds"));
  return list.tensor();
}

Results push_back(const Operation& op) {
  List list(op, op.tensor(0));
  list.push(op.tensor(1));
  return list.tensor();
}

Results pop_back(const Operation& op) {
  List list(op, op.tensor(0));
  const Tensor item = list.pop(item_dims_input(op, 1));
  return Tensors{list.tensor(), item};
}

Results stack(const Operation& op) {
  const Expr rows = List(op, op.tensor(0)).rows(item_dims_input(op, 1));
  const int64_t expected = op.attr.integer("num_elements", -1);
  require(expected < 0 || expected == rows.dims()[0], "the list has {} items, but must have {}",
          rows.dims()[0], expected);
  return rows;
}

Results length(const Operation& op) {
  return List(op, op.tensor(0)).length();
}

Results element_shape(const Operation& op) {
  const PartialDims dims = List(op, op.tensor(0)).item_dims();
  const ElementType type = op.attr.type("shape_type");
  return dims ? integer_array(op, type, *dims) : integer_array(op, type, {-1}, Dims());
}

constexpr OpRow kOps[] = {
    {"EmptyTensorList", empty_list},       {"TensorListElementShape", element_shape},
    {"TensorListFromTensor", from_tensor}, {"TensorListGetItem", get_item},
    {"TensorListLength", length},          {"TensorListPopBack", pop_back, "output_handle tensor"},
    {"TensorListPushBack", push_back},     {"TensorListReserve", reserve_list},
    {"TensorListSetItem", set_item},       {"TensorListStack", stack},
};

}  // namespace

OpRows list_ops() {
  return kOps;
}

}  // namespace tenfold::tensorflow
