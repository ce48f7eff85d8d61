#include "lower/plan/axis_map.h"

#include "ir/axes.h"
#include "ir/element_type.h"
#include "ir/op_info.h"
#include "lower/tuning.h"
#include "lower/views.h"
#include "support/numbers.h"

namespace tenfold::lower {

bool gives_matrices_lanes(Op op) {
  return op == Op::Lu || op == Op::Qr || op == Op::HouseholderProduct || op == Op::Eigh ||
         op == Op::Svd;
}

int64_t operand_axis(const Node& node, size_t operand, int64_t axis) {
  return operand_axes(node)[operand][axis];
}

bool streams_matrix(const Node& node) {
  if (node.op != Op::Dot || node.shape().rank() == 0) return false;
  const Shape& matrix = node.operands[1].shape();
  return matrix.byte_size() >= tuning::kStreamedBytes &&
         operand_axis(node, 1, node.shape().rank() - 1) == matrix.rank() - 1 &&
         matrix.dims().back() * byte_width(matrix.type()) >= tuning::kStreamedRowBytes / 2;
}

}  // namespace tenfold::lower
