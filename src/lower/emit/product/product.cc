#include <algorithm>
#include <optional>

#include "ir/element_type.h"
#include "lower/emit/emitters.h"
#include "lower/emit/product/register_tile.h"
#include "lower/tuning.h"
#include "lower/views.h"
#include "support/numbers.h"

// Packed matrix products. The free axes of the two operands are flattened into rows and columns.
// For each slab of the contracted axes, a block of the right operand is copied into panels as wide
// as the register tile. Then each few rows of the left operand are copied, and swept across those
// panels. The copies read through any view, so a convolution is the same code.
namespace tenfold::lower {
namespace {

using kernel::Builder;

/// A range of flattened rows or columns.
struct Range {
  Index start;
  int64_t size;
};

void for_each_range(Builder& builder, const Range& range, int64_t step,
                    FunctionRef<void(const Range&)> body) {
  for_each_tile(builder, {{range.start}, {range.size}}, {step},
                [&](const Box& piece) { body({piece.start[0], piece.dims[0]}); });
}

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

class ProductEmitter {
 public:
  explicit ProductEmitter(const Job& job)
      : job_(job),
        builder_(job.builder()),
        dot_(job.node()),
        type_(dot_.shape().type()),
        bytes_(byte_width(type_)),
        lanes_(lanes_for(builder_, byte_width(real_type(type_)))),
        axes_(result_axes(dot_)),
        row_box_(job.box.along(axes_.rows)),
        column_box_(job.box.along(axes_.columns)),
        rows_{0, product(row_box_.dims)},
        columns_{0, product(column_box_.dims)},
        tile_(choose_register_tile(builder_.target(), type_, columns_.size)) {}

  void emit() {
    const Box contracted = Box::whole(reduced_dims(dot_));
    const Dims slab = contiguous_tile(contracted.dims, tuning::kPanelDepth);
    const int64_t depth = product(slab);
    const int64_t block_width =
        even_tile(columns_.size, tuning::kPackedBlockBytes / (depth * bytes_), tile_.columns);
    right_ = job_.scratch(round_up(block_width, tile_.columns) * depth * bytes_);
    left_ = job_.scratch(tile_.rows * tuning::kPanelDepth * bytes_);
    batch_ = job_.box.along(axes_.batch).start;
    packs_by_term_ = has_contiguous_rows(slab);

    for_each_point(builder_, job_.box.along(axes_.batch), [&](const Point& batch) {
      batch_ = batch;
      with_matrix_of_results([&](const Storage& results) {
        for_each_range(builder_, columns_, block_width, [&](const Range& block) {
          for_each_tile(builder_, contracted, slab,
                        [&](const Box& piece) { multiply_slab(piece, block, results); });
        });
      });
    });
  }

 private:
  /// Gives `body` the current batch of the output as a matrix with contiguous rows, which is a
  /// temporary one if the tile is not laid out so.
  void with_matrix_of_results(FunctionRef<void(const Storage&)> body) const {
    Storage& output = job_.outputs[0];
    const Shape shape(type_, {rows_.size, columns_.size});
    const std::optional<int64_t> row_stride = even_stride(output, axes_.rows, row_box_);
    if (row_stride && even_stride(output, axes_.columns, column_box_) == 1) {
      Storage matrix = Storage::at(output.address(builder_, result_point(0, 0)), shape);
      matrix.strides[0] = *row_stride;
      return body(matrix);
    }
    const Box box = {result_point(0, 0),
                     joined(joined(Dims(batch_.size(), 1), row_box_.dims), column_box_.dims)};
    const Storage temporary = Storage::of_box(job_.scratch(shape.byte_size()), type_, box);
    body(Storage::at(temporary.pointer, shape));
    fill(job_.context, job_.bindings, box, output,
         [&](Evaluator&, const Point& point) { return temporary.read(builder_, point); });
  }

  /// Whether the left operand is cheaper to read across its rows than along them.
  bool has_contiguous_rows(const Dims& slab) const {
    const auto cost_per_element = [&](const Index& row, const Point& term) {
      const int lanes = std::max(row.lanes(), lanes_of(term));
      const double cost = builder_.cost_of([&] {
        Evaluator evaluate = job_.evaluator();
        store_elements(left_->pointer, read_operand(evaluate, 0, row, 0, term));
      });
      return cost / lanes;
    };
    const auto lanes_up_to = [&](int64_t count) {
      return Index::lane_numbers(static_cast<int>(std::min<int64_t>(lanes_, count)));
    };
    const Point along = unflatten(builder_, lanes_up_to(slab.back()), slab);
    return cost_per_element(lanes_up_to(std::min(tile_.rows, rows_.size)), Point(slab.size())) <
           cost_per_element(0, along);
  }

