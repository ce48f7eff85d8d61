#pragma once

#include "cpu/emit/gemm/matrices.h"
#include "cpu/emit/gemm/microkernel.h"

// Copies of a product's operands, laid out in the order in which the innermost loop reads them.
// The copying reads through any view, so a convolution is the same code.
namespace tenfold::cpu {

/// A few rows of the left operand.
class LeftPanel {
 public:
  LeftPanel(const Matrices& matrices, RegisterTile tile, const Dims& slab);

  /// Returns them as a matrix of rows by terms.
  Storage pack(const Range& rows, const Box& slab) const;

 private:
  const Matrices& matrices_;
  RegisterTile tile_;
  ScratchPtr memory_;
  /// Term after term rather than row after row, as the rows are what is contiguous in the operand.
  bool is_by_term_;
};

/// A block of the right operand, cut into panels as wide as the register tile.
class RightPanels {
 public:
  RightPanels(const Matrices& matrices, RegisterTile tile, const Dims& slab, int64_t block_width);

  void pack(const Box& slab, const Range& block);
  /// The panel at `columns` of the block that was packed last, as a matrix of terms by columns.
  Storage panel(const Range& columns) const;
  /// Starts to fetch a part of the slab that follows the packed one, at these columns. The parts of
  /// all `rows` make up the whole, which then arrives while the arithmetic runs.
  void prefetch(const Range& rows, const Range& columns) const;

 private:
  void copy_panels(int64_t first, int64_t count, int64_t width) const;
  void transpose_panels(int64_t count) const;

  const Matrices& matrices_;
  RegisterTile tile_;
  /// In elements.
  int64_t panel_stride_;
  ScratchPtr memory_;
  /// All panels of the job's columns, if they could be packed at compile time.
  kernel::Value constant_;
  bool is_transposed_ = false;

  Box slab_;
  Range block_;
  kernel::Value packed_;
};

}  // namespace tenfold::cpu
