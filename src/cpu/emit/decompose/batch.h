#pragma once

#include "cpu/emit/decompose/arithmetic.h"
#include "cpu/emit/flat_array.h"
#include "cpu/emit/lines.h"
#include "cpu/emit/triangular/panels.h"

// LU, QR, eigenvalues and singular values are vectorised across the batch, one matrix per SIMD
// lane. An algorithm reads like scalar code, with selects for its choices, and the code does not
// grow with the size of the matrix.
namespace tenfold::cpu {

/// A column-major matrix in scratch memory for each lane. A list is a matrix of one row.
class LaneMatrix {
 public:
  /// Uninitialised.
  LaneMatrix(const Job& job, ElementType type, int64_t rows, int64_t columns, int lanes);

  kernel::Builder& builder() const { return builder_; }
  ElementType type() const { return type_; }
  int64_t rows() const { return rows_; }
  int64_t columns() const { return columns_; }
  /// A real number as an element, in every lane.
  Element number(double value) const { return element_of(builder_, type_, value, lanes_); }

  Element read(const Index& row, const Index& column) const;
  void write(const Index& row, const Index& column, const Element& element) const;
  Element read_lane(const Index& lane, const Index& row, const Index& column) const;
  void write_lane(const Index& lane, const Index& row, const Index& column,
                  const Element& element) const;

  void for_each_entry(FunctionRef<void(const Index& row, const Index& column)> body) const;
  void fill(MatrixReader source) const;
  void fill_identity() const;

  /// These change only the lanes where `condition` holds.
  void swap_rows_if(kernel::Value condition, const Index& a, const Index& b) const;
  void swap_columns_if(kernel::Value condition, const Index& a, const Index& b) const;

 private:
  Index place(const Index& row, const Index& column) const;
  void swap_if(kernel::Value condition, const Index& a, const Index& b) const;

  kernel::Builder& builder_;
  ElementType type_;
  int64_t rows_;
  int64_t columns_;
  int lanes_;
  /// Odd, so that a row's elements do not compete for the same sets of the cache.
  int64_t column_stride_;
  FlatArray elements_;
};

/// As many of a job's matrices as a vector has lanes. Spare lanes repeat the last matrix.
class LaneBatch {
 public:
  /// Visits all the matrices of the job's box.
  static void for_each(const Job& job, FunctionRef<void(const LaneBatch&)> body);

  const Node& node() const { return job_.node(); }
  LaneMatrix matrix(ElementType type, int64_t rows, int64_t columns) const {
    return {job_, type, rows, columns, lanes_};
  }

  /// A copy of an operand, or of its conjugate transpose.
  LaneMatrix load(int operand, bool is_adjoint = false) const;
  /// Whether anything reads the result.
  bool is_wanted(int result) const { return output_of(result) != nullptr; }
  /// Writes a result, if it is wanted, from a matrix or its conjugate transpose.
  void store(int result, const LaneMatrix& source, bool is_adjoint = false) const;

 private:
  using ElementVisitor =
      FunctionRef<void(const Point&, const Index& lane, const Index& row, const Index& column)>;

  explicit LaneBatch(const Job& job);
  Storage* output_of(int result) const;
  /// The rows and columns that an operand or result has for each matrix.
  Dims matrix_dims(const Shape& shape) const;
  void for_each_element(const Shape& shape, const Index& lanes, ElementVisitor body) const;

  const Job& job_;
  /// The job's box, along the batch axes.
  Box box_;
  int64_t count_;
  int lanes_;
  /// The position in the box of the first lane's matrix.
  Index first_;
};

/// For each lane, the first position in [begin, end) with the largest key, as an s32.
kernel::Value position_of_largest(kernel::Builder& builder, const Index& begin, const Index& end,
                                  FunctionRef<kernel::Value(const Index&)> key);

/// Visits the positions in [begin, end) that some lane has chosen, and says which lanes have.
void for_each_choice(kernel::Value choices, const Index& begin, const Index& end,
                     FunctionRef<void(const Index&, kernel::Value is_chosen)> body);

}  // namespace tenfold::cpu
