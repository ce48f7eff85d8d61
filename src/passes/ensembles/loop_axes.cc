#include "passes/ensembles/loop_axes.h"

#include <algorithm>

#include "ir/axes.h"
#include "ir/graph_builder.h"
#include "ir/op_info.h"
#include "ir/patterns.h"
#include "support/numbers.h"

namespace tenfold::passes {
namespace {

using Coupling = LoopAxes::Coupling;

/// For the axes that the op does not simply pass through.
Coupling coupling_by(Op op) {
  switch (op) {
    case Op::Broadcast:
    case Op::Concatenate:
    case Op::Pad:
    case Op::Reduce:
    case Op::Reshape:
    case Op::Reverse:
    case Op::Slice:
    case Op::CustomCall: return Coupling::Regular;
    default: return Coupling::Irregular;
  }
}

/// The operand that holds an update's new elements, or -1.
int64_t updates_of(const Node& node) {
  if (node.op == Op::DynamicUpdateSlice) return 1;
  return node.op == Op::Scatter ? std::ssize(node.operands) - 1 : -1;
}

}  // namespace

LoopAxes::LoopAxes(const Node& loop) : loop_(loop) {
  link_loop(loop);
  for (const auto& [node, firsts] : first_axes_) {
    for (Value value : results_of(*node)) {
      for (int64_t axis = 0; axis < value.rank(); ++axis) {
        const Class own = class_of(value, axis);
        if (axis_in(own, value) != axis) couple(own, Coupling::Irregular);
      }
    }
  }
}

LoopAxes::Class LoopAxes::class_of(Value value, int64_t axis) const {
  int root = first_axes_.at(value.node)[value.index] + static_cast<int>(axis);
  while (parents_[root] != root) root = parents_[root] = parents_[parents_[root]];
  return root;
}

int64_t LoopAxes::axis_in(Class wanted, Value value) const {
  for (int64_t axis = 0; axis < value.rank(); ++axis) {
    if (class_of(value, axis) == wanted) return axis;
  }
  return -1;
}

const BatchedExit* LoopAxes::exit_of(const Node& loop) const {
  const auto found = exits_.find(&loop);
  return found == exits_.end() ? nullptr : &found->second;
}

void LoopAxes::add_axes(const Node& node) {
  std::vector<int>& firsts = first_axes_[&node];
  for (const Shape& shape : node.shapes) {
    firsts.push_back(static_cast<int>(parents_.size()));
    for (const int64_t size : shape.dims()) {
      parents_.push_back(static_cast<int>(parents_.size()));
      couplings_.push_back(size > 0 ? Coupling::Independent : Coupling::Irregular);
    }
  }
}

void LoopAxes::unite(Class a, Class b) {
  parents_[a] = b;
  couple(b, couplings_[a]);
}

void LoopAxes::unite(std::span<const Value> a, std::span<const Value> b) {
  for (size_t i = 0; i < a.size(); ++i) {
    for (int64_t axis = 0; axis < a[i].rank(); ++axis)
      unite(class_of(a[i], axis), class_of(b[i], axis));
  }
}

void LoopAxes::couple(Class of, Coupling coupling) {
  couplings_[of] = std::max(couplings_[of], coupling);
}

void LoopAxes::visit(const Function& function, const BatchedExit* exit) {
  // Loops that share a condition need not all be batched, so each couples what it must.
  const bool is_new = visited_.insert(&function).second;
  for (const auto& node : function.nodes) {
    if (is_new) add_axes(*node);
    if (exit != nullptr && exit->reduction.contains(node.get())) continue;
    if (is_new || node->regions.empty() || node->op == Op::Reduce) visit(*node);
  }
}

void LoopAxes::link_loop(const Node& loop) {
  if (std::optional<BatchedExit> exit = batched_exit(loop)) exits_.emplace(&loop, std::move(*exit));
  const Function& body = *loop.regions[1];
  visit(*loop.regions[0], exit_of(loop));
  visit(body);
  unite(body.parameters, loop.regions[0]->parameters);
  unite(body.parameters, body.results);
}

void LoopAxes::visit(const Node& node) {
  calls_host_ =
      calls_host_ || has_effects(node) || node.op == Op::CustomCall || has_trait(node.op, kDevice);
  const Values results = results_of(node);
  switch (node.op) {
    case Op::Parameter:
    case Op::Constant: return;
    case Op::OptimizationBarrier: return unite(node.operands, results);
    case Op::While:
      link_loop(node);
      unite(node.operands, node.regions[1]->parameters);
      return unite(node.operands, results);
    case Op::Conditional: {
      const std::vector<Values> arguments = branch_arguments(node);
      for (size_t i = 0; i < arguments.size(); ++i) {
        visit(*node.regions[i]);
        unite(arguments[i], node.regions[i]->parameters);
        unite(results, node.regions[i]->results);
      }
      return;
    }
    default: return link_op(node);
  }
}

// Axes are lined up if each is all of one factor.
void LoopAxes::link_op(const Node& node) {
  const Values arrays = joined(node.operands, results_of(node));
  const AxisRule rule = has_trait(node.op, kDevice) ? AxisRule() : axis_rule(node);
  struct Uses {
    std::vector<std::pair<Value, int64_t>> axes;
    bool is_in_part = false;
    bool is_in_updates = false;
  };
  std::vector<Uses> factors(rule.factors.size());
  for (int64_t array = 0; array < std::ssize(arrays); ++array) {
    for (int64_t axis = 0; axis < arrays[array].rank(); ++axis) {
      const Dims own = rule.arrays.empty() ? Dims() : rule.arrays[array][axis];
      if (own.size() == 1) {
        factors[own[0]].axes.emplace_back(arrays[array], axis);
        factors[own[0]].is_in_updates |= array == updates_of(node);
        continue;
      }
      couple(class_of(arrays[array], axis), coupling_by(node.op));
      for (const int64_t factor : own) factors[factor].is_in_part = true;
    }
  }
  for (size_t i = 0; i < factors.size(); ++i) {
    const auto& [axes, is_in_part, is_in_updates] = factors[i];
    // An update is parallel along an axis where it writes one position, but that is no member's
    // own.
    const bool is_independent = rule.factors[i].kind == Factor::Kind::Parallel && !is_in_part &&
                                rule.factors[i].most_tiles > 1 &&
                                (is_in_updates || updates_of(node) < 0);
    for (const auto& [value, axis] : axes) {
      unite(class_of(value, axis), class_of(axes[0].first, axes[0].second));
      if (!is_independent) couple(class_of(value, axis), coupling_by(node.op));
    }
  }
}

}  // namespace tenfold::passes
