#include "plan/roots.h"

#include <algorithm>
#include <ranges>
#include <unordered_set>

#include "ir/axes.h"
#include "ir/cost.h"
#include "ir/element_type.h"
#include "ir/fusion.h"
#include "ir/op_info.h"
#include "ir/patterns.h"
#include "ir/shifts.h"
#include "plan/tuning.h"
#include "support/fail.h"
#include "support/numbers.h"

namespace tenfold::plan {
namespace {

/// What a node's users ask of it.
struct Demand {
  /// A hash of the root that asks, and of the way by which its points map to the node's.
  size_t reader = 0;
  /// Several readers ask, each of which would have its own copy of the code.
  bool is_shared = false;
  /// One reader would compute some element more than once, as through a broadcast.
  bool is_repeated = false;
  /// Set if some user cannot do without it in memory.
  Reason required = Reason::Fused;
  /// False if only stored lookups read it. They run before an update of its source; others may not.
  bool is_read_late = false;
  /// Some reader is not a map that runs along the node's rows, and so cannot peel their borders.
  bool is_read_across = false;
  /// How many copies of the node's code the short reductions above it would make.
  int64_t copies = 1;
  int depth = 0;

  void merge(const Demand& other) {
    is_repeated = is_repeated || other.is_repeated;
    is_read_late = is_read_late || other.is_read_late;
    is_read_across = is_read_across || other.is_read_across;
    is_shared = is_shared || other.is_shared || (reader != 0 && reader != other.reader);
    reader = other.reader;
    copies = std::max(copies, other.copies);
    depth = std::max(depth, other.depth);
  }
};

/// Reading it through is as cheap as reading a copy.
bool is_free(const Node& node) {
  const bool widens = node.op == Op::Convert &&
                      byte_width(node.shape().type()) > byte_width(node.operands[0].type());
  return has_trait(node.op, kView) || node.op == Op::Iota || node.op == Op::DynamicSlice || widens;
}

bool is_lookup(const Node& node) {
  return node.op == Op::DynamicSlice || node.op == Op::Gather;
}

class RootFinder {
 public:
  RootFinder(const Function& function, const Target& target)
      : function_(function),
        target_(target),
        demands_(function.nodes.size()),
        recompute_costs_(function.nodes.size()),
        anchors_(function.nodes.size()),
        is_overwritten_(function.nodes.size()) {}

  std::vector<Reason> run() {
    for (const auto& node : function_.nodes) {
      for (Value array : overwritten_arrays(*node)) is_overwritten_[array.node->id] = true;
    }
    const std::vector<Reason> reasons = choose_roots();
    // With a large tanh(x) stored in any case, 1 + tanh(x) is cheap and needs no array of its own.
    // So such anchors are kept, and the rest is chosen again.
    for (const auto& node : function_.nodes) {
      if (has_trait(node->op, kElementwise) && has_trait(node->op, kCostly) &&
          node->shape().byte_size() >= tuning::kAnchorBytes) {
        anchors_[node->id] = reasons[node->id];
      }
    }
    return std::ranges::all_of(anchors_, is_fused) ? reasons : choose_roots();
  }

 private:
  static constexpr int kNeverRecomputed = tuning::kRecomputedOps + 1;

  static bool is_fused(Reason reason) { return reason == Reason::Fused; }

  std::vector<Reason> choose_roots() {
    for (const auto& node : function_.nodes) {
      demands_[node->id] = {.required = anchors_[node->id]};
      recompute_costs_[node->id] = is_fused(anchors_[node->id]) ? recompute_cost(*node) : 0;
    }
    for (Value result : function_.results) demands_[result.node->id].required = Reason::Result;
    std::vector<Reason> reasons(function_.nodes.size());
    for (const auto& node : std::views::reverse(function_.nodes)) {
      reasons[node->id] = reason_to_store(*node);
      pass_demand_on(*node, !is_fused(reasons[node->id]));
    }
    return reasons;
  }

