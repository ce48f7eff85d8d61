#include "formats/tensorflow/import/tensor.h"

#include <algorithm>

#include "formats/tensorflow/errors.h"
#include "formats/tensorflow/import/importer.h"
#include "support/numbers.h"

namespace tenfold::tensorflow {
namespace {

using Kind = AbstractValue::Kind;

bool is_array(const AbstractValue& abstract) {
  return abstract.kind == Kind::Array || abstract.kind == Kind::Constant;
}

bool suits_host(const AbstractValue& abstract) {
  return is_array(abstract) || abstract.kind == Kind::Strings || abstract.kind == Kind::Host;
}

Shape with_leading(const Dims& axes, const Shape& shape) {
  return shape.with_dims(joined(axes, shape.dims()));
}

AbstractValue join_lists(const Importer& importer, AbstractValue a, const AbstractValue& b) {
  a.parts[0] = join(importer, a.parts[0], b.parts[0]);
  if (a.length != b.length) a.length.reset();
  a.capacity = std::max(a.capacity, b.capacity);
  a.has_grown = a.has_grown || b.has_grown;
  return a;
}

Exprs conform_list(Importer& importer, const Tensor& list, const AbstractValue& to,
                   const Dims& batch) {
  const AbstractValue& from = list.abstract;
  Exprs leaves;
  if (!from.length) {
    leaves.push_back(list.leaves[0]);
  } else if (!to.length) {
    leaves.push_back(importer.builder().full({ElementType::S32, batch}, *from.length));
  }
  const Tensor items(from.parts[0],
                     {list.leaves.begin() + (from.length ? 0 : 1), list.leaves.end()});
  const Tensor widened = conform(importer, items, to.parts[0], joined(batch, {from.capacity}));
  for (const Expr& leaf : widened.leaves) {
    const Dims nothing(leaf.dims().size(), 0);
    Dims room = nothing;
    room[batch.size()] = to.capacity - from.capacity;
    leaves.push_back(pad(leaf, 0, nothing, room));
  }
  return leaves;
}

}  // namespace

std::vector<Shape> AbstractValue::leaf_shapes() const {
  if (kind == Kind::Array) return {shape};
  if (kind == Kind::Host) return {handle_shape()};
  std::vector<Shape> shapes;
  if (kind == Kind::List && !length) shapes.push_back(Shape::scalar(ElementType::S32));
  for (const AbstractValue& part : parts) {
    for (const Shape& leaf : part.leaf_shapes())
      shapes.push_back(kind == Kind::List ? with_leading({capacity}, leaf) : leaf);
  }
  return shapes;
}

std::string AbstractValue::to_string() const {
  switch (kind) {
    case Kind::Array:
    case Kind::Constant: return shape.to_string();
    case Kind::Strings: return "strings";
    case Kind::Variable: return "a variable";
    case Kind::Host: return "strings or another tensor that only TensorFlow can hold";
    case Kind::Group: return "an optional";
    case Kind::List: return "a list";
    case Kind::Absent:
    case Kind::Refused: return "nothing";
  }
  TENFOLD_UNREACHABLE();
}

Tensor Tensor::constant(const Literal& array) {
  return Tensor({Kind::Constant, array.shape(), array});
}

Tensor Tensor::group(std::span<const Tensor> parts) {
  Tensor whole({Kind::Group});
  for (const Tensor& part : parts) {
    whole.abstract.parts.push_back(part.abstract);
    whole.leaves.insert(whole.leaves.end(), part.leaves.begin(), part.leaves.end());
  }
  return whole;
}

Tensors Tensor::parts() const {
  Tensors tensors;
  auto next = leaves.begin();
  for (const AbstractValue& part : abstract.parts) {
    const auto count = std::ssize(part.leaf_shapes());
    tensors.emplace_back(part, Exprs(next, next + count));
    next += count;
  }
  return tensors;
}

AbstractValue join(const Importer& importer, const AbstractValue& a, const AbstractValue& b) {
  if (a == b || b.kind == Kind::Absent || a.kind == Kind::Refused) return a;
  if (a.kind == Kind::Absent || b.kind == Kind::Refused) return b;
  if (is_array(a) && is_array(b) && a.shape == b.shape) return {Kind::Array, a.shape};
  if (a.kind == Kind::List && b.kind == Kind::List) return join_lists(importer, a, b);
  if (a.kind == Kind::Group && b.kind == Kind::Group && a.parts.size() == b.parts.size()) {
    AbstractValue group = a;
    for (size_t i = 0; i < a.parts.size(); ++i)
      group.parts[i] = join(importer, a.parts[i], b.parts[i]);
    return group;
  }
  if (importer.request().has_host && suits_host(a) && suits_host(b)) return {Kind::Host};
  refuse("one value is now {} and now {}, but its shape must not depend on data", a.to_string(),
         b.to_string());
}

Tensor conform(Importer& importer, const Tensor& tensor, const AbstractValue& abstract,
               const Dims& batch) {
  if (tensor.abstract == abstract) return tensor;
  Exprs leaves;
  if (tensor.kind() == Kind::Absent) {
    for (const Shape& shape : abstract.leaf_shapes())
      leaves.push_back(importer.builder().full(with_leading(batch, shape), 0));
  } else if (abstract.kind == Kind::Array) {
    leaves = {broadcast(importer.array(tensor), joined(batch, abstract.shape.dims()))};
  } else if (abstract.kind == Kind::Host) {
    if (!batch.empty()) refuse("the items of a list differ in shape");
    leaves = {importer.host().handle(tensor)};
  } else if (abstract.kind == Kind::List) {
    leaves = conform_list(importer, tensor, abstract, batch);
  } else if (abstract.kind == Kind::Group) {
    const Tensors parts = tensor.parts();
    for (size_t i = 0; i < parts.size(); ++i)
      leaves =
          joined(std::move(leaves), conform(importer, parts[i], abstract.parts[i], batch).leaves);
  }
  return Tensor(abstract, std::move(leaves));
}

}  // namespace tenfold::tensorflow
