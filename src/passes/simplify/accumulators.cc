// Loops that add small windows, surrounded by zeros, to a large array that they carry.
//
// The gradient of reading x[i] in a loop is `acc += update(zeros, g, i)`, a pass over all of acc on
// every trip. Outside the window that sum only turns -0 into +0. A sum is -0 only if both terms
// are, so once acc is rid of its negative zeros it stays so, and later trips touch only the window.

#include <algorithm>
#include <cmath>
#include <map>

#include "passes/arrays.h"
#include "passes/simplify/loops.h"
#include "passes/simplify/patches.h"
#include "support/numbers.h"

namespace tenfold::passes {
namespace {

constexpr size_t kMostSparseNodes = 12;

/// A value is clean if it holds no -0. This is kAlways, kUnknown, or the index of the loop state
/// whose being clean makes the value so.
using CleanIf = int64_t;
constexpr CleanIf kAlways = -1;
constexpr CleanIf kUnknown = -2;

CleanIf both(CleanIf a, CleanIf b) {
  if (a == kAlways || a == b) return b;
  return b == kAlways ? a : kUnknown;
}

CleanIf either(CleanIf a, CleanIf b) {
  return a == kUnknown || b == kAlways ? b : a;
}

bool is_clean_splat(Value x) {
  const std::optional<double> number = splat_number(x);
  return number && (*number != 0 || !std::signbit(*number));
}

bool is_clean_zero(Value x) {
  return splat_number(x) == 0.0 && is_clean_splat(x);
}

CleanIf clean_if(const Node& node, const Node& loop, const std::vector<CleanIf>& earlier) {
  const auto operand = [&](size_t i) { return earlier[node.operands[i].node->id]; };
  switch (node.op) {
    case Op::Parameter: {
      const int64_t index = node.attributes.integer(Attr::Index);
      return is_worth_patching(node.shape()) && !is_invariant(loop, index) ? index : kUnknown;
    }
    case Op::Constant: return is_clean_splat(node.result()) ? kAlways : kUnknown;
    case Op::Broadcast:
    case Op::Reshape:
    case Op::Slice:
    case Op::DynamicSlice: return operand(0);
    case Op::Pad:
    case Op::DynamicUpdateSlice: return both(operand(0), operand(1));
    case Op::Scatter: {
      // One that is always clean would hide from `either` which state a sum with it belongs to.
      if (operand(0) == kAlways) return kUnknown;
      const Function& region = *node.regions[0];
      if (commutative_combiner(region) == Op::Add) return operand(0);
      const bool replaces = region.results == Values{region.parameters[1]};
      return replaces ? both(operand(0), operand(2)) : kUnknown;
    }
    case Op::Select: return both(operand(1), operand(2));
    case Op::Add: return either(operand(0), operand(1));
    default: return kUnknown;
  }
}

/// The patches and sums that make `x` out of zeros. Empty if it is not made so.
Values sparse_nodes(Value x) {
  Values nodes;
  Values pending = {x};
  while (!pending.empty()) {
    const Value next = pending.back();
    pending.pop_back();
    if (is_clean_zero(next)) continue;
    const Node& node = *next.node;
    if (nodes.size() == kMostSparseNodes || (node.op != Op::Add && !is_patch(node))) return {};
    nodes.push_back(next);
    if (node.op != Op::Pad) pending.push_back(node.operands[0]);
    if (node.op != Op::DynamicUpdateSlice) pending.push_back(node.operands[1]);
    // A pad's fill is a scalar, so it has no windows.
    if (node.op == Op::Pad && !splat_number(pending.back())) return {};
  }
  return nodes;
}

/// Whether scatters and sums make `x` out of zeros, in at most `room` nodes.
bool is_scattered_from_zeros(Value x, size_t& room) {
  if (is_clean_zero(x)) return true;
  if (room == 0) return false;
  --room;
  const Values& operands = x.node->operands;
  if (x.op() != Op::Add)
    return is_scattered_sum(*x.node) && is_scattered_from_zeros(operands[0], room);
  return is_scattered_from_zeros(operands[0], room) && is_scattered_from_zeros(operands[1], room);
}

bool is_scatter_into_zeros(Value x) {
  size_t room = kMostSparseNodes;
  return !is_clean_zero(x) && is_scattered_from_zeros(x, room);
}

bool is_sparse(Value x) {
  return is_scatter_into_zeros(x) || !sparse_nodes(x).empty();
}

struct Sum {
  /// Which operand is the dense one.
  size_t dense;
  int64_t state;
};

/// The sums of a sparse term and of one that stays clean once some state is.
std::map<const Node*, Sum> find_sums(const Node& loop) {
  const Function& body = *loop.regions[1];
  std::vector<CleanIf> clean;
  clean.reserve(body.nodes.size());
  for (const auto& node : body.nodes) clean.push_back(clean_if(*node, loop, clean));

  std::map<const Node*, Sum> sums;
  for (const auto& node : body.nodes) {
    if (node->op != Op::Add || !is_float(node->shape().type())) continue;
    if (!is_worth_patching(node->shape())) continue;
    for (size_t dense : {0, 1}) {
      const CleanIf state = clean[node->operands[dense].node->id];
      if (state < 0 || both(state, clean[body.results[state].node->id]) != state) continue;
      if (!is_sparse(node->operands[dense]) && is_sparse(node->operands[1 - dense]))
        sums[node.get()] = {dense, state};
    }
  }
  return sums;
}

using Branch = FunctionRef<Value(Rewriter&, Value)>;

Value branch_on(Rewriter& b, Value condition, Value x, Branch if_true, Branch if_false) {
  const auto region = [&](Branch branch) {
    return b.region("branch", {x.shape()}, [&](Rewriter& inner, const Values& given) {
      return Values{branch(inner, given[0])};
    });
  };
  return b.add(Op::Conditional, {condition, x, x}, {}, {region(if_true), region(if_false)})[0];
}

Value truth(Rewriter& b, bool value) {
  return b.full(Shape::scalar(ElementType::Pred), value ? 1 : 0);
}

Value holds_negative_zero(Rewriter& b, Value x) {
  return any_true(b, b.compare(Comparison::Eq, x, b.full_like(x, -0.0), true));
}

Value add_in_windows(Rewriter& b, const Values& terms, size_t dense, Value is_dirty) {
  const Value sparse = terms[1 - dense];
  if (!is_sparse(sparse)) return b.op(Op::Add, terms);
  const Value cleaned = branch_on(
      b, is_dirty, terms[dense],
      [](Rewriter& inner, Value x) { return inner.op(Op::Add, {x, inner.full_like(x, 0)}); },
      [](Rewriter&, Value x) { return x; });
  if (is_scatter_into_zeros(sparse)) return add_scattered_sum(b, cleaned, sparse);
  return apply_in_windows(b, Op::Add, terms, cleaned, {}, sparse_nodes(sparse));
}

/// `state` ends with a flag for each of `watched`: whether that was dirty on the trip before.
Values build_body(Rewriter& b, const Node& loop, const std::map<const Node*, Sum>& sums,
                  const Dims& watched, const Values& state) {
  const Function& body = *loop.regions[1];
  Values is_dirty(loop.operands.size());
  auto was_dirty = state.begin() + std::ssize(loop.operands);
  ValueMap copies = bind_parameters(body, {state.begin(), was_dirty});
  for (int64_t i : watched) {
    const Value may_be_dirty = is_clean_splat(loop.operands[i]) ? truth(b, false) : *was_dirty;
    is_dirty[i] = branch_on(
        b, may_be_dirty, state[i],
        [](Rewriter& inner, Value x) { return holds_negative_zero(inner, x); },
        [](Rewriter& inner, Value) { return truth(inner, false); });
    ++was_dirty;
  }
  for (const auto& node : body.nodes) {
    if (node->op == Op::Parameter) continue;
    const Values operands = look_up(copies, node->operands);
    if (const auto sum = sums.find(node.get()); sum != sums.end()) {
      b.set_location(node->location);
      copies[node->result()] =
          add_in_windows(b, operands, sum->second.dense, is_dirty[sum->second.state]);
    } else {
      bind_results(copies, *node, b.copy(*node, operands));
    }
  }
  return joined(look_up(copies, body.results), pick(is_dirty, watched));
}

}  // namespace

Replacement accumulate_in_windows(Rewriter& b, const Node& loop) {
  const std::map<const Node*, Sum> sums = find_sums(loop);
  if (sums.empty()) return {};
  Dims watched;
  for (const auto& [node, sum] : sums) watched.push_back(sum.state);
  std::ranges::sort(watched);
  watched.erase(std::ranges::unique(watched).begin(), watched.end());

  const Values initial = joined(loop.operands, Values(watched.size(), truth(b, true)));
  const Dims old_state = sequence(std::ssize(loop.operands));
  const FunctionPtr condition = b.region(
      loop.regions[0]->name, shapes_of(initial), [&](Rewriter& inner, const Values& state) {
        return inner.splice(*loop.regions[0], pick(state, old_state));
      });
  const FunctionPtr body = b.region(loop.regions[1]->name, shapes_of(initial),
                                    [&](Rewriter& inner, const Values& state) {
                                      return build_body(inner, loop, sums, watched, state);
                                    });
  return pick(b.add(Op::While, initial, loop.attributes, {condition, body}), old_state);
}

}  // namespace tenfold::passes
