#include "formats/tensorflow/ops/list_gradients.h"

#include "formats/tensorflow/import/importer.h"

namespace tenfold::tensorflow {
namespace {

using Kind = AbstractValue::Kind;

/// Whether each leaf holds values, and not a list's length or an optional's flag.
void mark_values(const AbstractValue& abstract, std::vector<bool>& is_value) {
  if (abstract.kind == Kind::Host) refuse("works on {}", abstract.to_string());
  if (abstract.kind == Kind::Array) is_value.push_back(abstract.shape.type() != ElementType::Pred);
  if (abstract.kind == Kind::List && !abstract.length) is_value.push_back(false);
  for (const AbstractValue& part : abstract.parts) mark_values(part, is_value);
}

/// With arrays in place of constants, which could not change.
AbstractValue unpinned(AbstractValue abstract) {
  if (abstract.kind == Kind::Constant) return {Kind::Array, abstract.shape};
  for (AbstractValue& part : abstract.parts) part = unpinned(std::move(part));
  return abstract;
}

}  // namespace

Tensor add_lists(const Operation& op, const Tensor& a, const Tensor& b) {
  const AbstractValue abstract = unpinned(join(op.importer(), a.abstract, b.abstract));
  Tensor total = conform(op.importer(), a, abstract);
  const Tensor other = conform(op.importer(), b, abstract);
  std::vector<bool> is_value;
  mark_values(abstract, is_value);
  for (size_t i = 0; i < is_value.size(); ++i) {
    Expr& leaf = total.leaves[i];
    leaf = is_value[i] ? leaf + other.leaves[i] : maximum(leaf, other.leaves[i]);
  }
  return total;
}

Tensor zeros_like_variant(const Operation& op, const Tensor& like) {
  Tensor zeros = conform(op.importer(), like, unpinned(like.abstract));
  std::vector<bool> is_value;
  mark_values(zeros.abstract, is_value);
  for (size_t i = 0; i < is_value.size(); ++i) {
    if (is_value[i]) zeros.leaves[i] = full_like(zeros.leaves[i], 0);
  }
  return zeros;
}

}  // namespace tenfold::tensorflow
