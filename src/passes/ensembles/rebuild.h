#pragma once

#include "passes/ensembles/loop_axes.h"
#include "passes/rewriter.h"

namespace tenfold::passes {

/// A dot with up to this many terms for each result becomes that many multiply-adds.
constexpr int64_t kUnrolledDotTerms = 16;

/// What becomes of one class of a loop's axes.
struct Rearrangement {
  LoopAxes::Class axes;
  /// Whether it becomes the last axis of every array, so that the lanes run along it.
  bool moves_last = true;
  /// If set, the loop runs on tiles of this many members, each from start to end. The class must be
  /// independent.
  int64_t tile = 0;
  bool fuse_multiply_add = true;
};

/// Adds the loop with its axes rearranged, and returns the `wanted` results as they were. The
/// regions of the new node go through `finish`.
Values rebuild_rearranged(GraphBuilder& b, const LoopAxes& axes, const Rearrangement& how,
                          const Values& operands, const Dims& wanted,
                          FunctionRef<FunctionPtr(const FunctionPtr&)> finish);

}  // namespace tenfold::passes
