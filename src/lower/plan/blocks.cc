#include "lower/plan/blocks.h"

#include "support/numbers.h"

namespace tenfold::lower {

int64_t blocked_axis(const Node& reshape, int64_t axis) {
  const Dims& blocked = reshape.shape().dims();
  const Dims& dims = reshape.operands[0].dims();
  const int64_t outer = product(std::span(blocked).first(axis));
  int64_t before = 1;
  for (int64_t i = 0; i < std::ssize(dims) && blocked[axis] > 1; before *= dims[i++]) {
    if (before == outer && dims[i] % blocked[axis] == 0) return i;
  }
  return -1;
}

int64_t block_length(const Stage& stage, int64_t axis) {
  return stage.kind == StageKind::Reduce ? stage.space[axis] / stage.node().shape().dim(axis) : 1;
}

Box in_blocks(kernel::Builder& builder, const Stage& stage, Box box) {
  for (int64_t axis = 0; axis < box.rank(); ++axis) {
    const int64_t length = block_length(stage, axis);
    if (length == 1) continue;
    box.start[axis] = divide(builder, box.start[axis], length).first;
    box.dims[axis] /= length;
  }
  return box;
}

}  // namespace tenfold::lower