  /// A node is stored if it must be, if that gives better code, or if fusing it would repeat work.
  Reason reason_to_store(const Node& node) const {
    for (const auto rule :
         {&RootFinder::necessity, &RootFinder::better_code, &RootFinder::repeated_work}) {
      if (const Reason reason = (this->*rule)(node); !is_fused(reason)) return reason;
    }
    return Reason::Fused;
  }

  Reason necessity(const Node& node) const {
    if (node.op == Op::Parameter || node.op == Op::Constant) return Reason::Given;
    if (!is_fusible(node)) return Reason::NotFusible;
    const Demand& demand = demands_[node.id];
    return demand.depth > tuning::kFusedDepth ? Reason::TooDeep : demand.required;
  }

  Reason better_code(const Node& node) const {
    const bool is_piecewise = node.op == Op::Pad || node.op == Op::Concatenate;
    if (is_piecewise && !pads_rows(node) && !rotates_rows(node) && !is_stencil_input(node))
      return Reason::Piecewise;
    if (is_copied_out(node) && (is_lookup(node) || demands_[node.id].is_read_late))
      return Reason::CopiedOut;
    // Registers cost nothing to fill, but a view or an iota has no code to share.
    const bool has_code = !has_trait(node.op, kView) && node.op != Op::Iota;
    return has_code && is_tiny(target_, node) ? Reason::Tiny : Reason::Fused;
  }

  Reason repeated_work(const Node& node) const {
    if (is_free(node) || pads_rows(node)) return Reason::Fused;
    const Demand& demand = demands_[node.id];
    if (demand.is_repeated || demand.copies > kInlinedTerms * kInlinedTerms)
      return Reason::Repeated;
    // Storing a negation's operand instead serves these readers as well, and may serve others.
    const bool is_dear =
        node.op != Op::Negate && recompute_costs_[node.id] > tuning::kRecomputedOps;
    return demand.is_shared && is_dear ? Reason::Shared : Reason::Fused;
  }

  /// A large pad under windows that adds only whole rows. A test for each row beats a copy.
  bool pads_rows(const Node& node) const {
    if (node.op != Op::Pad || !demands_[node.id].is_repeated ||
        node.shape().byte_size() < tuning::kFusedPadBytes) {
      return false;
    }
    return operand_axes(node)[0].back() >= 0 && node.shape().dims().back() > tuning::kFusedPadRow;
  }

  /// A roll of a large array by whole rows. Reading both slices and choosing one beats a copy.
  bool rotates_rows(const Node& node) const {
    if (node.op != Op::Concatenate || node.operands.size() != 2) return false;
    const Node& first = *node.operands[0].node;
    const Node& second = *node.operands[1].node;
    const Shape& shape = node.shape();
    return first.op == Op::Slice && second.op == Op::Slice &&
           first.operands[0] == second.operands[0] &&
           shape.byte_size() > target_.first_cache_bytes &&
           node.attributes.integer(Attr::Axis) < shape.rank() - 1 &&
           shape.dims().back() * byte_width(shape.type()) >= target_.line_bytes;
  }

  /// A shift that maps read along its rows. They peel the borders, and read the rest in place.
  bool is_stencil_input(const Node& node) const {
    const Demand& demand = demands_[node.id];
    return !demand.is_read_across && !demand.is_repeated && is_large_shift(node);
  }

  static bool is_large_shift(const Node& node) {
    return shifted_array(node) && node.shape().element_count() >= tuning::kFusedShiftElements;
  }

