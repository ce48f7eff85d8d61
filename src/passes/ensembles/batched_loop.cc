#include "passes/ensembles/batched_loop.h"

#include <algorithm>
#include <map>

#include "ir/op_info.h"
#include "ir/patterns.h"
#include "passes/arrays.h"
#include "support/numbers.h"

namespace tenfold::passes {
namespace {

/// Bounds the recursion. A longer condition is not recognised.
constexpr int kDeepestCondition = 2000;

/// Whether two slices of one array cut it in two.
bool are_halves(const Node& first, const Node& second) {
  if (first.op != Op::Slice || second.op != Op::Slice || first.operands != second.operands)
    return false;
  const Dims& dims = first.operands[0].dims();
  const Dims& seam = second.attributes.list(Attr::Starts);
  Dims head = dims;
  Dims tail = dims;
  for (size_t axis = 0; axis < dims.size(); ++axis) {
    if (seam[axis] > 0) head[axis] = seam[axis];
    tail[axis] -= seam[axis];
  }
  const auto is_zero = [](int64_t start) { return start == 0; };
  return std::ranges::count_if(seam, is_zero) + 1 == std::ssize(seam) &&
         std::ranges::all_of(first.attributes.list(Attr::Starts), is_zero) &&
         first.attributes.list(Attr::Limits) == head && first.shape().dims() == head &&
         second.shape().dims() == tail;
}

/// The array that has a true element just if `x` has, through the blocks of a long reduction too.
Value source_of_any(Value x, std::unordered_set<const Node*>& reduction) {
  const Node& node = *x.node;
  const bool is_any = node.op == Op::Reduce && commutative_combiner(*node.regions[0]) == Op::Or &&
                      splat_number(node.operands[1]) == 0.0;
  if (is_any || node.op == Op::Reshape) {
    reduction.insert(&node);
    return source_of_any(node.operands[0], reduction);
  }
  if (node.op != Op::Or || x.rank() > 0 || node.operands[0].op() != Op::Reduce) return x;
  std::unordered_set<const Node*> parts = {&node};
  const Node& first = *source_of_any(node.operands[0], parts).node;
  const Node& second = *source_of_any(node.operands[1], parts).node;
  if (!are_halves(first, second)) return x;
  reduction.merge(parts);
  reduction.insert({&first, &second});
  return first.operands[0];
}

/// Simplifies a loop's body on the assumption that no member is active.
class IdleTrip {
 public:
  IdleTrip(const Node& loop, Value active) : loop_(loop), active_(active) {}

  /// What `x` then equals, but for its shape.
  Value resolve(Value x) {
    while (const Value same = simplify(*x.node, x.index)) x = same;
    return x;
  }

 private:
  Value simplify(const Node& node, int index) {
    const Values& operands = node.operands;
    if (node.op == Op::Reshape) return operands[0];
    if (node.op == Op::Select) {
      if (const std::optional<bool> picks_first = truth_of(operands[0]))
        return operands[*picks_first ? 1 : 2];
    }
    if ((node.op == Op::And || node.op == Op::Or) && node.shape().type() == ElementType::Pred) {
      for (const int side : {0, 1}) {
        if (truth_of(operands[side]) == (node.op == Op::And)) return operands[1 - side];
      }
    }
    if (node.op == Op::Scatter && !node.attributes.list(Attr::IndexMap).empty()) {
      const std::optional<double> start = splat_number(resolve(operands[node.shapes.size()]));
      if (start && *start < 0) return operands[index];
    }
    if (node.op == Op::DynamicUpdateSlice && !is_strided_update(node)) {
      const Node& update = *resolve(operands[1]).node;
      const bool writes_back =
          update.op == Op::DynamicSlice && update.shape() == operands[1].shape() &&
          update.operands == joined({operands[0]}, Values(operands.begin() + 2, operands.end()));
      if (writes_back) return operands[0];
    }
    return {};
  }

  /// The value of every element of a pred array, if that is known.
  std::optional<bool> truth_of(Value x) {
    for (bool is_negated = false;; x = x.node->operands[0]) {
      if (is_same(x, active_, 0)) return is_negated;
      if (x.op() == Op::Not) {
        is_negated = !is_negated;
      } else if (!has_trait(x.op(), kView)) {
        return std::nullopt;
      }
    }
  }

  /// State that never changes stands for what the loop was given, since invariant code leaves the
  /// body but not the condition.
  Value outside(Value x) const {
    if (x.op() != Op::Parameter) return x;
    const int64_t index = x.node->attributes.integer(Attr::Index);
    return is_state(x, index) && is_invariant(loop_, index) ? loop_.operands[index] : x;
  }

  bool is_state(Value x, int64_t index) const {
    return index < std::ssize(loop_.operands) &&
           (x == loop_.regions[0]->parameters[index] || x == loop_.regions[1]->parameters[index]);
  }

  /// Whether two values, of the body, the condition or the loop's function, are one computation.
  bool is_same(Value x, Value y, int depth) {
    x = outside(x);
    y = outside(y);
    if (x == y) return true;
    const Node& a = *x.node;
    const Node& b = *y.node;
    if (x.index != y.index || a.op != b.op || a.shapes != b.shapes ||
        a.attributes != b.attributes || a.regions != b.regions ||
        a.operands.size() != b.operands.size() || has_effects(a) || depth > kDeepestCondition) {
      return false;
    }
    if (a.op == Op::Parameter) {
      const int64_t index = a.attributes.integer(Attr::Index);
      return is_state(x, index) && is_state(y, index);
    }
    const auto [known, is_new] = same_.try_emplace({&a, &b});
    if (is_new) {
      known->second = std::ranges::equal(
          a.operands, b.operands, [&](Value p, Value q) { return is_same(p, q, depth + 1); });
    }
    return known->second;
  }

  const Node& loop_;
  Value active_;
  std::map<std::pair<const Node*, const Node*>, bool> same_;
};

}  // namespace

std::optional<BatchedExit> batched_exit(const Node& loop) {
  BatchedExit exit;
  exit.active = source_of_any(loop.regions[0]->results[0], exit.reduction);
  if (exit.active.rank() == 0 || has_effects(loop)) return std::nullopt;
  const Function& body = *loop.regions[1];
  IdleTrip idle(loop, exit.active);
  for (size_t i = 0; i < body.results.size(); ++i) {
    if (!is_invariant(loop, i) && idle.resolve(body.results[i]) != body.parameters[i])
      return std::nullopt;
  }
  return exit;
}

}  // namespace tenfold::passes