  Point place_in(const Box& box, const Index& position) const {
    Point point = unflatten(builder_, position, box.dims);
    for (size_t axis = 0; axis < point.size(); ++axis) point[axis] = point[axis] + box.start[axis];
    return point;
  }

  Point result_point(const Index& row, const Index& column) const {
    return joined(joined(batch_, place_in(row_box_, row)), place_in(column_box_, column));
  }

  Element read_operand(Evaluator& evaluate, int operand, const Index& row, const Index& column,
                       const Point& term) const {
    return evaluate(dot_.operands[operand],
                    dot_operand_point(dot_, operand, result_point(row, column), term));
  }

  /// Lays out panel after panel, each with one row of columns for each term.
  void pack_right(const Box& slab, const Range& block) const {
    const int64_t depth = product(slab.dims);
    Dims strides = row_major_strides(joined(slab.dims, {tile_.columns}));
    strides.insert(strides.end() - 1, depth * tile_.columns);
    const auto pack_panels = [&](int64_t first, int64_t count, int64_t width) {
      if (count == 0 || width == 0) return;
      const Box box{joined(slab.start, {first, 0}), joined(slab.dims, {count, width})};
      Storage panels{type_, box.dims, strides, flatten(slab.start, strides), right_->pointer};
      fill(job_.context, job_.bindings, box, panels, [&](Evaluator& evaluate, const Point& point) {
        const Index column = block.start + point[slab.rank()] * tile_.columns + point.back();
        return read_operand(evaluate, 1, 0, column, {point.begin(), point.end() - 2});
      });
    };
    const int64_t whole_panels = block.size / tile_.columns;
    pack_panels(0, whole_panels, tile_.columns);
    pack_panels(whole_panels, 1, block.size % tile_.columns);
  }

  /// Lays out row after row, or term after term if the rows are what is contiguous in the operand.
  Storage pack_left(const Box& slab, const Range& rows) const {
    Storage panel = Storage::at(left_->pointer, Shape(type_, {rows.size, product(slab.dims)}));
    panel.strides = packs_by_term_ ? Dims{1, tile_.rows} : Dims{tuning::kPanelDepth, 1};

    const int64_t row_axis = packs_by_term_ ? slab.rank() : 0;
    Box box = slab;
    Dims strides = row_major_strides(slab.dims);
    for (int64_t& stride : strides) stride *= panel.strides[1];
    box.start.insert(box.start.begin() + row_axis, rows.start);
    box.dims.insert(box.dims.begin() + row_axis, rows.size);
    strides.insert(strides.begin() + row_axis, panel.strides[0]);
    Storage target{type_, box.dims, strides, flatten(box.start, strides), left_->pointer};
    fill(job_.context, job_.bindings, box, target, [&](Evaluator& evaluate, const Point& point) {
      Point term = point;
      term.erase(term.begin() + row_axis);
      return read_operand(evaluate, 0, point[row_axis], 0, term);
    });
    return panel.sealed();
  }

  void multiply_slab(const Box& slab, const Range& block, const Storage& results) const {
    pack_right(slab, block);
    const int64_t depth = product(slab.dims);
    const Storage packed = Storage::at(right_->pointer, Shape(type_, {block.size, depth})).sealed();
    const kernel::Value is_first =
        flatten(slab.start, row_major_strides(reduced_dims(dot_))).emit_is_within(builder_, 0, 0);
    for_each_range(builder_, rows_, tile_.rows, [&](const Range& rows) {
      const Storage left = pack_left(slab, rows);
      for_each_range(builder_, block, tile_.columns, [&](const Range& columns) {
        const Storage right =
            Storage::at(packed.address(builder_, {columns.start - block.start, 0}),
                        Shape(type_, {depth, tile_.columns}));
        const Storage part{type_,
                           {rows.size, columns.size},
                           results.strides,
                           0,
                           results.address(builder_, {rows.start, columns.start})};
        multiply_panels(builder_, left, right, part, is_first);
      });
    });
  }

  const Job& job_;
  Builder& builder_;
  const Node& dot_;
  ElementType type_;
  int64_t bytes_;
  int lanes_;
  DotAxes axes_;
  Box row_box_;
  Box column_box_;
  Range rows_;
  Range columns_;
  RegisterTile tile_;
  bool packs_by_term_ = false;
  Point batch_;
  BufferPtr left_;
  BufferPtr right_;
};

}  // namespace

void emit_product(const Job& job) {
  ProductEmitter(job).emit();
}

}  // namespace tenfold::lower
