// Dots and reductions.

#include <algorithm>

#include "passes/arrays.h"
#include "passes/rules.h"
#include "support/numbers.h"

namespace tenfold::passes {
namespace {

constexpr Attr kBatch[] = {Attr::LhsBatch, Attr::RhsBatch};
constexpr Attr kContracting[] = {Attr::LhsContracting, Attr::RhsContracting};
constexpr Attr kPrecision[] = {Attr::LhsPrecision, Attr::RhsPrecision};

Dims free_axes(const Node& dot, int side) {
  return other_axes(dot.operands[side].rank(), dot.attributes.list(kBatch[side]),
                    dot.attributes.list(kContracting[side]));
}

// Applies when the free axes keep their order, so that the result does too.
Replacement transpose_into_dot(Rewriter& b, const Node& dot) {
  for (int side = 0; side < 2; ++side) {
    const Node& transpose = *dot.operands[side].node;
    if (transpose.op != Op::Transpose) continue;
    const Dims& sources = transpose.attributes.list(Attr::Dimensions);
    if (!std::ranges::is_sorted(pick(sources, free_axes(dot, side)))) continue;
    Attributes attributes = dot.attributes;
    for (Attr key : {kBatch[side], kContracting[side]}) {
      attributes.set({key, pick(sources, dot.attributes.list(key))});
    }
    Values operands = dot.operands;
    operands[side] = transpose.operands[0];
    return b.op(Op::Dot, operands, attributes);
  }
  return {};
}

// A dot over one term is a product. The sum's initial +0 stays, since it turns a -0 into +0.
Replacement dot_to_product(Rewriter& b, const Node& dot) {
  const Dims summed = pick(dot.operands[0].dims(), dot.attributes.list(Attr::LhsContracting));
  if (product(summed) != 1) return {};
  const Dims batch = sequence(std::ssize(dot.attributes.list(Attr::LhsBatch)));
  int64_t next_axis = std::ssize(batch);
  Values factors;
  for (int side = 0; side < 2; ++side) {
    const Dims free = free_axes(dot, side);
    const Dims kept = joined(dot.attributes.list(kBatch[side]), free);
    const Value x = dot.operands[side];
    const Value ordered = b.transpose(x, joined(kept, dot.attributes.list(kContracting[side])));
    factors.push_back(b.broadcast(b.reshape(ordered, pick(x.dims(), kept)), dot.shape().dims(),
                                  joined(batch, sequence(std::ssize(free), next_axis))));
    next_axis += std::ssize(free);
  }
  return b.op(Op::Add, {b.op(Op::Multiply, factors), b.full(dot.shape(), 0)});
}

// Each result combines the initial value with one element.
Replacement reduce_one_element(Rewriter& b, const Node& reduce) {
  if (reduce.operands[0].shape().element_count() != reduce.shape().element_count()) return {};
  if (!is_elementwise_region(*reduce.regions[0])) return {};
  const size_t count = reduce.shapes.size();
  const Dims& dims = reduce.shape().dims();
  Values arguments(2 * count);
  for (size_t i = 0; i < count; ++i) {
    arguments[i] = b.broadcast(reduce.operands[count + i], dims);
    arguments[count + i] = b.reshape(reduce.operands[i], dims);
  }
  return apply_elementwise(b, *reduce.regions[0], arguments, dims);
}

// (A B)' is B' A'. A dot with other users would be computed twice, so it stays.
Replacement transpose_of_dot(Rewriter& b, const Node& transpose) {
  const Node& dot = *transpose.operands[0].node;
  if (dot.op != Op::Dot || !b.is_only_user(0)) return {};
  const int64_t batch = std::ssize(dot.attributes.list(Attr::LhsBatch));
  const int64_t left = std::ssize(free_axes(dot, 0));
  const int64_t right = std::ssize(free_axes(dot, 1));
  const Dims swapped =
      joined(joined(sequence(batch), sequence(right, batch + left)), sequence(left, batch));
  if (transpose.attributes.list(Attr::Dimensions) != swapped) return {};

  Attributes attributes = dot.attributes;
  for (int side = 0; side < 2; ++side) {
    attributes.set({kBatch[side], dot.attributes.list(kBatch[1 - side])});
    attributes.set({kContracting[side], dot.attributes.list(kContracting[1 - side])});
    attributes.set({kPrecision[side], dot.attributes.integer(kPrecision[1 - side])});
  }
  b.set_location(dot.location);
  return b.op(Op::Dot, {dot.operands[1], dot.operands[0]}, attributes);
}

constexpr Rule kContractionRules[] = {
    {"dot-to-product", Op::Dot, dot_to_product},
    {"transpose-into-dot", Op::Dot, transpose_into_dot},
    {"reduce-one-element", Op::Reduce, reduce_one_element},
};

constexpr Rule kResultRules[] = {{"transpose-of-dot", Op::Transpose, transpose_of_dot}};

}  // namespace

Rules contraction_rules() {
  return kContractionRules;
}

Rules dot_result_rules() {
  return kResultRules;
}

}  // namespace tenfold::passes
