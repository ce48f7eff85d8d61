#pragma once

#include "cpu/emit/gemm/matrices.h"
#include "cpu/emit/gemm/microkernel.h"

// GEMM packing: copies of the operands, laid out in the order in which the microkernel reads them.
// Packing reads through any view, so for a convolution it is also the im2col.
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
  /// Whether the panel is column-major, because the operand is cheaper to read along M than K.
  bool is_by_term_;
};

/// A block of the right operand, cut into panels as wide as the register tile.
class RightPanels {
 public:
  RightPanels(const Matrices& matrices, RegisterTile tile, const Dims& slab, int64_t block_width);

  void pack(const Box& slab, const Range& block);
  /// The panel at `columns` of the block that was packed last, as a matrix of terms by columns.
  Storage panel(const Range& columns) const;
  /// Prefetches a share of the next slab at these columns. The shares of all `rows` add up to the
  /// whole slab, which thus arrives while the microkernel works on this one.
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
