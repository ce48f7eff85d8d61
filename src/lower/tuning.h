#pragma once

#include <cstdint>

// The constants of the cost model. Work is counted in vector instructions, roughly three to a
// cycle. No choice that could change the results' bits depends on the thread count.
namespace tenfold::lower::tuning {

/// An array with at most this many elements, in at most this many registers, is tiny: it lives in
/// registers and its code has no loops. A costly op gets a loop sooner.
constexpr int64_t kTinyElements = 64;
constexpr int64_t kTinyRegisters = 12;
constexpr int64_t kCostlyRegisters = 4;
/// A reduction or dot with a tiny result is straight-line code up to this many terms in all.
constexpr int64_t kUnrolledTerms = 256;
/// A reduction of at most this many terms for each result fuses like an elementwise op.
constexpr int64_t kInlinedTerms = 4;
/// A longer float sum that goes term by term is summed in blocks, for accuracy.
constexpr int64_t kSequentialTerms = 128;
/// The steps in a block of any other reduction or scan that rounds. Unlike a sum's, its total can
/// be far larger than what a step adds.
constexpr int64_t kPairwiseBlockSteps = 16;
/// An axis this short is unrolled, so that the lanes can run along a longer one.
constexpr int64_t kShortAxis = 4;

/// An expression of at most this many cheap ops is computed again rather than stored.
constexpr int kRecomputedOps = 3;
/// Fused expressions are cut at this depth, which bounds the recursion that evaluates them.
constexpr int kFusedDepth = 128;
/// A loop takes in no more stages once it has this many instructions.
constexpr int kSharedLoopCost = 160;
/// A loop body is unrolled until it has about this many instructions.
constexpr int kUnrolledBody = 24;
/// A costly loop with this much work is worth twice the code, or four times if its body is short.
constexpr double kTwoChainWork = 2'000;
constexpr double kFourChainWork = 16'000;
constexpr double kFourChainBody = 48;
/// A schedule that moves a vector for this much is too good to try others.
constexpr double kCopyCost = 7;
/// Loads with a lane stride up to this are one wide load and a shuffle.
constexpr int64_t kShuffledStride = 4;

/// A stage with more work is a function of its own, which equal stages share. So is one with
/// more instructions that is not tiny.
constexpr int kOutlinedCost = 100;
constexpr double kOutlinedWork = 10'000;
/// So is every group with loops, in a function that has more of them than this.
constexpr int64_t kInlinedGroups = 1'000;
/// The least work that is worth a task. A group with less than two tasks stays on one thread.
constexpr double kTaskWork = 30'000;
/// Enough tasks to balance the load.
constexpr int64_t kMaxTasks = 64;
/// The intermediates of one tile should fit this, and must fit the limit.
constexpr int64_t kTileBytes = 48 << 10;
constexpr int64_t kTileBytesLimit = 1 << 20;
/// A tile is at least this long along an axis that is contiguous in memory.
constexpr int64_t kMinorTileBytes = 128;
constexpr int kMaxGroupStages = 48;

/// A dot is packed if both free sides and its multiplications in each batch reach these.
constexpr int64_t kPackedRows = 8;
constexpr int64_t kPackedColumns = 4;
constexpr int64_t kPackedTerms = 32'768;
/// A dot that is not packed reads a matrix of this size a few rows at a time, in long pieces.
constexpr int64_t kStreamedBytes = 256 << 10;
constexpr int64_t kStreamedRows = 8;
constexpr int64_t kStreamedRowBytes = 2048;
/// The work of packing one element.
constexpr double kPackWork = 1;
/// A packed product's tile has about this many results, and there are at least so many tiles.
constexpr int64_t kProductTileElements = 65'536;
constexpr int64_t kProductTasks = 4;
/// Where the tiles cannot change the bits, they may be this large, with so many for each thread.
constexpr int64_t kFreeTileElements = 262'144;
constexpr int64_t kTilesPerThread = 2;
/// The depth of one pass over a tile keeps a panel of the left operand in the first cache, and
/// the width keeps a block of the right operand in the second.
constexpr int64_t kPanelDepth = 192;
constexpr int64_t kPackedBlockBytes = 256 << 10;
/// A right operand of this size is unlikely to be in the second cache, and is fetched ahead.
constexpr int64_t kPrefetchedBytes = 512 << 10;
/// The work of writing one byte beyond the second cache and reading it back.
constexpr double kSpillWork = 0.25;
/// The same for an array that is too large for the last cache.
constexpr double kMemoryWork = 2;
constexpr int64_t kLastCacheBytes = 16 << 20;
/// Once packing is this share of the work, a tile may outgrow the second cache up to the limit.
constexpr double kPackingShare = 0.1;
constexpr int64_t kProductTileBytesLimit = 3 << 20;
/// An array of this size is padded as its windows are read, not in a copy.
constexpr int64_t kFusedPadBytes = 4 << 20;
/// Groups change their order to be done with an array of this size sooner.
constexpr int64_t kReleasedBytes = 256 << 10;

// Scatters, scans, sorts, Fourier transforms and factorisations.

/// A scatter handles this many vectors of a window in one trip.
constexpr int64_t kScatteredVectors = 4;
/// A loop that stores to addresses which it loads handles this many in one trip.
constexpr int64_t kBatchedStores = 4;
/// A scan advances at most this many lines together, so that their totals stay in cache.
constexpr int64_t kScannedLines = 2048;
/// A running sum of floats is taken in blocks of this many steps.
constexpr int64_t kScanBlockSteps = 64;
/// Up to this many keys are sorted by comparing all pairs, and more by their digits.
constexpr int64_t kRankedKeys = 128;
/// From this many keys, fewer passes repay the larger tables of wide digits.
constexpr int64_t kWideDigitKeys = 4096;
constexpr int kNarrowDigitBits = 8;
constexpr int kWideDigitBits = 11;
/// A topk takes its threshold from the best of this many groups for each result, if every group
/// then has this many elements.
constexpr int64_t kTopKGroups = 2;
constexpr int64_t kTopKGroupSize = 4;
/// A Fourier transform whose length has a larger prime factor becomes a convolution.
constexpr int64_t kLargestRadix = 13;
/// A contiguous signal of this many vectors has the lanes to itself. Shorter ones take one each.
constexpr int64_t kSignalVectors = 4;
/// A triangular solve with this many right-hand sides repays packing the matrix.
constexpr int64_t kPackedRightSides = 4;
/// All the sweeps of Jacobi's method take this many times the work of an elimination.
constexpr double kJacobiWork = 64;
/// Where each matrix has a lane, a tile holds whole vectors of up to this size.
constexpr int64_t kMatrixLaneBytes = 64;

}  // namespace tenfold::lower::tuning
