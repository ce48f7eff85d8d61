#pragma once

#include "cpu/emit/emitters.h"
#include "elements/views.h"

namespace tenfold::cpu {

/// A range of flattened rows or columns.
struct Range {
  Index start;
  int64_t size;
};

void for_each_range(kernel::Builder& builder, const Range& range, int64_t step,
                    FunctionRef<void(const Range&)> body);

/// One batch of a job's dot as a GEMM, with the free axes of its operands flattened into rows (M)
/// and columns (N). A term is a point of the contracted axes (K), and a slab is a box of terms.
struct Matrices {
  explicit Matrices(const Job& tile);

  const Job& job;
  DotAxes axes;
  Box row_box;
  Box column_box;
  Box terms;
  Range rows;
  Range columns;
  Point batch;
  /// The type that panels hold and are multiplied in. It need not be the dot's.
  ElementType type;
  int lanes;

  Point result_point(const Index& row, const Index& column) const;
  Element left(Evaluator& evaluate, const Index& row, const Point& term) const;
  Element right(Evaluator& evaluate, const Point& term, const Index& column) const;
};

}  // namespace tenfold::cpu
