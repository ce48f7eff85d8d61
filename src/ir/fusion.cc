#include "ir/fusion.h"

#include <algorithm>

#include "ir/axes.h"
#include "ir/element_type.h"
#include "ir/op_info.h"
#include "ir/patterns.h"
#include "support/numbers.h"

namespace tenfold {

bool is_fusible(const Node& node) {
  switch (node.op) {
    case Op::Iota:
    case Op::BitcastConvert:
    case Op::Pad:
    case Op::Concatenate:
    case Op::Gather:
    case Op::DynamicSlice: return true;
    case Op::DynamicUpdateSlice:
      return node.shape().element_count() <= kTinyElements && !is_strided_update(node);
    case Op::Reduce: return product(reduced_dims(node)) <= kInlinedTerms;
    default: return has_trait(node.op, kElementwise) || has_trait(node.op, kView);
  }
}

bool is_expression(const Function& region) {
  return std::ranges::all_of(region.nodes, [](const auto& node) {
    const bool is_leaf = node->op == Op::Parameter || node->op == Op::Constant;
    return is_leaf || (is_fusible(*node) && node->shape().element_count() <= kTinyElements);
  });
}

Chunking chunking_of(int vector_bytes, ElementType type, const Dims& dims) {
  int64_t axis = std::ssize(dims) - 1;
  while (axis > 0 && dims[axis] == 1) --axis;
  // Two elements gain less from sharing a register than they lose on the way in and out.
  if (product(dims) <= 2) return {axis, 1, 1};
  return {axis, dims[axis], std::max(1, vector_bytes / std::max(4, byte_width(real_type(type))))};
}

}  // namespace tenfold
