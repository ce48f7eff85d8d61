#include "formats/tensorflow/import/host.h"

#include "formats/tensorflow/errors.h"
#include "formats/tensorflow/import/importer.h"

namespace tenfold::tensorflow {
namespace {

using Kind = AbstractValue::Kind;

Tensor held_by_host(const Expr& handle) {
  return Tensor({Kind::Host}, {handle});
}

/// Python code, and so an input pipeline, can reach variables that are not among a node's inputs.
bool may_use_any_variable(std::string_view op) {
  return op.find("PyFunc") != op.npos || op.find("Iterator") != op.npos ||
         op.starts_with("DatasetTo");
}

}  // namespace

Shape handle_shape() {
  return Shape::scalar(ElementType::S64);
}

Tensors Host::run(const Tensors& inputs) {
  const NodeDef& node = *importer_.position().node;
  HostCall call{importer_.position().function->name, node.name};
  call.shares_variables = may_use_any_variable(node.op);
  call.is_in_condition = is_in_condition_;
  Variables& variables = importer_.variables();
  const auto bound_count = static_cast<int>(importer_.request().variables.size());
  Exprs operands;
  // The host gets a variable's value. Unless the op only reads, it returns the new one as well.
  Tensors updated;
  std::vector<Shape> updated_shapes;
  for (const Tensor& input : inputs) {
    if (input.kind() == Kind::Variable && node.op.starts_with("Resource")) {
      call.operand_is_handle.push_back(false);
      operands.push_back(importer_.array(importer_.variables().read(input)));
      if (node.op.starts_with("ResourceGather")) continue;
      updated.push_back(input);
      updated_shapes.push_back(operands.back().shape());
      continue;
    }
    if (input.kind() == Kind::Variable && input.abstract.variable < bound_count) {
      call.shares_variables = true;
      call.operand_is_handle.push_back(true);
      operands.push_back(handle(input));
      continue;
    }
    const bool is_handle = input.kind() == Kind::Host || input.kind() == Kind::Strings;
    call.operand_is_handle.push_back(is_handle);
    operands.push_back(is_handle ? handle(input) : importer_.array(input));
  }
  for (int number = 0; call.shares_variables && number < bound_count; ++number) {
    const Tensor value = variables.read(Variables::handle(number));
    if (!is_in_condition_) {
      updated.push_back(Variables::handle(number));
      updated_shapes.push_back(value.abstract.shape);
    }
    if (!variables.is_assigned(number)) continue;
    call.stored_variables.push_back(number);
    call.operand_is_handle.push_back(false);
    operands.push_back(importer_.array(value));
  }
  const std::vector<DataType>& types = node.attr["_output_types"].types;
  const std::vector<PartialDims>& dims = node.attr["_output_shapes"].shapes;
  require(types.size() == dims.size(), "lists {} output types, but {} shapes", types.size(),
          dims.size());
  std::vector<Shape> shapes;
  for (size_t i = 0; i < types.size(); ++i) {
    const std::optional<ElementType> type = element_type(types[i]);
    const PartialDims& sizes = dims[i];
    const bool is_array = type && sizes && is_complete(sizes);
    call.result_is_handle.push_back(!is_array);
    shapes.push_back(is_array ? Shape(*type, *sizes) : handle_shape());
  }
  shapes.insert(shapes.end(), updated_shapes.begin(), updated_shapes.end());
  call.result_is_handle.resize(shapes.size(), false);
  const Exprs results = add_call(call, operands, shapes, true);
  for (size_t i = 0; i < updated.size(); ++i) {
    const Expr& value = results[types.size() + i];
    if (call.shares_variables) {
      variables.write(updated[i], value);
    } else {
      importer_.assign(updated[i], value);
    }
  }
  Tensors outputs;
  for (size_t i = 0; i < types.size(); ++i)
    outputs.push_back(call.result_is_handle[i] ? held_by_host(results[i]) : Tensor(results[i]));
  return outputs;
}

Expr Host::handle(const Tensor& tensor) {
  const AbstractValue& abstract = tensor.abstract;
  if (abstract.kind == Kind::Host) return tensor.leaves[0];
  if (abstract.kind == Kind::Variable)
    return importer_.builder().constant(int64_t{-1} - abstract.variable);
  if (abstract.kind == Kind::Strings)
    return add_call({abstract.function, abstract.node->name, {}, {true}}, {}, {handle_shape()},
                    false)[0];
  return add_call({"", "", {false}, {true}}, {importer_.array(tensor)}, {handle_shape()}, false)[0];
}

Expr Host::array(const Tensor& tensor, const Shape& shape) {
  return add_call({"", "", {true}, {false}}, {handle(tensor)}, {shape}, false)[0];
}

Exprs Host::add_call(HostCall call, const Exprs& operands, const std::vector<Shape>& results,
                     bool has_effect) {
  if (importer_.position().liveness.condition)
    refuse("cannot run on the host from within a version 1 conditional");
  const Expr all =
      importer_.builder().custom_call(std::string(kHostTarget), operands, Shape::tuple(results),
                                      {std::to_string(calls_.size()), has_effect});
  calls_.push_back(std::move(call));
  Exprs each;
  for (int64_t i = 0; i < std::ssize(results); ++i) each.push_back(all[i]);
  return each;
}

}  // namespace tenfold::tensorflow
