#include "formats/tensorflow/import/optionals.h"

#include "formats/tensorflow/errors.h"
#include "formats/tensorflow/import/importer.h"

namespace tenfold::tensorflow {

using Kind = AbstractValue::Kind;

bool is_choice(const Tensor& tensor) {
  return tensor.kind() == Kind::Group && tensor.abstract.parts[0].kind != Kind::Array;
}

Tensor make_optional(Importer& importer, const Tensors& values) {
  Tensors parts = {importer.builder().constant(true)};
  for (const Tensor& value : values) parts.push_back(importer.pinned(value));
  return Tensor::group(parts);
}

Expr has_value(Importer& importer, const Tensor& optional) {
  Expr has_any = importer.builder().constant(false);
  if (optional.kind() == Kind::Absent) return has_any;
  if (optional.kind() != Kind::Group) refuse("works on {}", optional.abstract.to_string());
  if (!is_choice(optional)) return optional.leaves[0];
  for (const Tensor& part : optional.parts()) has_any = has_any | has_value(importer, part);
  return has_any;
}

Tensor as_choice(const Tensor& optional, size_t branch, size_t count) {
  Tensors parts(count);
  parts[branch] = optional;
  return Tensor::group(parts);
}

Tensor within_branch(Importer& importer, const Tensor& tensor, size_t branch, size_t count) {
  if (!is_choice(tensor) || tensor.abstract.parts.size() != count) return tensor;
  Tensor own = tensor.parts()[branch];
  importer.check(has_value(importer, own) == has_value(importer, tensor),
                 "an optional whose shape depends on a branch is used in another branch");
  return own;
}

}  // namespace tenfold::tensorflow
