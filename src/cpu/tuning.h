#pragma once

#include <cstdint>

// The emitters' thresholds. Work is counted in vector instructions, roughly three to a cycle.
namespace tenfold::cpu::tuning {

// Loops.

/// An axis this short is unrolled, so that the lanes can run along a longer one.
constexpr int64_t kShortAxis = 4;
/// A loop body is unrolled until it has about this many instructions.
constexpr int kUnrolledBody = 24;
/// A costly loop with this much work is worth twice the code, or four times if its body is short.
constexpr double kTwoChainWork = 2'000;
constexpr double kFourChainWork = 16'000;
constexpr double kFourChainBody = 48;
/// A loop with this much work is worth transposing its operand in registers.
constexpr double kTransposingWork = 10'000;
/// A schedule that moves a vector for this much is too good to try others.
constexpr double kCopyCost = 7;
/// The steps in a block of a pairwise reduction or scan. Unlike a sum's, its total can be far
/// larger than what a step adds.
constexpr int64_t kPairwiseBlockSteps = 16;

// Products.

/// A GEMV reads this many rows of its matrix at a time, for up to this many rows of results.
constexpr int64_t kGemvTerms = 8;
constexpr int64_t kGemvRows = 8;
/// The depth of one pass over a GEMM's tile keeps a panel of the left operand in the first cache,
/// and the width keeps a block of the right operand in the second.
constexpr int64_t kPanelDepth = 192;
constexpr int64_t kPackedBlockBytes = 256 << 10;
/// A right operand of this size is unlikely to be in the second cache, and is fetched ahead, if at
/// most this many instructions lie between its load and its value.
constexpr int64_t kPrefetchedBytes = 512 << 10;
constexpr int kPrefetchedOps = 3;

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

}  // namespace tenfold::cpu::tuning
