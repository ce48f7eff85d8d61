#include "cpu/emit/gemm/matrices.h"

#include <algorithm>

#include "cpu/tuning.h"
#include "ir/element_type.h"
#include "ir/op_info.h"
#include "support/numbers.h"

namespace tenfold::cpu {
namespace {

// 8-bit GEMMs run in f32. A slab's sum is at most 256 * 255 * 255 < 2^24, so it is exact.
static_assert(tuning::kPanelDepth <= 256);

bool is_widened_byte(Value x) {
  while (has_trait(x.op(), kView)) x = x.node->operands[0];
  if (x.op() != Op::Convert) return false;
  const ElementType source = x.node->operands[0].type();
  return is_integer(source) && byte_width(source) == 1;
}

/// Vector units multiply floats several times as fast as 32-bit integers.
bool sums_bytes_as_floats(const Node& dot) {
  return dot.shape().type() == ElementType::S32 &&
         std::ranges::all_of(dot.operands, is_widened_byte);
}

Point place_in(kernel::Builder& builder, const Box& box, const Index& position) {
  Point point = unflatten(builder, position, box.dims);
  for (size_t axis = 0; axis < point.size(); ++axis) point[axis] = point[axis] + box.start[axis];
  return point;
}

Element read_operand(const Matrices& matrices, Evaluator& evaluate, int operand,
                     const Point& result, const Point& term) {
  const Node& dot = matrices.job.node();
  const Element element =
      evaluate(dot.operands[operand], dot_operand_point(dot, operand, result, term));
  return convert(element, dot.shape().type(), matrices.type);
}

}  // namespace

void for_each_range(kernel::Builder& builder, const Range& range, int64_t step,
                    FunctionRef<void(const Range&)> body) {
  for_each_tile(builder, {{range.start}, {range.size}}, {step},
                [&](const Box& piece) { body({piece.start[0], piece.dims[0]}); });
}

Matrices::Matrices(const Job& tile)
    : job(tile),
      axes(result_axes(job.node())),
      row_box(job.box.along(axes.rows)),
      column_box(job.box.along(axes.columns)),
      terms(Box::whole(reduced_dims(job.node()))),
      rows{0, product(row_box.dims)},
      columns{0, product(column_box.dims)},
      batch(job.box.along(axes.batch).start),
      type(sums_bytes_as_floats(job.node()) ? ElementType::F32 : job.node().shape().type()),
      lanes(lanes_for(job.builder(), byte_width(real_type(type)))) {}

Point Matrices::result_point(const Index& row, const Index& column) const {
  return joined(joined(batch, place_in(job.builder(), row_box, row)),
                place_in(job.builder(), column_box, column));
}

Element Matrices::left(Evaluator& evaluate, const Index& row, const Point& term) const {
  return read_operand(*this, evaluate, 0, result_point(row, 0), term);
}

Element Matrices::right(Evaluator& evaluate, const Point& term, const Index& column) const {
  return read_operand(*this, evaluate, 1, result_point(0, column), term);
}

}  // namespace tenfold::cpu
