// Ops that move elements without looking at them.

#include "interpreter/array_ops.h"
#include "interpreter/element.h"
#include "interpreter/indexing.h"
#include "ir/elements.h"
#include "ir/patterns.h"
#include "support/numbers.h"

namespace tenfold::interpreter {
namespace {

/// The block of `sizes` at the scalars `starts`, moved to lie within `dims`.
Placement dynamic_block(const Dims& dims, Operands starts, const Dims& sizes) {
  Dims corner;
  for (const Literal& start : starts) corner.push_back(element_as_integer(start, 0));
  return Placement::in(dims, clamp_corner(corner, sizes, dims));
}

/// Makes a block of `dims` take every `steps[axis]`-th element.
Placement stepped(Placement block, const Dims& dims, const Dims& steps) {
  for (size_t axis = 0; axis < dims.size(); ++axis) {
    // A step that is never taken may be large enough to overflow.
    if (dims[axis] > 1) block.strides[axis] *= steps[axis];
  }
  return block;
}

}  // namespace

Literal bitcast_convert(const Node& node, const Literal& operand) {
  const int from = bit_width(operand.shape().type());
  const int to = bit_width(node.shape().type());
  if (from >= 8 && to >= 8) return operand.reinterpreted(node.shape());
  // Elements of less than a byte are packed from the lowest bit up.
  Literal result(node.shape());
  for (int64_t i = 0, count = node.shape().element_count() * to; i < count; ++i) {
    const uint64_t bit = (element_bits(operand, i / from) >> (i % from)) & 1;
    set_element_bits(result, i / to, element_bits(result, i / to) | (bit << (i % to)));
  }
  return result;
}

Literal broadcast(const Node& node, const Literal& operand) {
  const Dims& axes = node.attributes.list(Attr::Dimensions);
  const Dims strides = row_major_strides(operand.shape().dims());
  Placement from{Dims(node.shape().rank())};
  for (size_t axis = 0; axis < axes.size(); ++axis) {
    if (operand.shape().dims()[axis] != 1) from.strides[axes[axis]] = strides[axis];
  }
  return extract_block(node.shape().dims(), operand, from);
}

Literal concatenate(const Node& node, Operands pieces) {
  const int64_t axis = node.attributes.integer(Attr::Axis);
  Literal result(node.shape());
  Placement to = Placement::in(node.shape().dims());
  for (const Literal& piece : pieces) {
    const Dims& dims = piece.shape().dims();
    copy_block(dims, piece, Placement::in(dims), result, to);
    to.offset += dims[axis] * to.strides[axis];
  }
  return result;
}

Literal dynamic_slice(const Node& node, const Literal& operand, Operands starts) {
  const Dims& sizes = node.shape().dims();
  return extract_block(sizes, operand, dynamic_block(operand.shape().dims(), starts, sizes));
}

Literal dynamic_update_slice(const Node& node, Literal operand, const Literal& update,
                             Operands starts) {
  const Dims& sizes = update.shape().dims();
  const Dims strides = update_strides(node);
  Dims spans = sizes;
  for (size_t axis = 0; axis < spans.size(); ++axis)
    spans[axis] = (sizes[axis] - 1) * strides[axis] + 1;
  const Placement to =
      stepped(dynamic_block(operand.shape().dims(), starts, spans), sizes, strides);
  copy_block(sizes, update, Placement::in(sizes), operand, to);
  return operand;
}

Literal pad(const Node& node, const Literal& operand, const Literal& fill) {
  const Dims& low = node.attributes.list(Attr::PadLow);
  const Dims& interior = node.attributes.list(Attr::PadInterior);
  const Dims& dims = node.shape().dims();
  Literal result = filled(dims, fill);
  for_each_index(operand.shape().dims(), [&](const Dims& index, int64_t position) {
    int64_t target = 0;
    for (size_t axis = 0; axis < dims.size(); ++axis) {
      const int64_t coordinate = low[axis] + index[axis] + index[axis] * interior[axis];
      if (coordinate < 0 || coordinate >= dims[axis]) return;  // Cut off by negative padding.
      target = target * dims[axis] + coordinate;
    }
    store(result, target, load(operand, position));
  });
  return result;
}

Literal slice(const Node& node, const Literal& operand) {
  const Dims& dims = node.shape().dims();
  const Placement from = Placement::in(operand.shape().dims(), node.attributes.list(Attr::Starts));
  return extract_block(dims, operand, stepped(from, dims, node.attributes.list(Attr::Strides)));
}

Literal windows(const Node& node, const Literal& operand) {
  const Dims& dims = node.shape().dims();
  const Dims strides = row_major_strides(operand.shape().dims());
  const Dims steps =
      joined(node.attributes.list(Attr::Strides), node.attributes.list(Attr::WindowDilation));
  return extract_block(dims, operand, stepped({joined(strides, strides)}, dims, steps));
}

}  // namespace tenfold::interpreter
