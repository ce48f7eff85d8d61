#include "lower/plan/roots.h"

#include <algorithm>
#include <ranges>
#include <unordered_set>

#include "ir/element_type.h"
#include "ir/op_info.h"
#include "ir/patterns.h"
#include "lower/evaluator.h"
#include "lower/plan/axis_map.h"
#include "lower/plan/stage.h"
#include "lower/tuning.h"
#include "lower/views.h"
#include "support/numbers.h"

namespace tenfold::lower {
namespace {

/// What a node's users ask of it.
struct Demand {
  /// Names the root that asks and the way by which it maps its points to the node's.
  size_t reader = 0;
  /// Several readers ask, each of which would have its own copy.
  bool is_shared = false;
  /// One reader would compute some element more than once.
  bool is_repeated = false;
  bool needs_storage = false;
  /// Not every reader is a lookup that is copied out.
  bool is_read_late = false;
  /// How many copies of the node's code the short reductions above it would make.
  int64_t copies = 1;
  int depth = 0;

  void merge(const Demand& other) {
    is_repeated = is_repeated || other.is_repeated;
    is_read_late = is_read_late || other.is_read_late;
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

/// Two slices of one large array, joined in whole rows. Reading both and choosing between them is
/// cheaper than a copy.
bool rotates_rows(const Node& node) {
  if (node.op != Op::Concatenate || node.operands.size() != 2) return false;
  const Node& first = *node.operands[0].node;
  const Node& second = *node.operands[1].node;
  const Shape& shape = node.shape();
  return first.op == Op::Slice && second.op == Op::Slice &&
         first.operands[0] == second.operands[0] && shape.byte_size() > tuning::kTileBytes &&
         node.attributes.integer(Attr::Axis) < shape.rank() - 1 &&
         shape.dims().back() * byte_width(shape.type()) >= tuning::kMinorTileBytes;
}

/// Whether a pad is large and adds only whole rows, so that a test for each row is better than a
/// copy.
bool pads_rows_of_large_array(const Node& node) {
  if (node.op != Op::Pad || node.shape().byte_size() < tuning::kFusedPadBytes) return false;
  const int64_t last = node.shape().rank() - 1;
  return operand_axis(node, 0, last) == last &&
         node.shape().dim(last) > tuning::kShortAxis * tuning::kShortAxis;
}

class RootFinder {
 public:
  RootFinder(const Function& function, const kernel::Target& target)
      : function_(function),
        target_(target),
        demands_(function.nodes.size()),
        recompute_costs_(function.nodes.size()),
        is_pinned_(function.nodes.size()),
        is_overwritten_(function.nodes.size()) {}

  std::vector<bool> run() {
    for (const auto& node : function_.nodes) {
      for (Value array : overwritten_arrays(*node)) is_overwritten_[array.node->id] = true;
    }
    std::vector<bool> roots = choose_roots();
    // With a large tanh(x) stored in any case, 1 + tanh(x) is cheap and needs no array of its own.
    for (const auto& node : function_.nodes) {
      is_pinned_[node->id] = roots[node->id] && has_trait(node->op, kElementwise) &&
                             has_trait(node->op, kCostly) &&
                             node->shape().byte_size() >= tuning::kReleasedBytes;
    }
    if (std::ranges::count(is_pinned_, true) > 0) roots = choose_roots();
    return roots;
  }

 private:
  static constexpr int kNeverRecomputed = tuning::kRecomputedOps + 1;

  std::vector<bool> choose_roots() {
    for (const auto& node : function_.nodes) {
      demands_[node->id] = {.needs_storage = is_pinned_[node->id]};
      recompute_costs_[node->id] = is_pinned_[node->id] ? 0 : recompute_cost(*node);
    }
    for (Value result : function_.results) demands_[result.node->id].needs_storage = true;
    std::vector<bool> roots(function_.nodes.size());
    for (const auto& node : std::views::reverse(function_.nodes)) {
      roots[node->id] = is_root(*node);
      pass_demand_on(*node, roots[node->id]);
    }
    return roots;
  }

  /// The cheap ops between the node and values that are stored in any case. Reading two whole
  /// arrays again is worse than storing one.
  int recompute_cost(const Node& node) const {
    if (!is_fusible(node) || is_tiny(target_, node)) return 0;
    if (is_free(node)) {
      const bool is_source = node.operands.empty() || reuses_operand(node, 0);
      return is_source ? 0 : recompute_costs_[node.operands[0].node->id];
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

  /// A small part is copied out, rather than keep the whole array from being updated in place.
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

  bool is_root(const Node& node) const {
    const Demand& demand = demands_[node.id];
    if (!is_fusible(node) || demand.needs_storage || demand.depth > tuning::kFusedDepth)
      return true;
    if (demand.is_repeated && pads_rows_of_large_array(node)) return false;
    // Their pieces get loops of their own.
    if (node.op == Op::Pad || (node.op == Op::Concatenate && !rotates_rows(node))) return true;
    if (is_copied_out(node) && (node.op != Op::Slice || demand.is_read_late)) return true;
    if (has_trait(node.op, kView) || node.op == Op::Iota) return false;
    if (is_tiny(target_, node)) return true;
    if (is_free(node)) return false;
    if (demand.is_repeated || demand.copies > tuning::kInlinedTerms * tuning::kInlinedTerms)
      return true;
    // Storing its operand instead serves these readers as well, and may serve others.
    if (node.op == Op::Negate) return false;
    return demand.is_shared && recompute_costs_[node.id] > tuning::kRecomputedOps;
  }

  void pass_demand_on(const Node& node, bool root) {
    Demand own = root ? Demand{.reader = hash_combine(1, node.id + 2)} : demands_[node.id];
    ++own.depth;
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
      }
      Demand& demand = demands_[node.operands[i].node->id];
      demand.merge(passed);
      if (is_control(node.op) || i < overwritten ||
          (overwritten > 0 && may_read_overwritten(node, node.operands[i]))) {
        demand.needs_storage = true;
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
  const kernel::Target& target_;
  std::vector<Demand> demands_;
  std::vector<int> recompute_costs_;
  std::vector<bool> is_pinned_;
  std::vector<bool> is_overwritten_;
};

/// Such a region has loops of its own, and is not worth unrolling.
bool has_costly_combiner(const Node& node) {
  return node.op == Op::Reduce && !is_fusible(node) && !is_expression(*node.regions[0]);
}

}  // namespace

std::vector<bool> find_roots(const Function& function, const kernel::Target& target) {
  return RootFinder(function, target).run();
}

bool is_tiny(const kernel::Target& target, const Node& node) {
  const bool sums = node.op == Op::Reduce || node.op == Op::Dot;
  if (!sums && !is_fusible(node)) return false;
  if (!std::ranges::all_of(node.shapes,
                           [&](const Shape& shape) { return is_tiny(target, shape); })) {
    return false;
  }
  if (sums) {
    if (has_costly_combiner(node) || is_pairwise_reduction(node)) return false;
    // Terms that are fused in would be unrolled too.
    const auto is_cheap_to_read = [&](Value operand) {
      return !is_fusible(*operand.node) || is_free(*operand.node) ||
             is_tiny(target, operand.shape());
    };
    return step_count(node) <= tuning::kUnrolledTerms &&
           std::ranges::all_of(node.operands, is_cheap_to_read);
  }
  return cost_of(node) < kCostlyOp ||
         register_count(target, node.shape()) <= tuning::kCostlyRegisters;
}

bool is_pairwise_reduction(const Node& node) {
  return node.op == Op::Reduce &&
         needs_pairwise_order(*node.regions[0], product(reduced_dims(node)));
}

bool is_control(Op op) {
  return op == Op::While || op == Op::Conditional || op == Op::CustomCall || op == Op::Check ||
         op == Op::AfterAll || has_trait(op, kDevice);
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
  std::vector<Value> arrays(operands.begin(), operands.end());
  if (node.op == Op::Conditional) {
    std::unordered_set<int64_t> sizes;
    for (const Shape& shape : node.shapes) {
      if (shape.element_count() > tuning::kTinyElements) sizes.insert(shape.byte_size());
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

}  // namespace tenfold::lower
