// Resource variables, and the reference variables of version 1.

#include "formats/tensorflow/import/importer.h"
#include "formats/tensorflow/ops/indexing.h"

namespace tenfold::tensorflow {
namespace {

Results resource(const Operation& op) {
  return op.importer().variables().find(op.node());
}

Results reference(const Operation& op) {
  Tensor handle = op.importer().variables().find(op.node());
  handle.abstract.is_reference = true;
  return handle;
}

Shape shape_of_variable(const Operation& op) {
  return op.importer().variables().read(op.tensor(0)).abstract.shape;
}

Results read(const Operation& op) {
  const Expr value = op.read_variable(0);
  const ElementType type = op.attr.type("dtype", value.type());
  require(value.type() == type, "reads {}, but the variable is {}", tenfold::to_string(type),
          value.shape().to_string());
  return value;
}

Results assign(const Operation& op) {
  if (op.tensor(1).kind() != Tensor::Kind::Host) {
    const Shape now = shape_of_variable(op);
    const Shape given = op.input(1).shape();
    if (now.is_array() && given != now)
      refuse("assigns {} to a variable of {}", given.to_string(), now.to_string());
  }
  op.importer().assign(op.tensor(0), op.tensor(1));
  return variable_outputs(op);
}

template <Expr (*combine)(const Input&, const Input&)>
Results accumulate(const Operation& op) {
  const Expr now = op.read_variable(0);
  const Expr change = op.importer().array(op.tensor(1), now.shape());
  require(change.shape() == now.shape(), "the update is {}, but the variable is {}",
          change.shape().to_string(), now.shape().to_string());
  op.write_variable(0, combine(now, change));
  return variable_outputs(op);
}

Results shape(const Operation& op) {
  return integer_array(op, op.attr.type("out_type", ElementType::S32),
                       shape_of_variable(op).dims());
}

Results is_initialized(const Operation& op) {
  return op.builder().constant(shape_of_variable(op).is_array());
}

constexpr OpRow kVariableOps[] = {
    {"AssignAdd AssignAddVariableOp", accumulate<(operator+)>},
    {"AssignSub AssignSubVariableOp", accumulate<(operator-)>},
    {"Assign AssignVariableOp", assign},
    {"IsVariableInitialized VarIsInitializedOp", is_initialized},
    {"ReadVariableOp", read},
    {"VarHandleOp", resource},
    {"Variable VariableV2", reference},
    {"VariableShape", shape},
};

}  // namespace

OpRows variable_ops() {
  return kVariableOps;
}

}  // namespace tenfold::tensorflow
