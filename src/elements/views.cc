#include "elements/views.h"

#include "ir/axes.h"
#include "support/fail.h"
#include "support/numbers.h"

namespace tenfold::elements {
namespace {

/// Maps each run of axes with equal products on both sides by itself, so that axes which the
/// reshape leaves alone need no division.
Point reshaped_point(kernel::Builder& builder, const Dims& from, const Dims& to,
                     const Point& point) {
  Point result;
  size_t in = 0;
  while (result.size() < to.size()) {
    const size_t first_in = in;
    size_t out = result.size();
    int64_t size_in = 1;
    int64_t size_out = to[out++];
    while (size_in != size_out) {
      if (size_in < size_out) {
        size_in *= from[in++];
      } else {
        size_out *= to[out++];
      }
    }
    const auto run_in = std::span(from).subspan(first_in, in - first_in);
    const auto run_out = std::span(to).subspan(result.size(), out - result.size());
    const Index position =
        flatten(std::span(point).subspan(first_in, run_in.size()), row_major_strides(run_in));
    result = joined(std::move(result), unflatten(builder, position, run_out));
  }
  return result;
}

void place(Point& target, std::span<const int64_t> axes, std::span<const Index> indices) {
  for (size_t i = 0; i < axes.size(); ++i) target[axes[i]] = indices[i];
}

/// The point in the indices array, without the axis of the start vectors.
Point batch_point(const Node& node, const Point& point) {
  return pick(point, other_axes(std::ssize(point), node.attributes.list(Attr::WindowDims)));
}

}  // namespace

Point viewed_point(kernel::Builder& builder, const Node& view, const Point& point) {
  const Attributes& attributes = view.attributes;
  const Dims& dims = view.operands[0].dims();
  if (view.op == Op::Reshape) return reshaped_point(builder, view.shape().dims(), dims, point);

  const Dims& axes = attributes.list(Attr::Dimensions);
  const Dims& strides = attributes.list(Attr::Strides);
  const int64_t rank = std::ssize(dims);
  Point result(rank);
  for (int64_t axis = 0; axis < rank; ++axis) {
    if (dims[axis] == 1) continue;
    switch (view.op) {
      case Op::Broadcast: result[axis] = point[axes[axis]]; break;
      case Op::Transpose: result[axis] = point[position_of(axes, axis)]; break;
      case Op::Reverse:
        result[axis] = contains(axes, axis) ? Index(dims[axis] - 1) - point[axis] : point[axis];
        break;
      case Op::Slice:
        result[axis] = point[axis] * strides[axis] + attributes.list(Attr::Starts)[axis];
        break;
      case Op::Windows:
        result[axis] = point[axis] * strides[axis] +
                       point[rank + axis] * attributes.list(Attr::WindowDilation)[axis];
        break;
      default: TENFOLD_UNREACHABLE();
    }
  }
  return result;
}

Point reduced_point(const Node& reduce, const Point& kept, const Point& reduced) {
  Dims axes = reduce.attributes.list(Attr::Dimensions);
  std::ranges::sort(axes);
  Point point(reduce.operands[0].rank());
  place(point, axes, reduced);
  place(point, other_axes(std::ssize(point), axes), kept);
  return point;
}

Point dot_operand_point(const Node& dot, int operand, const Point& result,
                        const Point& contracted) {
  const bool is_lhs = operand == 0;
  const Dims& batch = dot.attributes.list(is_lhs ? Attr::LhsBatch : Attr::RhsBatch);
  const Dims& summed = dot.attributes.list(is_lhs ? Attr::LhsContracting : Attr::RhsContracting);
  Point point(dot.operands[operand].rank());
  const Dims free = other_axes(std::ssize(point), batch, summed);
  place(point, batch, result);
  place(point, summed, contracted);
  place(point, free,
        std::span(result).subspan(is_lhs ? batch.size() : result.size() - free.size()));
  return point;
}

Point start_index_point(const Node& node, Value indices, const Point& point, int64_t component) {
  Point result = batch_point(node, point);
  const int64_t vector_axis = node.attributes.integer(Attr::IndexVectorDim);
  if (vector_axis < indices.rank()) result.insert(result.begin() + vector_axis, component);
  return result;
}

Point window_point(const Node& node, Value indices, const Point& point) {
  const Attributes& attributes = node.attributes;
  const Dims& batch_axes = attributes.list(Attr::OperandBatchDims);
  Point result(node.operands[0].rank());
  place(result, other_axes(std::ssize(result), attributes.list(Attr::CollapsedDims), batch_axes),
        pick(point, attributes.list(Attr::WindowDims)));
  place(result, batch_axes,
        pick(start_index_point(node, indices, point, 0), attributes.list(Attr::IndexBatchDims)));
  return result;
}

}  // namespace tenfold::elements
