#pragma once

#include "cpu/emit/flat_array.h"

// What Cholesky factorisation and triangular solves share: forward substitution on a panel of
// columns, whose rows are vectors.
namespace tenfold::cpu {

/// Gives the element at a row and a column, either of which may have lanes.
using MatrixReader = FunctionRef<Element(const Index& row, const Index& column)>;

/// A matrix in scratch memory, cut into panels of columns that are each row-major.
class PanelMatrix {
 public:
  /// The type is f32, f64 or complex.
  PanelMatrix(const Job& job, ElementType type, int64_t rows, int64_t columns);

  /// The columns in a panel.
  int width() const { return width_; }

  Element read(const Index& row, const Index& column) const;
  void write(const Index& row, const Index& column, const Element& element) const;

  /// Copies in the first `rows` rows of the panel that starts at column `first`. Only `count` of
  /// its columns are read, and the rest become zero.
  void load_panel(const Index& first, int count, const Index& rows, MatrixReader source) const;
  /// Copies in a square matrix's upper triangle, and whatever else shares a panel's row with it.
  void load_upper_triangle(MatrixReader source) const;

  /// Goes down the first `rows` rows of the panel that starts at column `first`. From row i it
  /// takes away `coefficient(k, i)` times row k for all k < i, and then passes it through `finish`.
  /// Coefficients are also read for rows that only pad the last panel of a square matrix.
  void substitute(const Index& first, const Index& rows, MatrixReader coefficient,
                  FunctionRef<Element(const Index& row, const Element& rest)> finish) const;

 private:
  Index place(const Index& row, const Index& column) const;
  void subtract_earlier_blocks(const Index& first_row, const Index& columns,
                               MatrixReader coefficient) const;

  kernel::Builder& builder_;
  ElementType type_;
  int64_t rows_;
  int width_;
  /// The rows whose sums stay in registers together. It divides the width.
  int block_rows_;
  int64_t padded_rows_;
  FlatArray elements_;
};

Element negated(const Element& x);
Element conjugated(const Element& x);

/// Visits the first point of each matrix in the job's box.
void for_each_matrix(const Job& job, FunctionRef<void(const Point&)> body);

/// The point at a row and a column of the matrix that `corner` is in, or of its transpose.
Point matrix_point(Point corner, const Index& row, const Index& column, bool is_transposed);

}  // namespace tenfold::cpu
