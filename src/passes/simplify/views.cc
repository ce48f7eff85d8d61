// Canonicalises chains of views to the order slice, reverse, transpose, broadcast. Axes of size 1
// come only from a last reshape or broadcast.

#include <algorithm>

#include "passes/arrays.h"
#include "passes/rules.h"
#include "support/numbers.h"

namespace tenfold::passes {
namespace {

const Dims& axes_of(const Node& node) {
  return node.attributes.list(Attr::Dimensions);
}

// The order in which to take the entries so that they ascend.
Dims sorting_order(const Dims& values) {
  Dims order = sequence(std::ssize(values));
  std::ranges::sort(order, {}, [&](int64_t i) { return values[i]; });
  return order;
}

// An iota is a broadcast vector, so the rules for broadcasts serve it too.
Replacement iota_to_vector(Rewriter& b, const Node& iota) {
  const Shape& shape = iota.shape();
  const int64_t axis = iota.attributes.integer(Attr::Axis);
  if (shape.dim(axis) == 1) return b.full(shape, 0);
  if (shape.rank() == 1) return {};
  return b.broadcast(b.iota(shape.with_dims({shape.dim(axis)}), 0), shape.dims(), {axis});
}

Replacement drop_idle_reshape(Rewriter& /*b*/, const Node& reshape) {
  return reshape.operands[0].shape() == reshape.shape() ? reshape.operands[0] : Value{};
}

Replacement merge_reshapes(Rewriter& b, const Node& outer) {
  const Node& inner = *outer.operands[0].node;
  if (inner.op != Op::Reshape) return {};
  return b.reshape(inner.operands[0], outer.shape().dims());
}

Replacement reshape_of_scalar(Rewriter& b, const Node& reshape) {
  if (reshape.operands[0].rank() != 0) return {};
  return b.broadcast(reshape.operands[0], reshape.shape().dims());
}

// Applies when the reshape leaves whole each axis along which the elements differ.
Replacement reshape_of_broadcast(Rewriter& b, const Node& reshape) {
  const Node& broadcast = *reshape.operands[0].node;
  if (broadcast.op != Op::Broadcast) return {};
  Dims axes = axes_of(broadcast);
  for (int64_t& axis : axes)
    axis = reshaped_axis(broadcast.shape().dims(), axis, reshape.shape().dims());
  if (contains(axes, -1)) return {};
  return b.broadcast(broadcast.operands[0], reshape.shape().dims(), axes);
}

Replacement merge_broadcasts(Rewriter& b, const Node& outer) {
  const Node& inner = *outer.operands[0].node;
  if (inner.op != Op::Broadcast) return {};
  return b.broadcast(inner.operands[0], outer.shape().dims(), pick(axes_of(outer), axes_of(inner)));
}

Replacement squeeze_broadcast(Rewriter& b, const Node& broadcast) {
  const Value x = broadcast.operands[0];
  if (!contains(x.dims(), 1)) return {};
  return b.broadcast(squeeze(b, x), broadcast.shape().dims(),
                     pick(axes_of(broadcast), long_axes(x.dims())));
}

Replacement sort_broadcast_axes(Rewriter& b, const Node& broadcast) {
  const Dims& axes = axes_of(broadcast);
  if (std::ranges::is_sorted(axes)) return {};
  const Dims order = sorting_order(axes);
  return b.broadcast(b.transpose(broadcast.operands[0], order), broadcast.shape().dims(),
                     pick(axes, order));
}

// A scalar keeps its broadcast, which is the one form of a splat.
Replacement broadcast_to_reshape(Rewriter& b, const Node& broadcast) {
  const Value x = broadcast.operands[0];
  if (x.shape().element_count() != broadcast.shape().element_count()) return {};
  if (x.rank() == 0 && broadcast.shape().rank() != 0) return {};
  return b.reshape(x, broadcast.shape().dims());
}

Replacement drop_idle_transpose(Rewriter& /*b*/, const Node& transpose) {
  return std::ranges::is_sorted(axes_of(transpose)) ? transpose.operands[0] : Value{};
}

// Result axis i comes from source axis inner[outer[i]].
Replacement merge_transposes(Rewriter& b, const Node& outer) {
  const Node& inner = *outer.operands[0].node;
  if (inner.op != Op::Transpose) return {};
  return b.transpose(inner.operands[0], pick(axes_of(inner), axes_of(outer)));
}

Replacement transpose_of_broadcast(Rewriter& b, const Node& transpose) {
  const Node& broadcast = *transpose.operands[0].node;
  if (broadcast.op != Op::Broadcast) return {};
  return b.broadcast(broadcast.operands[0], transpose.shape().dims(),
                     pick(inverse_permutation(axes_of(transpose)), axes_of(broadcast)));
}

Replacement squeeze_transpose(Rewriter& b, const Node& transpose) {
  const Dims& dims = transpose.shape().dims();
  if (!contains(dims, 1)) return {};
  const Dims sources = pick(axes_of(transpose), long_axes(dims));
  const Dims permutation = inverse_permutation(sorting_order(sources));
  return b.reshape(b.transpose(squeeze(b, transpose.operands[0]), permutation), dims);
}

Replacement drop_idle_reverse(Rewriter& b, const Node& reverse) {
  Dims axes = axes_of(reverse);
  const size_t idle =
      std::erase_if(axes, [&](int64_t axis) { return reverse.shape().dim(axis) == 1; });
  if (idle == 0 && !axes.empty()) return {};
  return b.reverse(reverse.operands[0], axes);
}

Replacement merge_reverses(Rewriter& b, const Node& outer) {
  const Node& inner = *outer.operands[0].node;
  if (inner.op != Op::Reverse) return {};
  Dims axes;
  for (int64_t axis = 0; axis < outer.shape().rank(); ++axis) {
    if (contains(axes_of(outer), axis) != contains(axes_of(inner), axis)) axes.push_back(axis);
  }
  return b.reverse(inner.operands[0], axes);
}

Replacement reverse_of_transpose(Rewriter& b, const Node& reverse) {
  const Node& transpose = *reverse.operands[0].node;
  if (transpose.op != Op::Transpose) return {};
  const Value reversed =
      b.reverse(transpose.operands[0], pick(axes_of(transpose), axes_of(reverse)));
  return b.copy(transpose, {reversed});
}

Replacement reverse_of_broadcast(Rewriter& b, const Node& reverse) {
  const Node& broadcast = *reverse.operands[0].node;
  if (broadcast.op != Op::Broadcast) return {};
  Dims axes;
  for (int64_t axis : axes_of(reverse)) axes.push_back(position_of(axes_of(broadcast), axis));
  std::erase(axes, -1);
  return b.copy(broadcast, {b.reverse(broadcast.operands[0], axes)});
}

constexpr Rule kViewRules[] = {
    {"iota-to-vector", Op::Iota, iota_to_vector},
    {"drop-idle-reshape", Op::Reshape, drop_idle_reshape},
    {"merge-reshapes", Op::Reshape, merge_reshapes},
    {"reshape-of-scalar", Op::Reshape, reshape_of_scalar},
    {"reshape-of-broadcast", Op::Reshape, reshape_of_broadcast},
    {"merge-broadcasts", Op::Broadcast, merge_broadcasts},
    {"squeeze-broadcast", Op::Broadcast, squeeze_broadcast},
    {"sort-broadcast-axes", Op::Broadcast, sort_broadcast_axes},
    {"broadcast-to-reshape", Op::Broadcast, broadcast_to_reshape},
    {"drop-idle-transpose", Op::Transpose, drop_idle_transpose},
    {"merge-transposes", Op::Transpose, merge_transposes},
    {"transpose-of-broadcast", Op::Transpose, transpose_of_broadcast},
    {"squeeze-transpose", Op::Transpose, squeeze_transpose},
    {"drop-idle-reverse", Op::Reverse, drop_idle_reverse},
    {"merge-reverses", Op::Reverse, merge_reverses},
    {"reverse-of-transpose", Op::Reverse, reverse_of_transpose},
    {"reverse-of-broadcast", Op::Reverse, reverse_of_broadcast},
};

}  // namespace

Rules view_rules() {
  return kViewRules;
}

}  // namespace tenfold::passes
