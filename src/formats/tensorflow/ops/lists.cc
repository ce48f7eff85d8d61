// TensorLists: what tf.TensorArray and the gradients of loops are made of.

#include "formats/tensorflow/ops/arrays.h"
#include "formats/tensorflow/ops/list_rows.h"

namespace tenfold::tensorflow {
namespace {

Results reserve_list(const Operation& op) {
  return List(op, op.attr.data_type("element_dtype"), item_dims_input(op, 0), op.integer(1))
      .tensor();
}

Results empty_list(const Operation& op) {
  return List(op, op.attr.data_type("element_dtype"), item_dims_input(op, 0), 0,
              max_length_input(op, 1))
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

Results gather_items(const Operation& op) {
  return gather_rows(op, List(op, op.tensor(0)), op.input(1), item_dims_input(op, 2));
}

Results scatter_into_new(const Operation& op) {
  const int64_t given = op.input_count() > 3 ? op.integer(3) : -1;
  List list(op, op.attr.data_type("element_dtype"), item_dims_input(op, 2), 0);
  scatter_rows(op, list, op.input(1), op.input(0), given >= 0 ? given : length_for_indices(op, 1));
  return list.tensor();
}

// Indices that depend on data cannot lengthen the list, and are checked instead.
Results scatter_into_existing(const Operation& op) {
  List list(op, op.tensor(0));
  scatter_rows(op, list, op.input(2), op.input(1),
               op.known(op.input(2)) ? length_for_indices(op, 2) : 0);
  return list.tensor();
}

Results concatenate_items(const Operation& op) {
  PartialDims hint = op.input_count() > 1 ? item_dims_input(op, 1) : op.attr.shape("element_shape");
  const Dims leading = op.input_count() > 2 ? op.integers(2) : Dims();
  if (hint && !hint->empty() && !leading.empty()) hint->front() = leading[0];
  return concatenate_rows(op, List(op, op.tensor(0)), hint);
}

Results split_items(const Operation& op) {
  List list(op, op.attr.data_type("element_dtype"), item_dims_input(op, 1), 0);
  list.set_rows(split_rows(op.input(0), op.integers(2)));
  return list.tensor();
}

Results resize_list(const Operation& op) {
  List list(op, op.tensor(0));
  list.resize(op.input(1));
  return list.tensor();
}

Results length(const Operation& op) {
  return List(op, op.tensor(0)).length();
}

Results element_shape(const Operation& op) {
  const PartialDims dims = List(op, op.tensor(0)).item_dims();
  const ElementType type = op.attr.type("shape_type");
  return dims ? integer_array(op, type, *dims) : integer_array(op, type, {-1}, Dims());
}

constexpr OpRow kListOps[] = {
    {"EmptyTensorList", empty_list},
    {"TensorListConcat TensorListConcatV2", concatenate_items, "tensor lengths"},
    {"TensorListElementShape", element_shape},
    {"TensorListFromTensor", from_tensor},
    {"TensorListGather", gather_items},
    {"TensorListGetItem", get_item},
    {"TensorListLength", length},
    {"TensorListPopBack", pop_back, "output_handle tensor"},
    {"TensorListPushBack", push_back},
    {"TensorListReserve", reserve_list},
    {"TensorListResize", resize_list},
    {"TensorListScatter TensorListScatterV2", scatter_into_new},
    {"TensorListScatterIntoExistingList", scatter_into_existing},
    {"TensorListSetItem", set_item},
    {"TensorListSplit", split_items},
    {"TensorListStack", stack},
};

}  // namespace

OpRows list_ops() {
  return kListOps;
}

}  // namespace tenfold::tensorflow
