#include <algorithm>

#include "passes/arrays.h"
#include "passes/rules.h"
#include "support/numbers.h"

// Two-stage top-k: take the top k of each piece of a long line, then the top k of those. Threads
// can share the pieces, and the working memory is that of one piece.
namespace tenfold::passes {
namespace {

constexpr int64_t kShortestPiece = 32'768;
/// A piece has at least this many times k elements, since each piece sorts its own k candidates.
constexpr int64_t kShrinkage = 128;

/// The best of each of `pieces` pieces from `start` on, and their positions, side by side.
Values best_of_pieces(Rewriter& b, Value lines, Attributes attributes, int64_t start,
                      int64_t pieces, int64_t size) {
  const int64_t rows = lines.dims()[0];
  const int64_t count = std::min(attributes.integer(Attr::Count), size);
  attributes.set({Attr::Count, count});
  const Value part = b.slice_axis(lines, 1, start, start + pieces * size);
  const Values best = b.add(Op::TopK, {b.reshape(part, {rows, pieces, size})}, attributes);
  const Value offsets = with_integer(b, Op::Multiply, b.iota(best[1].shape(), 1), size);
  const Value positions = with_integer(b, Op::Add, b.op(Op::Add, {best[1], offsets}), start);
  const Dims dims = {rows, pieces * count};
  return {b.reshape(best[0], dims), b.reshape(positions, dims)};
}

// Equal candidates stay in the order of their positions, so ties still go to the first.
Replacement split_long_top_k(Rewriter& b, const Node& node) {
  const Value x = node.operands[0];
  const int64_t length = x.dims().back();
  const int64_t count = node.attributes.integer(Attr::Count);
  if (length / 2 < kShortestPiece || length / 2 / kShrinkage < count) return {};
  const int64_t piece = std::max(kShortestPiece, count * kShrinkage);
  const Value lines = b.reshape(x, {x.shape().element_count() / length, length});
  Values candidates = best_of_pieces(b, lines, node.attributes, 0, length / piece, piece);
  if (const int64_t rest = length % piece; rest > 0) {
    const Values more = best_of_pieces(b, lines, node.attributes, length - rest, 1, rest);
    for (const int i : {0, 1}) candidates[i] = b.concatenate({candidates[i], more[i]}, 1);
  }
  const Values best = b.add(Op::TopK, {candidates[0]}, node.attributes);
  const Value positions = b.op(Op::Gather, {candidates[1], best[1]},
                               {{Attr::CollapsedDims, Dims{1}},
                                {Attr::IndexMap, Dims{1}},
                                {Attr::OperandBatchDims, Dims{0}},
                                {Attr::IndexBatchDims, Dims{0}},
                                {Attr::IndexVectorDim, 2},
                                {Attr::SliceSizes, Dims{1, 1}}});
  const Dims& dims = node.shape().dims();
  return Values{b.reshape(best[0], dims), b.reshape(positions, dims)};
}

constexpr Rule kLongSelectionRules[] = {{"split-long-topk", Op::TopK, split_long_top_k}};

}  // namespace

Rules long_selection_rules() {
  return kLongSelectionRules;
}

}  // namespace tenfold::passes
