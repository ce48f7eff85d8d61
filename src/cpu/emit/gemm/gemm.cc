#include <optional>

#include "cpu/emit/emitters.h"
#include "cpu/emit/gemm/panels.h"
#include "cpu/tuning.h"
#include "ir/element_type.h"
#include "support/numbers.h"

// GEMM with BLIS-style packing. For each block of columns (NC) and slab of the contracted axes
// (KC), the right operand is packed into panels as wide as the register tile (NR). The left operand
// is then packed a few rows (MR) at a time, and the microkernel sweeps them across those panels.
namespace tenfold::cpu {
namespace {

/// The distance in `storage` from each point of a box to the next in row-major order, if that is
/// always the same. The box spans `axes` of the storage.
std::optional<int64_t> even_stride(const Storage& storage, const Dims& axes, const Box& box) {
  std::optional<int64_t> stride;
  int64_t inner_points = 1;
  for (int64_t i = box.rank() - 1; i >= 0; --i) {
    if (box.dims[i] == 1) continue;
    if (!stride) stride = storage.strides[axes[i]];
    if (storage.strides[axes[i]] != *stride * inner_points) return std::nullopt;
    inner_points *= box.dims[i];
  }
  return stride.value_or(1);
}

/// Gives `body` the current batch of the output as a matrix with contiguous rows, which is a
/// temporary one if the tile is not laid out so.
void with_results(const Matrices& matrices, FunctionRef<void(const Storage&)> body) {
  const Job& job = matrices.job;
  Storage& output = job.outputs[0];
  const Shape shape(output.type, {matrices.rows.size, matrices.columns.size});
  const Point corner = matrices.result_point(0, 0);
  const std::optional<int64_t> row_stride =
      even_stride(output, matrices.axes.rows, matrices.row_box);
  if (row_stride && even_stride(output, matrices.axes.columns, matrices.column_box) == 1) {
    Storage results = Storage::at(output.address(job.builder(), corner), shape);
    results.strides[0] = *row_stride;
    return body(results);
  }
  const Dims one_batch(matrices.batch.size(), 1);
  const Box box = {corner,
                   joined(joined(one_batch, matrices.row_box.dims), matrices.column_box.dims)};
  const Storage temporary = Storage::of_box(job.scratch(shape.byte_size()), output.type, box);
  body(Storage::at(temporary.pointer, shape));
  fill(job.context, job.bindings, box, output,
       [&](Evaluator&, const Point& point) { return temporary.read(job.builder(), point); });
}

void multiply(const Matrices& matrices, const Storage& results) {
  kernel::Builder& builder = matrices.job.builder();
  const RegisterTile tile =
      choose_register_tile(builder.target(), matrices.type, matrices.columns.size);
  const Dims slab_dims = contiguous_tile(matrices.terms.dims, tuning::kPanelDepth);
  const int64_t column_bytes = product(slab_dims) * byte_width(matrices.type);
  const int64_t block_width =
      even_tile(matrices.columns.size, tuning::kPackedBlockBytes / column_bytes, tile.columns);
  const LeftPanel left(matrices, tile, slab_dims);
  RightPanels right(matrices, tile, slab_dims, block_width);

  const auto multiply_slab = [&](const Box& slab, const Range& block) {
    right.pack(slab, block);
    const Index first_term = flatten(slab.start, row_major_strides(matrices.terms.dims));
    const kernel::Value is_first = first_term.emit_is_within(builder, 0, 0);
    for_each_range(builder, matrices.rows, tile.rows, [&](const Range& rows) {
      const Storage left_panel = left.pack(rows, slab);
      for_each_range(builder, block, tile.columns, [&](const Range& columns) {
        const Storage part{results.type,
                           {rows.size, columns.size},
                           results.strides,
                           0,
                           results.address(builder, {rows.start, columns.start})};
        right.prefetch(rows, columns);
        multiply_panels(builder, left_panel, right.panel(columns), part, is_first);
      });
    });
  };
  for_each_range(builder, matrices.columns, block_width, [&](const Range& block) {
    for_each_tile(builder, matrices.terms, slab_dims,
                  [&](const Box& slab) { multiply_slab(slab, block); });
  });
}

}  // namespace

void emit_gemm(const Job& job) {
  Matrices matrices(job);
  for_each_point(job.builder(), job.box.along(matrices.axes.batch), [&](const Point& batch) {
    matrices.batch = batch;
    with_results(matrices, [&](const Storage& results) { multiply(matrices, results); });
  });
}

}  // namespace tenfold::cpu
