#include "cpu/emit/triangular/panels.h"

#include <algorithm>
#include <array>

#include "cpu/emit/lines.h"
#include "ir/element_type.h"
#include "support/numbers.h"

namespace tenfold::cpu {
namespace {

/// A panel's row takes two registers, and the sums of a block of rows take half of them all.
constexpr int kRowRegisters = 2;

}  // namespace

PanelMatrix::PanelMatrix(const Job& job, ElementType type, int64_t rows, int64_t columns)
    : builder_(job.builder()),
      type_(type),
      rows_(rows),
      width_(kRowRegisters * lanes_for(builder_, byte_width(type))),
      block_rows_(std::min(width_, builder_.target().vector_registers / 2 / kRowRegisters)),
      padded_rows_(round_up(rows, block_rows_)),
      elements_(job, type, padded_rows_ * round_up(columns, width_)) {}

Index PanelMatrix::place(const Index& row, const Index& column) const {
  const auto [panel, column_in_panel] = divide(builder_, column, width_);
  return (panel * padded_rows_ + row) * width_ + column_in_panel;
}

Element PanelMatrix::read(const Index& row, const Index& column) const {
  return elements_.read(place(row, column));
}

void PanelMatrix::write(const Index& row, const Index& column, const Element& element) const {
  elements_.write(place(row, column), element);
}

void PanelMatrix::load_panel(const Index& first, int count, const Index& rows,
                             MatrixReader source) const {
  for_each_index(builder_, 0, rows, [&](const Index& row) {
    if (count < width_) {
      write(row, first + Index::lane_numbers(width_), element_of(builder_, type_, 0));
    }
    const Index columns = first + Index::lane_numbers(count);
    write(row, columns, source(row, columns));
  });
}

void PanelMatrix::load_upper_triangle(MatrixReader source) const {
  for_each_piece(builder_, rows_, width_, [&](const Index& first, int count) {
    load_panel(first, count, first + count, source);
  });
}

// The GEMM update of blocked substitution, which is nearly all of the work.
void PanelMatrix::subtract_earlier_blocks(const Index& first_row, const Index& columns,
                                          MatrixReader coefficient) const {
  std::vector<ElementVariable> sums;
  sums.reserve(block_rows_);
  for (int i = 0; i < block_rows_; ++i) sums.emplace_back(element_of(builder_, type_, 0, width_));
  for_each_index(builder_, 0, first_row, [&](const Index& k) {
    const Element known = read(k, columns);
    for (int i = 0; i < block_rows_; ++i) {
      sums[i].set(multiply_accumulate(type_, coefficient(k, first_row + i), known, sums[i].get()));
    }
  });
  for (int i = 0; i < block_rows_; ++i) {
    const std::array operands{read(first_row + i, columns), sums[i].get()};
    write(first_row + i, columns, emit_elementwise(Op::Subtract, type_, operands));
  }
}

void PanelMatrix::substitute(const Index& first, const Index& rows, MatrixReader coefficient,
                             FunctionRef<Element(const Index&, const Element&)> finish) const {
  const Index columns = first + Index::lane_numbers(width_);
  const Index blocks = divide(builder_, rows + (block_rows_ - 1), block_rows_).first;
  for_each_index(builder_, 0, blocks, [&](const Index& block) {
    const Index first_row = block * block_rows_;
    subtract_earlier_blocks(first_row, columns, coefficient);
    const Index end_row = smaller_of(builder_, first_row + block_rows_, rows);
    for_each_index(builder_, first_row, end_row, [&](const Index& row) {
      const ElementVariable rest(read(row, columns));
      for_each_index(builder_, first_row, row, [&](const Index& k) {
        const Element factor = negated(coefficient(k, row));
        rest.set(multiply_accumulate(type_, factor, read(k, columns), rest.get()));
      });
      write(row, columns, finish(row, rest.get()));
    });
  });
}

Element negated(const Element& x) {
  return x.map([](kernel::Value part) { return -part; });
}

Element conjugated(const Element& x) {
  return x.is_complex() ? Element{x.re, -x.im} : x;
}

void for_each_matrix(const Job& job, FunctionRef<void(const Point&)> body) {
  Box corners = job.box;
  std::fill(corners.dims.end() - 2, corners.dims.end(), 1);
  for_each_point(job.builder(), corners, body);
}

Point matrix_point(Point corner, const Index& row, const Index& column, bool is_transposed) {
  corner[corner.size() - 2] = is_transposed ? column : row;
  corner.back() = is_transposed ? row : column;
  return corner;
}

}  // namespace tenfold::cpu
