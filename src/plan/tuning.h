#pragma once

#include <cstdint>

// The planner's thresholds that are no property of a machine. Work is counted as in Target.
namespace tenfold::plan::tuning {

// Fusion.

/// A reduction or dot with a tiny result is straight-line code up to this many terms in all.
constexpr int64_t kUnrolledTerms = 256;
/// An expression of at most this many cheap ops is computed again rather than stored.
constexpr int kRecomputedOps = 3;
/// Fused expressions are cut at this depth, which bounds the recursion that evaluates them.
constexpr int kFusedDepth = 128;
/// A loop takes in no more stages once it has this many instructions.
constexpr int kSharedLoopCost = 160;
/// An array of this size, with rows longer than this, is padded as its windows are read.
constexpr int64_t kFusedPadBytes = 4 << 20;
constexpr int64_t kFusedPadRow = 16;
/// A roll or a halo of this size repays the code for its readers' borders.
constexpr int64_t kFusedShiftElements = 1024;
/// From this size, a costly op's stored result saves its cheap users an array of their own.
constexpr int64_t kAnchorBytes = 256 << 10;
/// A longer float sum that goes term by term is summed in blocks, for accuracy.
constexpr int64_t kSequentialTerms = 128;

/// Within a tile of an ensemble, an array of up to this many elements can be tiny.
constexpr int64_t kTinyTileElements = 256;

// Kernels.

constexpr int kMaxGroupStages = 48;
/// A kernel with more work is a function of its own, which equal kernels share. So is one with
/// more instructions that is not tiny.
constexpr int kOutlinedCost = 100;
constexpr double kOutlinedWork = 10'000;
/// So is every kernel with loops, in a function that has more of them than this.
constexpr int64_t kInlinedKernels = 1'000;
/// A map over so few planes, of at least so many rows, is cut between rows and not between planes.
constexpr int64_t kFewPlanes = 8;
constexpr int64_t kPlaneRows = 64;

// Products.

/// A dot is a GEMM if both free sides and its multiplications in each batch reach these.
constexpr int64_t kGemmRows = 8;
constexpr int64_t kGemmColumns = 4;
constexpr int64_t kGemmTerms = 32'768;
/// Any other dot is a GEMV if its matrix has this size. It reads rows in pieces of this length.
constexpr int64_t kGemvBytes = 256 << 10;
constexpr int64_t kGemvRowBytes = 2048;
/// A batched GEMM is taken for split-K if its operands are this many times its results.
constexpr int64_t kSplitKShrinkage = 8;
/// The work of packing one element, and the share of a GEMM's work that makes packing matter.
constexpr double kPackWork = 1;
constexpr double kPackingShare = 0.1;
/// A GEMM's tile has about this many results, and there are at least so many tiles.
constexpr int64_t kGemmTileElements = 65'536;
constexpr int64_t kGemmTasks = 4;
/// Where the tiles cannot change the bits, they may be this large, with so many for each thread.
constexpr int64_t kFreeTileElements = 262'144;
constexpr int64_t kTilesPerThread = 2;

// Factorisations.

/// All the sweeps of Jacobi's method take this many times the work of an elimination.
constexpr double kJacobiWork = 64;
/// Where each matrix has a lane, a tile holds whole vectors of up to this size.
constexpr int64_t kMatrixLaneBytes = 64;

// Memory.

/// An array of this size is worth reordering kernels for, and its result buffer worth lending.
constexpr int64_t kLargeBytes = 256 << 10;

}  // namespace tenfold::plan::tuning
