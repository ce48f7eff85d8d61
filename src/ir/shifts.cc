#include "ir/shifts.h"

#include <algorithm>

#include "ir/op_info.h"
#include "support/numbers.h"

namespace tenfold {
namespace {

// Shorter rows are all border, and longer ones have to be cut into tiles.
constexpr int64_t kShortestShiftedRow = 32;
constexpr int64_t kLongestShiftedRow = 8192;
// Each vector of a row's border has code of its own.
constexpr int64_t kWidestBorder = 8;
constexpr size_t kMostShiftedPieces = 3;

Value uncut(Value piece) {
  while (piece.op() == Op::Slice || piece.op() == Op::Reverse || piece.op() == Op::Reshape)
    piece = piece.node->operands[0];
  return piece;
}

}  // namespace

std::optional<Value> shifted_array(const Node& node) {
  if ((node.op != Op::Pad && node.op != Op::Concatenate) || node.shape().rank() == 0) return {};
  const int64_t row = node.shape().dims().back();
  const auto is_inland = [&](int64_t at) { return std::min(at, row - at) > kWidestBorder; };
  if (row < kShortestShiftedRow || row > kLongestShiftedRow ||
      node.operands.size() > kMostShiftedPieces ||
      std::ranges::any_of(row_borders(node), is_inland)) {
    return {};
  }
  const Value first = node.operands[0];
  if (node.op == Op::Pad) {
    const bool has_holes = std::ranges::any_of(node.attributes.list(Attr::PadInterior),
                                               [](int64_t n) { return n > 0; });
    if (has_holes || 2 * first.shape().element_count() < node.shape().element_count()) return {};
    return first;
  }
  const Value array = uncut(first);
  if (!std::ranges::all_of(node.operands, [&](Value piece) { return uncut(piece) == array; }))
    return {};
  return array;
}

Dims row_borders(const Node& node) {
  Dims borders;
  if (node.op == Op::Pad && node.shape().rank() > 0) {
    const int64_t high = node.attributes.list(Attr::PadHigh).back();
    if (const int64_t low = node.attributes.list(Attr::PadLow).back(); low > 0)
      borders.push_back(low);
    if (high > 0) borders.push_back(node.shape().dims().back() - high);
  }
  if (node.op == Op::Concatenate &&
      node.attributes.integer(Attr::Axis) == node.shape().rank() - 1) {
    for (Value piece : std::span(node.operands).first(node.operands.size() - 1))
      borders.push_back((borders.empty() ? 0 : borders.back()) + piece.dims().back());
  }
  return borders;
}

std::optional<int64_t> row_offset(const Node& node, size_t operand) {
  const Dims& from = node.operands[operand].dims();
  if (from.empty() || node.shapes.empty() || node.shape().rank() == 0) return {};
  const int64_t last = node.shape().rank() - 1;
  const auto list = [&](Attr key) -> const Dims& { return node.attributes.list(key); };
  const auto provided = [](bool is_kept, int64_t offset = 0) {
    return is_kept ? std::optional(offset) : std::nullopt;
  };
  const bool is_as_long = from.back() == node.shape().dim(last);
  switch (node.op) {
    case Op::Slice: return provided(list(Attr::Strides).back() == 1, list(Attr::Starts).back());
    case Op::Pad: return provided(list(Attr::PadInterior).back() == 0, -list(Attr::PadLow).back());
    case Op::Concatenate:
      if (operand == 0 || node.attributes.integer(Attr::Axis) != last) return 0;
      return -row_borders(node)[operand - 1];
    case Op::Reshape: return provided(is_as_long);
    case Op::Broadcast:
    case Op::Transpose: return provided(is_as_long && list(Attr::Dimensions).back() == last);
    case Op::Reverse:
    case Op::Reduce: return provided(!contains(list(Attr::Dimensions), std::ssize(from) - 1));
    default: return provided(has_trait(node.op, kElementwise));
  }
}

}  // namespace tenfold
