// Arrays without elements. After these rules, no other rule and no kernel has to think of them.

#include <algorithm>

#include "passes/arrays.h"
#include "passes/rules.h"
#include "support/numbers.h"

namespace tenfold::passes {
namespace {

bool is_empty(const Shape& shape) {
  return shape.is_array() && contains(shape.dims(), 0);
}

bool is_empty_value(Value value) {
  return is_empty(value.shape());
}

/// Without elements, such an op never calls its regions, whatever effects they have.
bool calls_regions_on_elements(Op op) {
  return op == Op::Map || op == Op::Reduce || op == Op::ReduceWindow || op == Op::Scan ||
         op == Op::Scatter || op == Op::SelectAndScatter || op == Op::Sort;
}

Replacement replace_empty_results(Rewriter& b, const Node& node) {
  if (node.op == Op::Constant || node.shapes.empty()) return {};
  if (!std::ranges::all_of(node.shapes, is_empty)) return {};
  if (has_effects(node) && !calls_regions_on_elements(node.op)) return {};
  Values results;
  for (const Shape& shape : node.shapes) results.push_back(b.constant(Literal(shape)));
  return results;
}

// An index vector without entries starts every window at the origin. So does the index 0 into a
// new leading axis of size 1.
Values index_origin(Rewriter& b, const Node& node, size_t array_count) {
  Attributes attributes = node.attributes;
  const auto shifted = [&](Attr key) {
    Dims axes = node.attributes.list(key);
    for (int64_t& axis : axes) ++axis;
    return axes;
  };
  attributes.set({Attr::IndexMap, Dims{0}});
  attributes.set({Attr::CollapsedDims, joined({0}, shifted(Attr::CollapsedDims))});
  attributes.set({Attr::OperandBatchDims, shifted(Attr::OperandBatchDims)});
  if (node.op == Op::Gather) {
    attributes.set({Attr::SliceSizes, joined({1}, node.attributes.list(Attr::SliceSizes))});
  }

  Values operands = node.operands;
  for (size_t i = 0; i < array_count; ++i) {
    operands[i] = b.reshape(operands[i], joined({1}, operands[i].dims()));
  }
  Dims index_dims = operands[array_count].dims();
  index_dims[node.attributes.integer(Attr::IndexVectorDim)] = 1;
  operands[array_count] = integers(b, {ElementType::S32, index_dims}, 0);

  Values results = b.add(node.op, operands, attributes, node.regions);
  for (size_t i = 0; i < results.size(); ++i) {
    results[i] = b.reshape(results[i], node.shapes[i].dims());
  }
  return results;
}

// Each result filled with one scalar, starting from operand `first`.
Values fill_results(Rewriter& b, const Node& node, size_t first) {
  Values results;
  for (const Shape& shape : node.shapes) {
    results.push_back(b.broadcast(node.operands[first++], shape.dims()));
  }
  return results;
}

// With no step to take, a factorisation's permutation and orthogonal factors are the identity.
Values identity_factors(Rewriter& b, const Node& node) {
  Values results;
  for (const Shape& shape : node.shapes) {
    const auto positions = [&](int64_t from_last) {
      return b.iota(shape.with_type(ElementType::S32), shape.rank() - 1 - from_last);
    };
    if (is_empty(shape)) {
      results.push_back(b.constant(Literal(shape)));
    } else if (node.op == Op::Lu) {
      results.push_back(positions(0));
    } else {
      const Value is_diagonal = b.compare(Comparison::Eq, positions(0), positions(1));
      results.push_back(b.convert(is_diagonal, shape.type()));
    }
  }
  return results;
}

// Some result has elements here. Composite ops that are not listed expand into ones that are.
Replacement drop_empty_operands(Rewriter& b, const Node& node) {
  if (std::ranges::none_of(node.operands, is_empty_value)) return {};
  switch (node.op) {
    case Op::Concatenate: {
      Values pieces = node.operands;
      std::erase_if(pieces, is_empty_value);
      return b.concatenate(pieces, node.attributes.integer(Attr::Axis));
    }
    case Op::DynamicUpdateSlice: return node.operands[0];
    case Op::HouseholderProduct:
    case Op::Lu:
    case Op::Svd: return identity_factors(b, node);
    case Op::Pad: return fill_results(b, node, 1);
    case Op::Reduce: return fill_results(b, node, node.shapes.size());
    case Op::SelectAndScatter: return fill_results(b, node, 2);
    case Op::Scatter:
      if (!is_empty_value(node.operands.back())) return index_origin(b, node, node.shapes.size());
      return pick(node.operands, sequence(std::ssize(node.shapes)));
    case Op::Gather:
      if (!is_empty_value(node.operands[0])) return index_origin(b, node, 1);
      [[fallthrough]];
    case Op::Convolution:
    case Op::Dot:
    case Op::Fft: return b.full(node.shape(), 0);
    default: return {};
  }
}

constexpr Rule kEmptyArrayRules[] = {
    {"replace-empty-results", {}, replace_empty_results},
    {"drop-empty-operands", {}, drop_empty_operands},
};

}  // namespace

Rules empty_array_rules() {
  return kEmptyArrayRules;
}

}  // namespace tenfold::passes
