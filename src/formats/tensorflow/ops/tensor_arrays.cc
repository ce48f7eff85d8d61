// The TensorArrays and stacks of version 1: resources that hold a list. Their "flow" is a float
// whose only job is to order the nodes.

#include "formats/tensorflow/import/importer.h"
#include "formats/tensorflow/ops/arrays.h"
#include "formats/tensorflow/ops/list_rows.h"
#include "support/numbers.h"

namespace tenfold::tensorflow {
namespace {

Variables& variables(const Operation& op) {
  return op.importer().variables();
}

Variables::Traits traits(const Operation& op) {
  return variables(op).traits(op.tensor(0));
}

List contents(const Operation& op) {
  return {op, variables(op).read(op.tensor(0))};
}

Expr flow(const Operation& op) {
  return op.builder().constant(0.0F);
}

Results written(const Operation& op, const List& list) {
  op.importer().assign(op.tensor(0), list.tensor());
  return flow(op);
}

Results create(const Operation& op) {
  const List list(op, op.attr.data_type("dtype"), op.attr.shape("element_shape"), op.integer(0));
  return Tensors{variables(op).create(list.tensor(), {.may_grow = op.attr.flag("dynamic_size")}),
                 flow(op)};
}

Results gradient(const Operation& op) {
  const List primal = contents(op);
  const List zeros(op, primal.abstract().item_type, primal.item_dims(), primal.static_length());
  return Tensors{variables(op).gradient_of(op.tensor(0), op.attr.text("source"), zeros.tensor()),
                 flow(op)};
}

Results read_array_item(const Operation& op) {
  return contents(op).get(op.input(1));
}

Results write(const Operation& op) {
  List list = contents(op);
  Expr item = op.input(2);
  if (traits(op).accumulates) item = item + op.importer().array(list.get(op.input(1), item.dims()));
  list.set(op.input(1), item, traits(op).may_grow);
  return written(op, list);
}

Results gather_array_items(const Operation& op) {
  return gather_rows(op, contents(op), op.input(1), op.attr.shape("element_shape"));
}

Results scatter_items(const Operation& op) {
  List list = contents(op);
  scatter_rows(op, list, op.input(1), op.input(2),
               traits(op).may_grow ? length_for_indices(op, 1) : 0, traits(op).accumulates);
  return written(op, list);
}

Results concatenate_array_items(const Operation& op) {
  return concatenate_rows(op, contents(op), {});
}

Results split_array_items(const Operation& op) {
  List list = contents(op);
  const Dims lengths = op.integers(2);
  const int64_t count = std::ssize(lengths);
  scatter_rows(op, list, integer_array(op, ElementType::S32, sequence(count)),
               split_rows(op.input(1), lengths), traits(op).may_grow ? count : 0,
               traits(op).accumulates);
  return written(op, list);
}

Results size(const Operation& op) {
  return contents(op).length();
}

Results close(const Operation& /*op*/) {
  return {};
}

Results create_stack(const Operation& op) {
  const List list(op, op.attr.data_type("elem_type"), {}, 0, max_length_input(op, 0));
  return variables(op).create(list.tensor(), {});
}

Results push(const Operation& op) {
  List list = contents(op);
  list.push(op.input(1));
  written(op, list);
  return op.input(1);
}

Results pop(const Operation& op) {
  List list = contents(op);
  Tensor item = list.pop();
  written(op, list);
  return item;
}

constexpr OpRow kTensorArrayOps[] = {
    {"StackPopV2", pop},
    {"StackPushV2", push},
    {"StackV2", create_stack},
    {"StackCloseV2 TensorArrayCloseV3", close},
    {"TensorArrayConcatV3", concatenate_array_items, "value lengths"},
    {"TensorArrayGatherV3", gather_array_items},
    {"TensorArrayGradV3", gradient, "grad_handle flow_out"},
    {"TensorArrayReadV3", read_array_item},
    {"TensorArrayScatterV3", scatter_items},
    {"TensorArraySizeV3", size},
    {"TensorArraySplitV3", split_array_items},
    {"TensorArrayV3", create, "handle flow"},
    {"TensorArrayWriteV3", write},
};

}  // namespace

OpRows tensor_array_ops() {
  return kTensorArrayOps;
}

}  // namespace tenfold::tensorflow
