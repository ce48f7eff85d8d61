// Slices move toward their source, where they can undo a concatenation or a padding.

#include <algorithm>

#include "passes/arrays.h"
#include "passes/rules.h"
#include "support/numbers.h"

namespace tenfold::passes {
namespace {

// Each slice searches the pieces, which must not become quadratic.
constexpr size_t kMaxSearchedPieces = 1024;

// The positions that a slice takes from one axis.
struct Run {
  int64_t first;
  int64_t count;
  int64_t stride;

  int64_t last() const { return first + (count - 1) * stride; }
};

using Runs = std::vector<Run>;

Runs runs_of(const Node& slice) {
  const Dims& starts = slice.attributes.list(Attr::Starts);
  const Dims& strides = slice.attributes.list(Attr::Strides);
  Runs runs;
  for (int64_t axis = 0; axis < slice.shape().rank(); ++axis) {
    const int64_t count = slice.shape().dim(axis);
    runs.push_back({starts[axis], count, count == 1 ? 1 : strides[axis]});
  }
  return runs;
}

Runs whole(Value x) {
  Runs runs;
  for (int64_t size : x.dims()) runs.push_back({0, size, 1});
  return runs;
}

Value slice_runs(Rewriter& b, Value x, const Runs& runs) {
  Dims starts;
  Dims limits;
  Dims strides;
  for (const Run& run : runs) {
    starts.push_back(run.first);
    limits.push_back(run.last() + 1);
    strides.push_back(run.count == 1 ? 1 : run.stride);
  }
  return b.slice(x, starts, limits, strides);
}

Replacement drop_idle_slice(Rewriter& /*b*/, const Node& slice) {
  return slice.operands[0].shape() == slice.shape() ? slice.operands[0] : Value{};
}

Replacement merge_slices(Rewriter& b, const Node& outer) {
  const Node& inner = *outer.operands[0].node;
  if (inner.op != Op::Slice) return {};
  const Runs base = runs_of(inner);
  Runs runs = runs_of(outer);
  for (size_t axis = 0; axis < runs.size(); ++axis) {
    runs[axis].first = base[axis].first + runs[axis].first * base[axis].stride;
    runs[axis].stride *= base[axis].stride;
  }
  return slice_runs(b, inner.operands[0], runs);
}

Replacement slice_of_broadcast(Rewriter& b, const Node& slice) {
  const Node& broadcast = *slice.operands[0].node;
  if (broadcast.op != Op::Broadcast || contains(broadcast.operands[0].dims(), 1)) return {};
  const Dims& axes = broadcast.attributes.list(Attr::Dimensions);
  const Value part = slice_runs(b, broadcast.operands[0], pick(runs_of(slice), axes));
  return b.broadcast(part, slice.shape().dims(), axes);
}

Replacement slice_of_transpose(Rewriter& b, const Node& slice) {
  const Node& transpose = *slice.operands[0].node;
  if (transpose.op != Op::Transpose) return {};
  const Dims& permutation = transpose.attributes.list(Attr::Dimensions);
  const Runs runs = pick(runs_of(slice), inverse_permutation(permutation));
  return b.transpose(slice_runs(b, transpose.operands[0], runs), permutation);
}

// The mirrored run starts at the mirror image of the last position taken, not of the limit.
Replacement slice_of_reverse(Rewriter& b, const Node& slice) {
  const Node& reverse = *slice.operands[0].node;
  if (reverse.op != Op::Reverse) return {};
  const Dims& axes = reverse.attributes.list(Attr::Dimensions);
  Runs runs = runs_of(slice);
  for (int64_t axis : axes) runs[axis].first = reverse.shape().dim(axis) - 1 - runs[axis].last();
  return b.reverse(slice_runs(b, reverse.operands[0], runs), axes);
}

// Applies when every axis that is cut was an axis before the reshape too.
Replacement slice_of_reshape(Rewriter& b, const Node& slice) {
  const Node& reshape = *slice.operands[0].node;
  if (reshape.op != Op::Reshape) return {};
  const Value x = reshape.operands[0];
  const Runs given = runs_of(slice);
  Runs runs = whole(x);
  for (int64_t axis = 0; axis < slice.shape().rank(); ++axis) {
    if (given[axis].count == reshape.shape().dim(axis)) continue;
    const int64_t source = reshaped_axis(reshape.shape().dims(), axis, x.dims());
    if (source < 0) return {};
    runs[source] = given[axis];
  }
  return b.reshape(slice_runs(b, x, runs), slice.shape().dims());
}

// Applies when the slice lies within one piece.
Replacement slice_of_concatenate(Rewriter& b, const Node& slice) {
  const Node& concatenate = *slice.operands[0].node;
  if (concatenate.op != Op::Concatenate || concatenate.operands.size() > kMaxSearchedPieces)
    return {};
  const int64_t axis = concatenate.attributes.integer(Attr::Axis);
  Runs runs = runs_of(slice);
  for (Value piece : concatenate.operands) {
    if (runs[axis].last() < piece.dims()[axis]) return slice_runs(b, piece, runs);
    runs[axis].first -= piece.dims()[axis];
    if (runs[axis].first < 0) break;
  }
  return {};
}

// Applies when the slice takes only padding, or only elements of the operand.
Replacement slice_of_pad(Rewriter& b, const Node& slice) {
  const Node& pad = *slice.operands[0].node;
  if (pad.op != Op::Pad) return {};
  const Value x = pad.operands[0];
  Runs runs = runs_of(slice);
  bool inside = true;
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    Run& run = runs[axis];
    const int64_t step = pad.attributes.list(Attr::PadInterior)[axis] + 1;
    const int64_t end = (x.dims()[axis] - 1) * step;
    run.first -= pad.attributes.list(Attr::PadLow)[axis];
    const bool in_step = run.count == 1 || run.stride % step == 0;
    if (run.last() < 0 || run.first > end || (in_step && run.first % step != 0)) {
      return b.broadcast(pad.operands[1], slice.shape().dims());
    }
    inside = inside && in_step && run.first >= 0 && run.last() <= end;
    run = {run.first / step, run.count, run.stride / step};
  }
  return inside ? slice_runs(b, x, runs) : Value{};
}

// If every axis has either one position or a window of size 1, no element is repeated. That is so
// for a 1x1 convolution and its gradients.
Replacement windows_to_slice(Rewriter& b, const Node& windows) {
  const Value x = windows.operands[0];
  Runs runs;
  Dims across;
  Dims within;
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    const int64_t positions = windows.shape().dim(axis);
    const int64_t size = windows.shape().dim(x.rank() + axis);
    if (positions != 1 && size != 1) return {};
    const Attr step = size == 1 ? Attr::Strides : Attr::WindowDilation;
    runs.push_back({0, positions * size, windows.attributes.list(step)[axis]});
    (size == 1 ? across : within).push_back(axis);
  }
  const Value ordered = b.transpose(slice_runs(b, x, runs), joined(across, within));
  return b.reshape(ordered, windows.shape().dims());
}

