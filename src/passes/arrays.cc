#include "passes/arrays.h"

#include <algorithm>

#include "ir/element_type.h"
#include "ir/elements.h"
#include "support/numbers.h"

namespace tenfold::passes {

Value integers(GraphBuilder& b, const Shape& shape, int64_t value) {
  return b.broadcast(b.constant(full_integer(Shape::scalar(shape.type()), value)), shape.dims());
}

Value with_integer(GraphBuilder& b, Op op, Value x, int64_t value) {
  return b.op(op, {x, integers(b, x.shape(), value)});
}

Value take(GraphBuilder& b, Value x, int64_t axis, int64_t position) {
  Dims dims = x.dims();
  dims.erase(dims.begin() + axis);
  return b.reshape(b.slice_axis(x, axis, position, position + 1), dims);
}

Value stack(GraphBuilder& b, Values pieces, int64_t axis) {
  Dims dims = pieces.front().dims();
  dims.insert(dims.begin() + axis, 1);
  for (Value& piece : pieces) piece = b.reshape(piece, dims);
  return b.concatenate(std::move(pieces), axis);
}

Value interleave(GraphBuilder& b, const Values& lanes, int64_t axis, int64_t size) {
  Dims dims = lanes[0].dims();
  dims[axis] *= std::ssize(lanes);
  return b.slice_axis(b.reshape(stack(b, lanes, axis + 1), dims), axis, 0, size);
}

Value squeeze(GraphBuilder& b, Value x) {
  return b.reshape(x, pick(x.dims(), long_axes(x.dims())));
}

Value any_true(GraphBuilder& b, Value flags) {
  return b.reduce(Op::Or, flags, b.full(Shape::scalar(ElementType::Pred), 0),
                  sequence(flags.rank()));
}

Values spread(const Values& values, const Dims& positions, size_t size) {
  Values all(size);
  for (size_t i = 0; i < positions.size(); ++i) all[positions[i]] = values[i];
  return all;
}

std::optional<double> splat_number(Value x) {
  // Folding leaves every splat in this form, so no longer chain of views is followed.
  if (x.op() == Op::Broadcast) x = x.node->operands[0];
  if (x.op() != Op::Constant || x.rank() != 0 || is_complex(x.type())) return std::nullopt;
  return element_as_double(x.node->attributes.literal(Attr::Value), 0);
}

bool is_elementwise_region(const Function& region) {
  return std::all_of(region.nodes.begin(), region.nodes.end(), [](const auto& node) {
    const bool known = has_trait(node->op, kElementwise) || node->op == Op::BitcastConvert ||
                       node->op == Op::Parameter || node->op == Op::Constant;
    return known && node->shape().is_array() && node->shape().rank() == 0;
  });
}

bool is_plain_computation(const Node& node) {
  if (has_trait(node.op, kDevice)) return false;
  switch (node.op) {
    case Op::AfterAll:
    case Op::Check:
    case Op::Conditional:
    case Op::CustomCall:
    case Op::OptimizationBarrier:
    case Op::Tiles:
    case Op::While: return false;
    default: break;
  }
  return std::ranges::all_of(
      node.regions, [](const FunctionPtr& region) { return is_elementwise_region(*region); });
}

Values apply_elementwise(GraphBuilder& b, const Function& region, const Values& arrays,
                         const Dims& dims) {
  Values wide(region.nodes.size());
  for (size_t i = 0; i < arrays.size(); ++i) wide[region.parameters[i].node->id] = arrays[i];
  const auto widened = [&](Values values) {
    for (Value& value : values) value = wide[value.node->id];
    return values;
  };
  for (const auto& node : region.nodes) {
    if (node->op == Op::Constant) {
      wide[node->id] = b.broadcast(b.constant(node->attributes.literal(Attr::Value)), dims);
    } else if (node->op != Op::Parameter) {
      wide[node->id] = b.add(node->op, widened(node->operands), node->attributes, {},
                             {node->shape().with_dims(dims)})[0];
    }
  }
  return widened(region.results);
}

}  // namespace tenfold::passes
