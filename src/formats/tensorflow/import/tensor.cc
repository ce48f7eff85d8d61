#include "formats/tensorflow/import/tensor.h"

#include <algorithm>

#include "formats/tensorflow/errors.h"
#include "formats/tensorflow/import/importer.h"
#include "support/numbers.h"

namespace tenfold::tensorflow {
namespace {

using Kind = Layout::Kind;

bool is_array(const Layout& layout) {
  return layout.kind == Kind::Array || layout.kind == Kind::Constant;
}

bool suits_host(const Layout& layout) {
  return is_array(layout) || layout.kind == Kind::Strings || layout.kind == Kind::Host;
}

Shape with_leading(const Dims& axes, const Shape& shape) {
  return shape.with_dims(joined(axes, shape.dims()));
}

Layout join_lists(const Importer& importer, Layout a, const Layout& b) {
  a.parts[0] = join(importer, a.parts[0], b.parts[0]);
  if (a.length != b.length) a.length.reset();
  a.capacity = std::max(a.capacity, b.capacity);
  a.has_grown = a.has_grown || b.has_grown;
  return a;
}

Exprs conform_list(Importer& importer, const Tensor& list, const Layout& to, const Dims& batch) {
  const Layout& from = list.layout;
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

std::vector<Shape> Layout::leaf_shapes() const {
  if (kind == Kind::Array) return {shape};
  if (kind == Kind::Host) return {handle_shape()};
  std::vector<Shape> shapes;
  if (kind == Kind::List && !length) shapes.push_back(Shape::scalar(ElementType::S32));
  for (const Layout& part : parts) {
    for (const Shape& leaf : part.leaf_shapes())
      shapes.push_back(kind == Kind::List ? with_leading({capacity}, leaf) : leaf);
  }
  return shapes;
}

std::string Layout::to_string() const {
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
    whole.layout.parts.push_back(part.layout);
    whole.leaves.insert(whole.leaves.end(), part.leaves.begin(), part.leaves.end());
  }
  return whole;
}

Tensors Tensor::parts() const {
  Tensors tensors;
  auto next = leaves.begin();
  for (const Layout& part : layout.parts) {
    const auto count = std::ssize(part.leaf_shapes());
    tensors.emplace_back(part, Exprs(next, next + count));
    next += count;
  }
  return tensors;
}

Layout join(const Importer& importer, const Layout& a, const Layout& b) {
  if (a == b || b.kind == Kind::Absent || a.kind == Kind::Refused) return a;
  if (a.kind == Kind::Absent || b.kind == Kind::Refused) return b;
  if (is_array(a) && is_array(b) && a.shape == b.shape) return {Kind::Array, a.shape};
  if (a.kind == Kind::List && b.kind == Kind::List) return join_lists(importer, a, b);
  if (a.kind == Kind::Group && b.kind == Kind::Group && a.parts.size() == b.parts.size()) {
    Layout group = a;
    for (size_t i = 0; i < a.parts.size(); ++i)
      group.parts[i] = join(importer, a.parts[i], b.parts[i]);
    return group;
  }
  if (importer.request().has_host && suits_host(a) && suits_host(b)) return {Kind::Host};
  refuse("one value is now {} and now {}, but its shape must not depend on data", a.to_string(),
         b.to_string());
}

Tensor conform(Importer& importer, const Tensor& tensor, const Layout& layout, const Dims& batch) {
  if (tensor.layout == layout) return tensor;
  Exprs leaves;
  if (tensor.kind() == Kind::Absent) {
    for (const Shape& shape : layout.leaf_shapes())
      leaves.push_back(importer.builder().full(with_leading(batch, shape), 0));
  } else if (layout.kind == Kind::Array) {
    leaves = {broadcast(importer.array(tensor), joined(batch, layout.shape.dims()))};
  } else if (layout.kind == Kind::Host) {
    if (!batch.empty()) refuse("the items of a list differ in shape");
    leaves = {importer.host().handle(tensor)};
  } else if (layout.kind == Kind::List) {
    leaves = conform_list(importer, tensor, layout, batch);
  } else if (layout.kind == Kind::Group) {
    const Tensors parts = tensor.parts();
    for (size_t i = 0; i < parts.size(); ++i)
      leaves =
          joined(std::move(leaves), conform(importer, parts[i], layout.parts[i], batch).leaves);
  }
  return Tensor(layout, std::move(leaves));
}

}  // namespace tenfold::tensorflow
