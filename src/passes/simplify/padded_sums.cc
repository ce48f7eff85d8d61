// The gradient of many small slices is a sum of pieces, each padded with zeros to the whole array.
// Adding each piece in place makes the work follow the pieces. The padding matters only in that it
// turns -0 into +0, so it can go once the total is known to hold no -0.

#include <cmath>

#include "passes/arrays.h"
#include "passes/rules.h"
#include "support/numbers.h"

namespace tenfold::passes {
namespace {

// A piece is at most a quarter of the whole, and the whole is too large to live in registers.
constexpr int64_t kLeastPieces = 4;
constexpr int64_t kLeastElements = 64;

bool is_piece(Value x) {
  if (x.op() != Op::Pad) return false;
  const Node& pad = *x.node;
  const std::optional<double> fill = splat_number(pad.operands[1]);
  if (!fill || *fill != 0 || std::signbit(*fill)) return false;
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    const auto amount = [&](Attr key) { return pad.attributes.list(key)[axis]; };
    if (amount(Attr::PadLow) < 0 || amount(Attr::PadHigh) < 0 || amount(Attr::PadInterior) > 0)
      return false;
  }
  const int64_t whole = x.shape().element_count();
  return whole > kLeastElements && kLeastPieces * pad.operands[0].shape().element_count() <= whole;
}

const Dims& starts_of(Value piece) {
  return piece.node->attributes.list(Attr::PadLow);
}

Dims limits_of(Value piece) {
  Dims limits = starts_of(piece);
  for (int64_t axis = 0; axis < piece.rank(); ++axis)
    limits[axis] += piece.node->operands[0].dims()[axis];
  return limits;
}

bool are_pieces_apart(Value a, Value b) {
  if (!is_piece(a) || !is_piece(b)) return false;
  for (int64_t axis = 0; axis < a.rank(); ++axis) {
    if (limits_of(a)[axis] <= starts_of(b)[axis] || limits_of(b)[axis] <= starts_of(a)[axis])
      return true;
  }
  return false;
}

Value add_in_place(Rewriter& b, Value total, Value piece) {
  Values starts;
  for (int64_t start : starts_of(piece))
    starts.push_back(integers(b, Shape::scalar(ElementType::S64), start));
  const Value old = b.slice(total, starts_of(piece), limits_of(piece));
  return b.dynamic_update_slice(total, b.op(Op::Add, {old, piece.node->operands[0]}), starts);
}

Replacement add_piece_in_place(Rewriter& b, const Node& sum) {
  for (int side = 0; side < 2; ++side) {
    const Value total = sum.operands[side];
    const Value piece = sum.operands[1 - side];
    if (is_piece(piece) && b.zero_signs().lacks_negative_zero(total))
      return add_in_place(b, total, piece);
  }
  return {};
}

// With two disjoint pieces, every element gets a +0 from the padding of one. So add +0 once, first,
// and then both pieces in place.
Replacement add_zeros_first(Rewriter& b, const Node& sum) {
  for (int side = 0; side < 2; ++side) {
    const Value earlier = sum.operands[side];
    const Value second = sum.operands[1 - side];
    if (!is_piece(second)) continue;
    const auto add_both = [&](Value total, Value first) {
      return add_in_place(b, add_in_place(b, total, first), second);
    };
    if (are_pieces_apart(earlier, second)) return add_both(b.full_like(earlier, 0), earlier);
    for (int inner = 0; earlier.op() == Op::Add && inner < 2; ++inner) {
      const Values& terms = earlier.node->operands;
      if (!are_pieces_apart(terms[inner], second)) continue;
      return add_both(b.op(Op::Add, {terms[1 - inner], b.full_like(earlier, 0)}), terms[inner]);
    }
  }
  return {};
}

constexpr Rule kPaddedSumRules[] = {
    {"add-piece-in-place", Op::Add, add_piece_in_place},
    {"add-zeros-first", Op::Add, add_zeros_first},
};

}  // namespace

Rules padded_sum_rules() {
  return kPaddedSumRules;
}

}  // namespace tenfold::passes
