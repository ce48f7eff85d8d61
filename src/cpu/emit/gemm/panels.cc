#include "cpu/emit/gemm/panels.h"

#include <algorithm>
#include <array>

#include "cpu/emit/gemm/packed_constant.h"
#include "cpu/tuning.h"
#include "ir/element_type.h"
#include "support/numbers.h"

namespace tenfold::cpu {
namespace {

using kernel::Builder;

Index lanes_up_to(const Matrices& matrices, int64_t count) {
  return Index::lane_numbers(static_cast<int>(std::min<int64_t>(matrices.lanes, count)));
}

/// Whether an operand is cheaper to read along its terms than along `count` rows or columns.
bool has_contiguous_terms(const Matrices& matrices, const Dims& slab, int64_t count,
                          const ScratchPtr& memory,
                          FunctionRef<Element(Evaluator&, const Index&, const Point&)> read) {
  Builder& builder = matrices.job.builder();
  const auto cost_per_element = [&](const Index& across, const Point& term) {
    const double cost = builder.cost_of([&] {
      Evaluator evaluate = matrices.job.evaluator();
      store_elements(memory->pointer, read(evaluate, across, term));
    });
    return cost / std::max(across.lanes(), lanes_of(term));
  };
  return cost_per_element(0, unflatten(builder, lanes_up_to(matrices, slab.back()), slab)) <=
         cost_per_element(lanes_up_to(matrices, count), Point(slab.size()));
}

/// Lane j of vector i becomes lane i of vector j. Their number is a power of two.
void transpose(Elements& vectors) {
  const int count = static_cast<int>(vectors.size());
  for (int half = count / 2; half > 0; half /= 2) {
    std::vector<int> lower;
    std::vector<int> upper;
    for (int lane = 0; lane < count; ++lane) {
      lower.push_back((lane & half) != 0 ? count + lane - half : lane);
      upper.push_back(lower.back() + half);
    }
    for (int i = 0; i < count; ++i) {
      if ((i & half) != 0) continue;
      const kernel::Value a = splat(vectors[i].re, count);
      const kernel::Value b = splat(vectors[i + half].re, count);
      vectors[i].re = shuffle(a, b, lower);
      vectors[i + half].re = shuffle(a, b, upper);
    }
  }
}

/// Prefetches the memory that an element comes from, if the element is little more than a load.
void prefetch_source(const Element& element) {
  const kernel::Instruction* step = element.re.instruction();
  for (int i = 0; i <= tuning::kPrefetchedOps && !step->operands.empty();
       ++i, step = step->operands[0]) {
    if (step->opcode == kernel::Opcode::Load)
      return kernel::prefetch({&element.re.builder(), step->operands[0]});
  }
}

}  // namespace

LeftPanel::LeftPanel(const Matrices& matrices, RegisterTile tile, const Dims& slab)
    : matrices_(matrices),
      tile_(tile),
      memory_(matrices.job.scratch(tile.rows * tuning::kPanelDepth * byte_width(matrices.type))),
      is_by_term_(
          !has_contiguous_terms(matrices, slab, std::min(tile.rows, matrices.rows.size), memory_,
                                [&](Evaluator& evaluate, const Index& row, const Point& term) {
                                  return matrices.left(evaluate, row, term);
                                })) {}

Storage LeftPanel::pack(const Range& rows, const Box& slab) const {
  Storage panel =
      Storage::at(memory_->pointer, Shape(matrices_.type, {rows.size, product(slab.dims)}));
  panel.strides = is_by_term_ ? Dims{1, tile_.rows} : Dims{tuning::kPanelDepth, 1};

  const int64_t row_axis = is_by_term_ ? slab.rank() : 0;
  Box box = slab;
  Dims strides = row_major_strides(slab.dims);
  for (int64_t& stride : strides) stride *= panel.strides[1];
  box.start.insert(box.start.begin() + row_axis, rows.start);
  box.dims.insert(box.dims.begin() + row_axis, rows.size);
  strides.insert(strides.begin() + row_axis, panel.strides[0]);
  Storage target{matrices_.type, box.dims, strides, flatten(box.start, strides), memory_->pointer};
  const Job& job = matrices_.job;
  fill(job.context, job.bindings, box, target, [&](Evaluator& evaluate, const Point& point) {
    Point term = point;
    term.erase(term.begin() + row_axis);
    return matrices_.left(evaluate, point[row_axis], term);
  });
  return panel.sealed();
}

RightPanels::RightPanels(const Matrices& matrices, RegisterTile tile, const Dims& slab,
                         int64_t block_width)
    // One extra row staggers the panels, so that they do not map to the same cache sets.
    : matrices_(matrices), tile_(tile), panel_stride_((product(slab) + 1) * tile.columns) {
  constant_ = packed_constant(matrices, tile.columns);
  if (constant_.is_set()) {
    panel_stride_ = product(matrices.terms.dims) * tile.columns;
    return;
  }
  memory_ = matrices.job.scratch(ceil_div(block_width, tile.columns) * panel_stride_ *
                                 byte_width(matrices.type));
  const auto read = [&](Evaluator& evaluate, const Index& column, const Point& term) {
    return matrices.right(evaluate, term, column);
  };
  is_transposed_ = !is_complex(matrices.type) && slab.back() >= matrices.lanes &&
                   has_contiguous_terms(matrices, slab, matrices.columns.size, memory_, read);
}

void RightPanels::pack(const Box& slab, const Range& block) {
  slab_ = slab;
  block_ = block;
  Builder& builder = matrices_.job.builder();
  if (constant_.is_set()) {
    const Index first =
        divide(builder, block.start, tile_.columns).first * panel_stride_ +
        flatten(slab.start, row_major_strides(matrices_.terms.dims)) * tile_.columns;
    packed_ = offset(constant_, first.emit(builder) * byte_width(matrices_.type));
    return;
  }
  const int64_t whole_panels = block.size / tile_.columns;
  if (is_transposed_) {
    transpose_panels(whole_panels);
  } else {
    copy_panels(0, whole_panels, tile_.columns);
  }
  copy_panels(whole_panels, 1, block.size % tile_.columns);
  packed_ = builder.seal(memory_->pointer);
}

void RightPanels::copy_panels(int64_t first, int64_t count, int64_t width) const {
  if (count == 0 || width == 0) return;
  Dims strides = row_major_strides(joined(slab_.dims, {tile_.columns}));
  strides.insert(strides.end() - 1, panel_stride_);
  const Box box{joined(slab_.start, {first, 0}), joined(slab_.dims, {count, width})};
  Storage panels{matrices_.type, box.dims, strides, flatten(slab_.start, strides),
                 memory_->pointer};
  const Job& job = matrices_.job;
  fill(job.context, job.bindings, box, panels, [&](Evaluator& evaluate, const Point& point) {
    const Index column = block_.start + point[slab_.rank()] * tile_.columns + point.back();
    return matrices_.right(evaluate, {point.begin(), point.end() - 2}, column);
  });
}

// Square pieces are loaded along the contracted axis, and transposed in registers.
void RightPanels::transpose_panels(int64_t count) const {
  if (count == 0) return;
  Builder& builder = matrices_.job.builder();
  const int lanes = matrices_.lanes;
  const Dims strides =
      joined({panel_stride_, lanes}, row_major_strides(joined(slab_.dims, {tile_.columns})));
  const Box box{joined({0, 0}, slab_.start), joined({count, tile_.columns / lanes}, slab_.dims)};
  Storage panels{matrices_.type, joined(box.dims, {lanes}), strides, flatten(box.start, strides),
                 memory_->pointer};
  for_each_tile(builder, box, joined(Dims(box.rank() - 1, 1), {lanes}), [&](const Box& piece) {
    const Index column = block_.start + piece.start[0] * tile_.columns + piece.start[1] * lanes;
    const auto depth = static_cast<int>(piece.dims.back());
    Point term(piece.start.begin() + 2, piece.start.end());
    term.back() = term.back() + Index::lane_numbers(depth);
    Evaluator evaluate = matrices_.job.evaluator();
    Elements vectors;
    for (int lane = 0; lane < lanes; ++lane) {
      const kernel::Value terms = splat(matrices_.right(evaluate, term, column + lane).re, depth);
      vectors.push_back({depth == lanes ? terms
                                        : concat_lanes(std::array{
                                              terms, splat(extract(terms, 0), lanes - depth)})});
    }
    transpose(vectors);
    Point point = joined(piece.start, {Index::lane_numbers(lanes)});
    for (int step = 0; step < depth; ++step) {
      point[box.rank() - 1] = piece.start.back() + step;
      panels.write(builder, point, vectors[step]);
    }
  });
}

Storage RightPanels::panel(const Range& columns) const {
  Builder& builder = matrices_.job.builder();
  const Index distance = (columns.start - block_.start) * (panel_stride_ / tile_.columns);
  return Storage::at(offset(packed_, distance.emit(builder) * byte_width(matrices_.type)),
                     Shape(matrices_.type, {product(slab_.dims), tile_.columns}));
}

void RightPanels::prefetch(const Range& rows, const Range& columns) const {
  const Job& job = matrices_.job;
  Builder& builder = job.builder();
  const Value operand = job.node().operands[1];
  const int64_t depth = product(slab_.dims);
  const int64_t all_terms = product(matrices_.terms.dims);
  if (is_transposed_ || rows.size < tile_.rows || columns.size < tile_.columns ||
      operand.shape().byte_size() < tuning::kPrefetchedBytes) {
    return;
  }
  const int64_t share = ceil_div(depth, matrices_.rows.size / tile_.rows);
  const Index first = flatten(slab_.start, row_major_strides(matrices_.terms.dims)) + depth +
                      divide(builder, rows.start, tile_.rows).first * share;
  // After the last slab comes the first one of the next block.
  const Index wraps = divide(builder, clamp(builder, first, 0, 2 * all_terms - 1), all_terms).first;
  const Index start = clamp(builder, first - wraps * all_terms, 0, all_terms - share);
  const Index column = clamp(builder, columns.start + wraps * block_.size, 0,
                             matrices_.columns.size - tile_.columns);
  builder.for_range(share, [&](kernel::Value step) {
    const Index term = start + Index::of(step, 0, share - 1);
    if (constant_.is_set()) {
      const Index position =
          divide(builder, column, tile_.columns).first * panel_stride_ + term * tile_.columns;
      return kernel::prefetch(
          offset(constant_, position.emit(builder) * byte_width(matrices_.type)));
    }
    Evaluator evaluate = job.evaluator();
    prefetch_source(
        matrices_.right(evaluate, unflatten(builder, term, matrices_.terms.dims), column));
  });
}

}  // namespace tenfold::cpu