  /// The cheap ops between the node and values that are stored in any case. Reading two whole
  /// arrays again is worse than storing one.
  int recompute_cost(const Node& node) const {
    if (!is_fusible(node) || is_tiny(target_, node)) return 0;
    if (is_free(node)) {
      const bool is_source = node.operands.empty() || reuses_operand(node, 0);
      return is_source ? 0 : recompute_costs_[node.operands[0].node->id];
    }
    if (is_large_shift(node)) {
      // Where the shift is shared its array is too, and is then stored if it is dear.
      const int cost = recompute_costs_[shifted_array(node)->node->id];
      return cost > tuning::kRecomputedOps ? 1 : cost + 1;
    }
    if (!has_trait(node.op, kElementwise) || has_trait(node.op, kCostly)) return kNeverRecomputed;
    int cost = 1;
    std::vector<Value> whole_arrays;
    for (Value operand : node.operands) {
      cost += recompute_costs_[operand.node->id];
      const bool is_small = operand.op() == Op::Broadcast || operand.op() == Op::Iota;
      if (!is_small && std::ranges::count(whole_arrays, operand) == 0)
        whole_arrays.push_back(operand);
    }
    if (whole_arrays.size() > 1) cost += tuning::kRecomputedOps;
    return std::min(cost, kNeverRecomputed);
  }

  /// In `y = x[i]; x[j] = z; f(y)`, a fused y would keep x from being updated in place. So a small
  /// part of such an array is copied out first.
  bool is_copied_out(const Node& node) const {
    if (node.op != Op::Slice && !is_lookup(node)) return false;
    Value array = node.operands[0];
    if (2 * node.shape().element_count() > array.shape().element_count()) return false;
    for (int depth = 0; depth < tuning::kFusedDepth; ++depth) {
      if (is_overwritten_[array.node->id]) return true;
      if (!is_lookup(node) || !has_trait(array.op(), kView)) break;
      array = array.node->operands[0];
    }
    return false;
  }

  void pass_demand_on(const Node& node, bool root) {
    Demand own = root ? Demand{.reader = hash_combine(1, node.id + 2)} : demands_[node.id];
    ++own.depth;
    if (root) own.is_read_across = !is_fusible(node) || is_tiny(target_, node);
    if (root || !has_trait(node.op, kView))
      own.is_read_late = !is_lookup(node) || !is_copied_out(node);
    if (node.op == Op::Reduce && is_fusible(node)) own.copies *= product(reduced_dims(node));
    const size_t overwritten = is_fusible(node) ? 0 : overwritten_operands(node).size();
    for (size_t i = 0; i < node.operands.size(); ++i) {
      Demand passed = own;
      if (!has_trait(node.op, kElementwise) && node.op != Op::BitcastConvert) {
        // A variadic reduce reads all its operands at one point.
        const size_t way = node.op == Op::Reduce ? 0 : i;
        passed.reader = hash_combine(hash_combine(own.reader, node.id), way);
        passed.is_repeated = own.is_repeated || reuses_operand(node, i);
        passed.is_read_across = own.is_read_across || !row_offset(node, i);
      }
      if (node.op == Op::BitcastConvert) passed.is_read_across = true;
      Demand& demand = demands_[node.operands[i].node->id];
      demand.merge(passed);
      if (is_control(node.op)) {
        demand.required = Reason::ControlOperand;
      } else if (node.op == Op::OptimizationBarrier) {
        demand.required = Reason::BarrierOperand;
      } else if (i < overwritten ||
                 (overwritten > 0 && may_read_overwritten(node, node.operands[i]))) {
        demand.required = Reason::UpdateOperand;
      }
    }
  }

  /// Whether fusing `value` into an update could make it read what the update overwrites.
  bool may_read_overwritten(const Node& update, Value value) const {
    constexpr size_t kMostNodesToSearch = 512;
    const std::span<const Value> targets = overwritten_operands(update);
    std::unordered_set<const Node*> seen;
    std::vector<Value> pending = {value};
    while (!pending.empty() && seen.size() < kMostNodesToSearch) {
      const Value next = pending.back();
      pending.pop_back();
      if (std::ranges::count(targets, next) > 0) return true;
      const Node& node = *next.node;
      const bool may_be_fused =
          is_fusible(node) && (has_trait(node.op, kView) || !is_tiny(target_, node));
      if (!may_be_fused || !seen.insert(&node).second) continue;
      pending.insert(pending.end(), node.operands.begin(), node.operands.end());
    }
    return !pending.empty();
  }

