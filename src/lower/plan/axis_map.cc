#include "lower/plan/axis_map.h"

#include "ir/element_type.h"
#include "ir/op_info.h"
#include "ir/reshape.h"
#include "lower/tuning.h"
#include "lower/views.h"
#include "support/numbers.h"

namespace tenfold::lower {
namespace {

constexpr int64_t kNone = -1;

/// Finds where an axis goes by sending a marked point through one of the maps in views.h.
template <typename Map>
int64_t follow_mark(int64_t rank, int64_t axis, const Map& map) {
  Point point(rank);
  point[axis] = 1;
  const Point mapped = map(point);
  const auto marked = std::ranges::find(mapped, Index(1));
  return marked == mapped.end() ? kNone : marked - mapped.begin();
}

int64_t matching_axis(const Node& node, size_t operand, int64_t axis) {
  const Attributes& attributes = node.attributes;
  const Dims& dimensions = attributes.list(Attr::Dimensions);
  const int64_t rank = node.shape().rank();
  const auto same_if = [&](bool condition) { return condition ? axis : kNone; };
  if (is_matrix_algorithm(node.op)) return same_if(axis < node.operands[0].rank() - 2);
  switch (node.op) {
    case Op::Broadcast: return position_of(dimensions, axis);
    case Op::Transpose: return dimensions[axis];
    case Op::Reverse: return same_if(!contains(dimensions, axis));
    case Op::Reshape: return reshaped_axis(node.shape().dims(), axis, node.operands[0].dims());
    // These leave an axis alone if they keep its size.
    case Op::Slice:
    case Op::DynamicSlice:
    case Op::BitcastConvert: return axis;
    case Op::Windows: return same_if(axis < rank / 2);
    case Op::Pad:
      return same_if(attributes.list(Attr::PadLow)[axis] == 0 &&
                     attributes.list(Attr::PadInterior)[axis] == 0);
    case Op::Concatenate:
    case Op::Scan:
    case Op::Sort: return same_if(axis != attributes.integer(Attr::Axis));
    case Op::TopK: return same_if(axis < rank - 1);
    case Op::Fft: return same_if(axis < rank - std::ssize(attributes.list(Attr::FftLength)));
    case Op::Reduce: return other_axes(node.operands[0].rank(), dimensions)[axis];
    case Op::Dot:
      return follow_mark(rank, axis, [&](const Point& point) {
        const Point contracted(attributes.list(Attr::LhsContracting).size());
        return dot_operand_point(node, static_cast<int>(operand), point, contracted);
      });
    case Op::Gather:
      return follow_mark(rank, axis, [&](const Point& point) {
        return operand == 0 ? window_point(node, node.operands[1], point)
                            : start_index_point(node, node.operands[1], point, 0);
      });
    default: return same_if(has_trait(node.op, kElementwise));
  }
}

}  // namespace

bool gives_matrices_lanes(Op op) {
  return op == Op::Lu || op == Op::Qr || op == Op::HouseholderProduct || op == Op::Eigh ||
         op == Op::Svd;
}

bool is_matrix_algorithm(Op op) {
  return op == Op::Cholesky || op == Op::TriangularSolve || gives_matrices_lanes(op);
}

int64_t operand_axis(const Node& node, size_t operand, int64_t axis) {
  const Shape& shape = node.operands[operand].shape();
  if (shape.rank() == 0) return kNone;
  const int64_t match = matching_axis(node, operand, axis);
  return match != kNone && shape.dim(match) == node.shape().dim(axis) ? match : kNone;
}

bool streams_matrix(const Node& node) {
  if (node.op != Op::Dot || node.shape().rank() == 0) return false;
  const Shape& matrix = node.operands[1].shape();
  return matrix.byte_size() >= tuning::kStreamedBytes &&
         operand_axis(node, 1, node.shape().rank() - 1) == matrix.rank() - 1 &&
         matrix.dims().back() * byte_width(matrix.type()) >= tuning::kStreamedRowBytes / 2;
}

bool reuses_operand(const Node& node, size_t operand) {
  const int64_t count = node.operands[operand].shape().element_count();
  switch (node.op) {
    case Op::Broadcast:
    case Op::Windows: return node.shape().element_count() > count;
    case Op::Gather: return operand == 0 || product(node.attributes.list(Attr::SliceSizes)) > 1;
    case Op::Dot: return term_count(node) > static_cast<double>(count);
    case Op::Scatter: return operand == node.shapes.size();
    default: return is_matrix_algorithm(node.op);
  }
}

}  // namespace tenfold::lower
