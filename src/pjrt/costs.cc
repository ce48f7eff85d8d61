#include "pjrt/costs.h"

#include <algorithm>
#include <unordered_map>

#include "ir/cost.h"
#include "ir/op_info.h"

namespace tenfold::pjrt {
namespace {

/// How often a node applies regions that work on scalars. Zero if its regions work on arrays.
double scalar_applications(const Node& node) {
  switch (node.op) {
    case Op::Map:
    case Op::Scan:
    case Op::Scatter:
    case Op::SelectAndScatter:
    case Op::Sort: return step_count(node);
    // As XLA counts, the first term of each result is free.
    case Op::Reduce:
    case Op::ReduceWindow:
      return std::max(0.0, step_count(node) - static_cast<double>(node.shape().element_count()));
    default: return 0;
  }
}

double own_bytes(const Node& node) {
  if (node.op == Op::Parameter || node.op == Op::Constant || has_trait(node.op, kView)) return 0;
  double bytes = 0;
  for (Value operand : node.operands) bytes += static_cast<double>(operand.shape().byte_size());
  for (const Shape& shape : node.shapes) bytes += static_cast<double>(shape.byte_size());
  return bytes;
}

void add(Costs& total, const Costs& part) {
  total.flops += part.flops;
  total.transcendentals += part.transcendentals;
  total.bytes_accessed += part.bytes_accessed;
  total.has_loops |= part.has_loops;
}

void take_larger(Costs& largest, const Costs& other) {
  largest.flops = std::max(largest.flops, other.flops);
  largest.transcendentals = std::max(largest.transcendentals, other.transcendentals);
  largest.bytes_accessed = std::max(largest.bytes_accessed, other.bytes_accessed);
  largest.has_loops |= other.has_loops;
}

class Analysis {
 public:
  Costs of(const Function& function) {
    if (const auto found = known_.find(&function); found != known_.end()) return found->second;
    Costs total;
    for (const auto& node : function.nodes) add(total, of(*node));
    return known_[&function] = total;
  }

 private:
  Costs of(const Node& node) {
    if (node.regions.empty()) {
      const double transcendentals = is_transcendental(node.op) ? step_count(node) : 0;
      return {step_count(node) * flops_per_step(node), transcendentals, own_bytes(node)};
    }
    Costs regions = {.has_loops = node.op == Op::While};
    for (const FunctionPtr& region : node.regions) {
      (node.op == Op::Conditional ? take_larger : add)(regions, of(*region));
    }
    const double times = scalar_applications(node);
    if (times == 0) return regions;
    return {regions.flops * times, regions.transcendentals * times, own_bytes(node),
            regions.has_loops};
  }

  std::unordered_map<const Function*, Costs> known_;
};

}  // namespace

Costs costs_of(const Function& function) {
  return Analysis().of(function);
}

}  // namespace tenfold::pjrt