  const Function& function_;
  const Target& target_;
  std::vector<Demand> demands_;
  std::vector<int> recompute_costs_;
  std::vector<Reason> anchors_;
  std::vector<bool> is_overwritten_;
};

/// Such a region has loops of its own, and is not worth unrolling.
bool has_costly_combiner(const Node& node) {
  return node.op == Op::Reduce && !is_fusible(node) && !is_expression(*node.regions[0]);
}

}  // namespace

std::string_view to_string(Reason reason) {
  switch (reason) {
    case Reason::Fused: break;
    case Reason::Given: return "it is given";
    case Reason::NotFusible: return "it cannot be computed an element at a time";
    case Reason::Result: return "it is a result";
    case Reason::ControlOperand: return "a loop, a branch or the host reads it";
    case Reason::BarrierOperand: return "a barrier waits for it";
    case Reason::UpdateOperand: return "an update overwrites it or its source";
    case Reason::TooDeep: return "the fused expression would be too deep";
    case Reason::Piecewise: return "its pieces get loops of their own";
    case Reason::CopiedOut: return "its source can then be updated in place";
    case Reason::Tiny: return "it fits in registers";
    case Reason::Repeated: return "its reader would compute each element many times";
    case Reason::Shared: return "several readers would each compute it";
  }
  TENFOLD_UNREACHABLE();
}

std::vector<Reason> find_roots(const Function& function, const Target& target) {
  return RootFinder(function, target).run();
}

bool is_tiny(const Target& target, const Node& node) {
  const bool sums = node.op == Op::Reduce || node.op == Op::Dot;
  if (!sums && !is_fusible(node)) return false;
  if (!std::ranges::all_of(node.shapes,
                           [&](const Shape& shape) { return target.is_tiny(shape); })) {
    return false;
  }
  if (sums) {
    if (has_costly_combiner(node) || is_pairwise_reduction(node)) return false;
    // Terms that are fused in would be unrolled too.
    const auto is_cheap_to_read = [&](Value operand) {
      return !is_fusible(*operand.node) || is_free(*operand.node) ||
             target.is_tiny(operand.shape());
    };
    return step_count(node) <= tuning::kUnrolledTerms &&
           std::ranges::all_of(node.operands, is_cheap_to_read);
  }
  return cost_of(node) < kCostlyOp ||
         target.register_count(node.shape()) <= target.costly_registers;
}

bool is_pairwise_reduction(const Node& node) {
  return node.op == Op::Reduce &&
         needs_pairwise_order(*node.regions[0], product(reduced_dims(node)));
}

bool is_control(Op op) {
  return op == Op::While || op == Op::Tiles || op == Op::Conditional || op == Op::CustomCall ||
         op == Op::Check || op == Op::AfterAll || has_trait(op, kDevice);
}

int cost_of(const Node& node) {
  return has_costly_combiner(node) ? tuning::kOutlinedCost : instructions_per_step(node.op);
}

std::span<const Value> overwritten_operands(const Node& node) {
  const bool overwrites =
      node.op == Op::DynamicUpdateSlice || node.op == Op::Scatter || node.op == Op::While;
  return std::span(node.operands).first(overwrites ? node.shapes.size() : 0);
}

std::vector<Value> overwritten_arrays(const Node& node) {
  const std::span<const Value> operands = overwritten_operands(node);
  std::vector<Value> arrays;
  for (size_t i = 0; i < operands.size(); ++i) {
    if (node.op != Op::While || !is_invariant(node, i)) arrays.push_back(operands[i]);
  }
  if (node.op == Op::Conditional) {
    std::unordered_set<int64_t> sizes;
    for (const Shape& shape : node.shapes) {
      if (shape.element_count() > kTinyElements) sizes.insert(shape.byte_size());
    }
    for (Value operand : node.operands) {
      if (sizes.contains(operand.shape().byte_size())) arrays.push_back(operand);
    }
  }
  for (size_t i = 0, count = arrays.size(); i < count; ++i) {
    if (arrays[i].op() == Op::Reshape) arrays.push_back(arrays[i].node->operands[0]);
  }
  return arrays;
}

}  // namespace tenfold::plan