// Negative padding only cuts.
Replacement pad_to_slice(Rewriter& b, const Node& pad) {
  const Dims& low = pad.attributes.list(Attr::PadLow);
  Runs runs;
  for (int64_t axis = 0; axis < pad.shape().rank(); ++axis) {
    if (low[axis] > 0 || pad.attributes.list(Attr::PadHigh)[axis] > 0) return {};
    if (pad.attributes.list(Attr::PadInterior)[axis] > 0) return {};
    runs.push_back({-low[axis], pad.shape().dim(axis), 1});
  }
  return slice_runs(b, pad.operands[0], runs);
}

// Pieces that were cut side by side from one array are one slice of it.
Replacement join_adjacent_slices(Rewriter& b, const Node& concatenate) {
  const Node& first = *concatenate.operands[0].node;
  if (first.op != Op::Slice) return {};
  const int64_t axis = concatenate.attributes.integer(Attr::Axis);
  Dims starts = first.attributes.list(Attr::Starts);
  for (Value piece : concatenate.operands) {
    const Node& slice = *piece.node;
    if (slice.op != Op::Slice || slice.operands != first.operands) return {};
    if (slice.attributes.list(Attr::Starts) != starts) return {};
    if (!long_axes(slice.attributes.list(Attr::Strides)).empty()) return {};
    starts[axis] += piece.dims()[axis];
  }
  Runs runs = runs_of(first);
  runs[axis].count = concatenate.shape().dim(axis);
  return slice_runs(b, first.operands[0], runs);
}

// Every element is the same scalar.
Replacement join_splats(Rewriter& b, const Node& node) {
  const auto scalar_of = [](Value x) { return x.op() == Op::Broadcast ? x.node->operands[0] : x; };
  const Value scalar = scalar_of(node.operands[0]);
  const auto is_same = [&](Value x) { return scalar_of(x) == scalar; };
  if (scalar.rank() != 0 || !std::ranges::all_of(node.operands, is_same)) return {};
  return b.broadcast(scalar, node.shape().dims());
}

Replacement drop_idle_concatenate(Rewriter& /*b*/, const Node& concatenate) {
  return concatenate.operands.size() == 1 ? concatenate.operands[0] : Value{};
}

// Generating the code for one piece takes time in proportion to the number of its siblings.
Replacement nest_wide_concatenate(Rewriter& b, const Node& concatenate) {
  constexpr size_t kGroupPieces = 128;
  const std::span<const Value> pieces = concatenate.operands;
  if (pieces.size() <= kMaxSearchedPieces) return {};
  const int64_t axis = concatenate.attributes.integer(Attr::Axis);
  Values groups;
  for (size_t first = 0; first < pieces.size(); first += kGroupPieces) {
    const auto group = pieces.subspan(first, std::min(kGroupPieces, pieces.size() - first));
    groups.push_back(b.concatenate({group.begin(), group.end()}, axis));
  }
  return b.concatenate(std::move(groups), axis);
}

constexpr Rule kSliceRules[] = {
    {"drop-idle-slice", Op::Slice, drop_idle_slice},
    {"merge-slices", Op::Slice, merge_slices},
    {"slice-of-broadcast", Op::Slice, slice_of_broadcast},
    {"slice-of-transpose", Op::Slice, slice_of_transpose},
    {"slice-of-reverse", Op::Slice, slice_of_reverse},
    {"slice-of-reshape", Op::Slice, slice_of_reshape},
    {"slice-of-concatenate", Op::Slice, slice_of_concatenate},
    {"slice-of-pad", Op::Slice, slice_of_pad},
    {"windows-to-slice", Op::Windows, windows_to_slice},
    {"pad-to-slice", Op::Pad, pad_to_slice},
    {"pad-of-splat", Op::Pad, join_splats},
    {"drop-idle-concatenate", Op::Concatenate, drop_idle_concatenate},
    {"join-adjacent-slices", Op::Concatenate, join_adjacent_slices},
    {"concatenate-of-splats", Op::Concatenate, join_splats},
    {"nest-wide-concatenate", Op::Concatenate, nest_wide_concatenate},
};

}  // namespace

Rules slice_rules() {
  return kSliceRules;
}

}  // namespace tenfold::passes
