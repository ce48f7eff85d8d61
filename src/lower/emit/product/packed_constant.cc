#include "lower/emit/product/packed_constant.h"

#include <cstring>

#include "ir/element_type.h"
#include "support/numbers.h"

namespace tenfold::lower {
namespace {

/// The positions in `array` of all points along `axes`, in row-major order.
Dims positions_along(const Dims& array, const Dims& axes) {
  const Dims strides = row_major_strides(array);
  Dims positions = {0};
  for (int64_t axis : axes) {
    Dims longer;
    for (int64_t position : positions) {
      for (int64_t i = 0; i < array[axis]; ++i) longer.push_back(position + i * strides[axis]);
    }
    positions = std::move(longer);
  }
  return positions;
}

Literal pack(const Node& dot, const Literal& weights, int64_t width) {
  const Dims& dims = dot.operands[1].dims();
  const Dims& summed = dot.attributes.list(Attr::RhsContracting);
  const Dims terms = positions_along(dims, summed);
  const Dims columns = positions_along(dims, other_axes(std::ssize(dims), summed));
  const ElementType type = weights.shape().type();
  const int64_t bytes = byte_width(type);

  Literal panels(Shape(type, {ceil_div(std::ssize(columns), width), std::ssize(terms), width}));
  std::byte* row = panels.mutable_bytes();
  for (int64_t first = 0; first < std::ssize(columns); first += width) {
    const int64_t count = std::min(width, std::ssize(columns) - first);
    const bool is_contiguous = columns[first + count - 1] - columns[first] == count - 1;
    const int64_t run = is_contiguous ? count : 1;
    for (int64_t term : terms) {
      for (int64_t i = 0; i < count; i += run) {
        std::memcpy(row + i * bytes, weights.bytes() + (term + columns[first + i]) * bytes,
                    run * bytes);
      }
      row += width * bytes;
    }
  }
  return panels;
}

}  // namespace

kernel::Value packed_constant(const Matrices& matrices, int64_t width) {
  const Job& job = matrices.job;
  const Node& dot = job.node();
  Value source = dot.operands[1];
  while (source.op() == Op::Reshape) source = source.node->operands[0];
  if (source.op() != Op::Constant || source.type() != matrices.type || !matrices.axes.batch.empty())
    return {};

  const Dims strides = row_major_strides(pick(dot.shape().dims(), matrices.axes.columns));
  const Box& box = matrices.column_box;
  const auto [panel, rest] = divide(job.builder(), flatten(box.start, strides), width);
  const Index last =
      flatten(unflatten(job.builder(), matrices.columns.size - 1, box.dims), strides);
  if (rest != Index(0) || last != Index(matrices.columns.size - 1)) return {};

  Literal& panels = job.stage.packed_weights[width];
  if (panels.shape().rank() == 0)
    panels = pack(dot, source.node->attributes.literal(Attr::Value), width);
  return Storage::of_constant(job.builder(), panels).address(job.builder(), {panel, 0, 0});
}

}  // namespace tenfold::lower
