#include "ir/patterns.h"

#include <algorithm>
#include <array>
#include <limits>
#include <ranges>
#include <string_view>

#include "ir/element_type.h"
#include "ir/elements.h"
#include "ir/graph_builder.h"
#include "ir/op_info.h"
#include "support/numbers.h"

namespace tenfold {

namespace {

/// The greatest value of a type, or the least if `direction` is negative.
Literal end_of_range(ElementType type, double direction) {
  // Literal::full saturates, so infinities also give the ends of an integer's range.
  double end = direction * std::numeric_limits<double>::infinity();
  if (type == ElementType::Pred && direction < 0) end = 0;
  if (const FloatFormat format = info(type).float_format();
      is_float(type) && !format.has_infinity()) {
    end = direction < 0 && !format.has_sign() ? decode_float(type, 0)
                                              : direction * decode_float(type, format.greatest());
  }
  return Literal::full(Shape::scalar(type), end);
}

/// Whether the op only chooses among its operands, or changes their sign or type.
bool passes_digits_on(Op op) {
  using enum Op;
  return has_trait(op, kView) ||
         std::ranges::count(
             std::array{Parameter, Constant, Select, Maximum, Minimum, Clamp, Abs, Negate, Convert},
             op) > 0;
}

/// Whether all that is done to one side's parameters alone is done to the other's too. If not, as
/// in `a + abs(b)` or `a - b`, the region folds terms into a total, and cannot combine two totals.
bool treats_sides_alike(const Function& region) {
  enum Side : uint8_t { kLeft = 1, kRight = 2 };
  const auto is_one_sided = [](int side) { return side == kLeft || side == kRight; };
  const size_t count = region.parameters.size() / 2;
  std::vector<int> sides(region.nodes.size());
  std::vector<const Node*> twins(region.nodes.size());  // the first node that does the same
  std::vector<int> sides_of_twins(region.nodes.size());
  for (size_t i = 0; i < 2 * count; ++i) {
    const int id = region.parameters[i].node->id;
    sides[id] = i < count ? kLeft : kRight;
    twins[id] = region.parameters[i % count].node;
  }
  const auto twin_of = [&](Value x) { return std::pair(twins[x.node->id], x.index); };
  std::vector<const Node*> firsts;
  for (const auto& node : region.nodes) {
    if (node->op == Op::Parameter) continue;
    int& side = sides[node->id];
    for (const Value x : node->operands) side |= sides[x.node->id];
    if (side == (kLeft | kRight)) {
      // A product within a multiply-add has no twin: two products are never fused.
      const auto side_of = [&](int i) { return sides[node->operands[i].node->id]; };
      if (node->op == Op::MultiplyAdd && is_one_sided(side_of(0) | side_of(1))) return false;
      continue;
    }
    const auto twin = std::ranges::find_if(firsts, [&](const Node* other) {
      return other->op == node->op && other->attributes == node->attributes &&
             std::ranges::equal(other->operands, node->operands, {}, twin_of, twin_of);
    });
    twins[node->id] = twin != firsts.end() ? *twin : firsts.emplace_back(node.get());
    sides_of_twins[twins[node->id]->id] |= side;
  }
  const auto is_lopsided = [](Value x) {
    const auto is_parameter = [](Value operand) { return operand.op() == Op::Parameter; };
    return x.node->operands.size() == 2 && !has_trait(x.op(), kCommutative) &&
           std::ranges::all_of(x.node->operands, is_parameter);
  };
  return std::ranges::none_of(sides_of_twins, is_one_sided) &&
         std::ranges::none_of(region.results, is_lopsided);
}

bool rounds_a_result(const Function& region) {
  std::vector<bool> reaches_result(region.nodes.size());
  const auto mark = [&](const std::vector<Value>& values) {
    for (Value x : values) {
      if (is_float(x.type()) || is_complex(x.type())) reaches_result[x.node->id] = true;
    }
  };
  mark(region.results);
  for (const auto& node : std::views::reverse(region.nodes)) {
    if (!reaches_result[node->id]) continue;
    if (!passes_digits_on(node->op)) return true;
    mark(node->operands);
  }
  return false;
}

}  // namespace

std::optional<Literal> splat_constant(Value value) {
  while (has_trait(value.op(), kView)) value = value.node->operands[0];
  if (value.op() != Op::Constant) return std::nullopt;
  const Literal& array = value.node->attributes.literal(Attr::Value);
  if (!is_splat(array)) return std::nullopt;
  return value.rank() == 0 ? array : repeat_scalar(array, Shape::scalar(value.type()));
}

std::optional<Op> commutative_combiner(const Function& region) {
  if (region.parameters.size() != 2 || region.results.size() != 1) return std::nullopt;
  const Node& root = *region.results[0].node;
  if (region.has_effects || !has_trait(root.op, kCommutative)) return std::nullopt;
  const std::vector<Value> swapped = {region.parameters[1], region.parameters[0]};
  if (root.operands != region.parameters && root.operands != swapped) return std::nullopt;
  return root.op;
}

bool needs_pairwise_order(const Function& region, int64_t terms) {
  constexpr int64_t kMostTermsInOrder = 32;
  return terms > kMostTermsInOrder && !region.has_effects && !commutative_combiner(region) &&
         rounds_a_result(region) && treats_sides_alike(region);
}

std::optional<Literal> identity_of(Op combiner, ElementType type) {
  if (!accepts(combiner, type)) return std::nullopt;
  // Multiplying by 1 + 0i turns an infinite part into a NaN in the other.
  if (is_complex(type) && combiner != Op::Add) return std::nullopt;

  const Shape scalar = Shape::scalar(type);
  switch (combiner) {
    case Op::Add: {
      if (!info(type).float_format().has_zero()) return std::nullopt;
      Literal zero = Literal::full(scalar, -0.0);
      if (is_complex(type)) set_element_from_double(zero, 0, -0.0, 1);
      return zero;
    }
    case Op::Multiply: return is_float(type) ? Literal::full(scalar, 1) : full_integer(scalar, 1);
    case Op::Maximum: return end_of_range(type, -1);
    case Op::Minimum: return end_of_range(type, 1);
    case Op::And: return full_integer(scalar, -1);
    case Op::Or:
    case Op::Xor: return Literal(scalar);
    default: return std::nullopt;
  }
}

bool is_strided_update(const Node& update) {
  return !update.attributes.list(Attr::Strides).empty();
}

Dims update_strides(const Node& update) {
  return is_strided_update(update) ? update.attributes.list(Attr::Strides)
                                   : Dims(update.shape().rank(), 1);
}

Dims scatter_window_sizes(const Node& scatter) {
  const Attributes& axes = scatter.attributes;
  Dims sizes(scatter.shape().rank(), 1);
  const Dims spanned = other_axes(std::ssize(sizes), axes.list(Attr::CollapsedDims),
                                  axes.list(Attr::OperandBatchDims));
  const Dims window = pick(scatter.operands.back().dims(), axes.list(Attr::WindowDims));
  for (size_t i = 0; i < spanned.size(); ++i) sizes[spanned[i]] = window[i];
  return sizes;
}

bool is_invariant(const Node& loop, size_t index) {
  const Function& body = *loop.regions[1];
  Value next = body.results[index];
  while (next.op() == Op::OptimizationBarrier) next = next.node->operands[next.index];
  return next == body.parameters[index];
}

std::vector<std::vector<Value>> branch_arguments(const Node& conditional) {
  std::vector<std::vector<Value>> arguments;
  auto first = conditional.operands.begin() + 1;
  for (const FunctionPtr& branch : conditional.regions) {
    const auto last = first + std::ssize(branch->parameters);
    arguments.emplace_back(first, last);
    first = last;
  }
  return arguments;
}

bool is_annotation(const Node& call) {
  constexpr std::string_view kTargets[] = {
      "LayoutConstraint",
      "MoveToDevice",
      "MoveToHost",
      "Sharding",
      "annotate_device_placement",
      "xla.sdy.FuncResultSharding",
  };
  return std::ranges::count(kTargets, call.attributes.text(Attr::Target)) != 0 &&
         shapes_of(call.operands) == call.shapes;
}

}  // namespace tenfold
