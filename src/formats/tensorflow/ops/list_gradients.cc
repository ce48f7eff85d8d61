#include "formats/tensorflow/ops/list_gradients.h"

#include "formats/tensorflow/import/importer.h"

namespace tenfold::tensorflow {
namespace {

using Kind = Layout::Kind;

/// Whether each leaf holds values, and not a list's length or an optional's flag.
void mark_values(const Layout& layout, std::vector<bool>& is_value) {
  if (layout.kind == Kind::Host) refuse("works on {}", layout.to_string());
  if (layout.kind == Kind::Array) is_value.push_back(layout.shape.type() != ElementType::Pred);
  if (layout.kind == Kind::List && !layout.length) is_value.push_back(false);
  for (const Layout& part : layout.parts) mark_values(part, is_value);
}

/// With arrays in place of constants, which could not change.
Layout unpinned(Layout layout) {
  if (layout.kind == Kind::Constant) return {Kind::Array, layout.shape};
  for (Layout& part : layout.parts) part = unpinned(std::move(part));
  return layout;
}

}  // namespace

Tensor add_lists(const Operation& op, const Tensor& a, const Tensor& b) {
  const Layout layout = unpinned(join(op.importer(), a.layout, b.layout));
  Tensor total = conform(op.importer(), a, layout);
  const Tensor other = conform(op.importer(), b, layout);
  std::vector<bool> is_value;
  mark_values(layout, is_value);
  for (size_t i = 0; i < is_value.size(); ++i) {
    Expr& leaf = total.leaves[i];
    leaf = is_value[i] ? leaf + other.leaves[i] : maximum(leaf, other.leaves[i]);
  }
  return total;
}

Tensor zeros_like_variant(const Operation& op, const Tensor& like) {
  Tensor zeros = conform(op.importer(), like, unpinned(like.layout));
  std::vector<bool> is_value;
  mark_values(zeros.layout, is_value);
  for (size_t i = 0; i < is_value.size(); ++i) {
    if (is_value[i]) zeros.leaves[i] = full_like(zeros.leaves[i], 0);
  }
  return zeros;
}

}  // namespace tenfold::tensorflow
