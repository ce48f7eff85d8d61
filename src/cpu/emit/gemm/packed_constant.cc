#include "cpu/emit/gemm/packed_constant.h"

#include <algorithm>
#include <cstring>

#include "ir/element_type.h"
#include "support/numbers.h"

namespace tenfold::cpu {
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

/// Makes the panels one after another.
struct Packer {
  Literal weights;
  Dims terms;
  Dims columns;
  int64_t width;

  void operator()(kernel::ByteSink sink) const {
    const int64_t bytes = byte_width(weights.shape().type());
    std::string panel(terms.size() * width * bytes, '\0');
    for (int64_t first = 0; first < std::ssize(columns); first += width) {
      const int64_t count = std::min(width, std::ssize(columns) - first);
      const bool is_contiguous = columns[first + count - 1] - columns[first] == count - 1;
      const int64_t run = is_contiguous ? count : 1;
      if (count < width) std::ranges::fill(panel, '\0');
      char* row = panel.data();
      for (int64_t term : terms) {
        for (int64_t i = 0; i < count; i += run) {
          std::memcpy(row + i * bytes, weights.bytes() + (term + columns[first + i]) * bytes,
                      run * bytes);
        }
        row += width * bytes;
      }
      sink(panel);
    }
  }
};

Shape shape_of_panels(const Node& dot, int64_t width) {
  const Shape& weights = dot.operands[1].shape();
  const int64_t terms = product(pick(weights.dims(), dot.attributes.list(Attr::RhsContracting)));
  return {weights.type(), {ceil_div(weights.element_count() / terms, width), terms, width}};
}

kernel::Data pack(const Node& dot, const Literal& weights, int64_t width) {
  const Dims& dims = dot.operands[1].dims();
  const Dims& summed = dot.attributes.list(Attr::RhsContracting);
  Packer packer{weights, positions_along(dims, summed),
                positions_along(dims, other_axes(std::ssize(dims), summed)), width};
  return {.size = shape_of_panels(dot, width).byte_size(),
          .generator = std::make_shared<kernel::Data::Generator>(std::move(packer))};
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

  kernel::Data& panels = job.frame.emission.packed_weights[{&job.stage, width}];
  if (!panels.generator) panels = pack(dot, source.node->attributes.literal(Attr::Value), width);
  return Storage::at(job.builder().data(panels), shape_of_panels(dot, width))
      .address(job.builder(), {panel, 0, 0});
}

}  // namespace tenfold::cpu
