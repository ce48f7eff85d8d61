// Arrays are slots, and ops are edges between them. A slot's sharding only ever gains digits, at
// the low end of an axis, so the work is bounded by the size of the graph times that of the mesh.

#include "passes/partition/propagate.h"

#include <algorithm>
#include <set>

#include "ir/op_info.h"
#include "passes/arrays.h"
#include "passes/partition/annotations.h"
#include "passes/partition/factors.h"
#include "support/numbers.h"

namespace tenfold::passes::partition {
namespace {

struct Slot {
  Dims dims;
  Sharding sharding;
  /// The axes that may gain digits.
  Dims open_axes;
  /// The digits of the manual computations around it.
  Digits forbidden;
  /// Whether the program says if it is unreduced.
  bool is_stated = false;
  Dims edges = {};
};

/// What is sure goes first, so that a guess never takes the digits that a fact needs.
enum class Urgency : uint8_t {
  Exact,     ///< Through an op that only renames or maps its array.
  Forward,   ///< From any op's operands to its results.
  Anywhere,  ///< Also back and sideways, and from what is broadcast.
};

struct Edge {
  AxisRule rule;
  Dims slots;
  size_t first_result;
  Urgency urgency;
  /// Whether all its slots are one array, whose terms may then stay apart.
  bool is_identity = false;
  /// Whether its first slot is a table. However large that is, only the rows that are read move.
  bool is_look_up = false;
};

Urgency urgency_of(const Node& node) {
  if (has_trait(node.op, kElementwise) || node.op == Op::Reshape || node.op == Op::Transpose)
    return Urgency::Exact;
  if (node.op != Op::Broadcast) return Urgency::Forward;
  const bool repeats = node.shape().element_count() > node.operands[0].shape().element_count();
  return repeats ? Urgency::Anywhere : Urgency::Exact;
}

class Propagation {
 public:
  explicit Propagation(const Mesh& mesh) : mesh_(mesh) {}

  Preferences run(const Program& program) {
    const Function& entry = *program.entry;
    const Dims parameters = add_leaves(entry.parameters, declared_parameters(program));
    const Dims results = add_leaves(entry.results, declared_results(program));
    link(add_function(entry, parameters, {}), results);
    for (int64_t edge = 0; edge < std::ssize(edges_); ++edge) schedule(edge);
    while (!pending_.empty()) {
      const auto [urgency, edge] = pending_.extract(pending_.begin()).value();
      spread(edges_[edge], urgency);
    }

    Preferences preferences{.results = shardings_of(results)};
    for (const auto& [node, slots] : slots_of_) preferences.nodes[node] = shardings_of(slots);
    return preferences;
  }

 private:
  std::vector<Sharding> shardings_of(const Dims& slots) const {
    std::vector<Sharding> shardings;
    for (const int64_t slot : slots) shardings.push_back(slots_[slot].sharding);
    return shardings;
  }

  Dims slots_of(const Values& values) const {
    Dims slots;
    for (const Value value : values) slots.push_back(slots_of_.at(value.node)[value.index]);
    return slots;
  }

  Dims add_slots(const Values& values, const Digits& forbidden) {
    const Dims added = sequence(std::ssize(values), std::ssize(slots_));
    for (const Value value : values) {
      slots_.push_back(
          {value.dims(), Sharding::replicated(value.rank()), sequence(value.rank()), forbidden});
    }
    return added;
  }

  /// The slot takes as much of a stated sharding as divides its axes.
  void state(int64_t index, const std::optional<Sharding>& sharding, Dims open_axes) {
    Slot& slot = slots_[index];
    if (sharding) extend(slot, *sharding, true);
    slot.open_axes = std::move(open_axes);
    slot.is_stated = true;
  }

  Dims add_leaves(const Values& leaves, const Declared& declared) {
    Dims slots = add_slots(leaves, {});
    for (size_t i = 0; i < slots.size(); ++i) {
      if (const std::optional<Tiling>& tiling = declared[i])
        state(slots[i], mesh_.exact_sharding_of(*tiling, leaves[i].dims()), {});
    }
    return slots;
  }

  void add_edge(Edge edge) {
    for (const int64_t slot : edge.slots) slots_[slot].edges.push_back(std::ssize(edges_));
    edges_.push_back(std::move(edge));
  }

  /// Joins each slot with the one at the same position.
  void link(const Dims& from, const Dims& to) {
    for (size_t i = 0; i < from.size(); ++i)
      add_edge(
          {AxisRule::alike(slots_[from[i]].dims, 2), {from[i], to[i]}, 1, Urgency::Exact, true});
  }

  /// Returns the slots of its results.
  Dims add_function(const Function& function, const Dims& parameters, const Digits& manual) {
    for (size_t i = 0; i < parameters.size(); ++i)
      slots_of_[function.parameters[i].node] = {parameters[i]};
    for (const auto& node : function.nodes) {
      if (node->op == Op::Parameter) continue;
      slots_of_[node.get()] = add_slots(results_of(*node), manual);
      add_node(*node, slots_of(node->operands), slots_of(results_of(*node)), manual);
    }
    return slots_of(function.results);
  }

  void add_node(const Node& node, const Dims& operands, const Dims& results, const Digits& manual) {
    switch (node.op) {
      case Op::Constant: return state(results[0], std::nullopt, {});
      case Op::OptimizationBarrier: return link(operands, results);
      case Op::ShardingConstraint:
        state(results[0], mesh_.sharding_of(constraint_of(node, mesh_.partitions())),
              node.attributes.list(Attr::OpenAxes));
        return link(operands, results);
      case Op::While:
        link(operands, results);
        add_function(*node.regions[0], results, manual);
        return link(add_function(*node.regions[1], results, manual), results);
      case Op::Conditional: return add_branches(node, results, manual);
      case Op::ManualComputation: return add_manual(node, operands, results, manual);
      default:
        return add_edge({.rule = axis_rule(node),
                         .slots = joined(operands, results),
                         .first_result = operands.size(),
                         .urgency = urgency_of(node),
                         .is_look_up = node.op == Op::Gather});
    }
  }

  void add_branches(const Node& node, const Dims& results, const Digits& manual) {
    const std::vector<Values> arguments = branch_arguments(node);
    for (size_t i = 0; i < arguments.size(); ++i) {
      const Dims parameters = add_slots(arguments[i], manual);
      link(slots_of(arguments[i]), parameters);
      link(add_function(*node.regions[i], parameters, manual), results);
    }
  }

  void add_manual(const Node& node, const Dims& operands, const Dims& results,
                  const Digits& manual) {
    const ManualRegion region(mesh_, node);
    const Function& body = *node.regions[0];
    const Digits inner_manual = joined(without(manual, region.digits), region.digits);
    const Dims entering = add_slots(node.operands, manual);
    const Dims parameters = add_slots(body.parameters, inner_manual);
    const Dims parts = add_function(body, parameters, inner_manual);
    link(operands, entering);
    for (size_t i = 0; i < entering.size(); ++i)
      cross(region, region.operands[i], entering[i], parameters[i]);
    for (size_t i = 0; i < results.size(); ++i)
      cross(region, region.results[i], results[i], parts[i]);
  }

  /// Each axis of the whole is a manual factor, and below it the part's axis.
  void cross(const ManualRegion& region, const Crossing& crossing, int64_t whole, int64_t part) {
    state(whole, crossing.sharding, slots_[whole].open_axes);
    slots_[whole].forbidden = joined(slots_[whole].forbidden, region.digits);
    AxisRule rule = AxisRule::alike(slots_[part].dims, 2);
    for (size_t axis = 0; axis < slots_[whole].dims.size(); ++axis) {
      Dims& factors = rule.arrays[0][axis];
      factors.insert(factors.begin(), std::ssize(rule.factors));
      const int64_t tiles =
          slots_[whole].dims[axis] / std::max<int64_t>(slots_[part].dims[axis], 1);
      rule.factors.push_back({tiles, Factor::Kind::Parallel});
    }
    add_edge({std::move(rule), {whole, part}, 1, Urgency::Exact});
  }

  void schedule(int64_t edge) {
    const Urgency urgency = edges_[edge].urgency;
    pending_.emplace(urgency, edge);
    if (urgency == Urgency::Forward) pending_.emplace(Urgency::Anywhere, edge);
  }

  /// Returns whether the slot gained anything.
  bool extend(Slot& slot, const Sharding& offered, bool with_terms) const {
    const size_t before = slot.sharding.used().size();
    for (const int64_t axis : slot.open_axes) {
      Digits& own = slot.sharding.axes[axis];
      if (!starts_with(offered.axes[axis], own)) continue;
      for (const int64_t digit : without(offered.axes[axis], own)) {
        const bool is_free =
            !contains(slot.forbidden, digit) && !contains(slot.sharding.used(), digit);
        if (!is_free || slot.dims[axis] % (mesh_.size(own) * mesh_.size(digit)) != 0) break;
        own.push_back(digit);
      }
    }
    if (with_terms && slot.sharding.unreduced.empty())
      slot.sharding.unreduced =
          without(offered.unreduced, joined(slot.sharding.tiled(), slot.forbidden));
    return slot.sharding.used().size() > before;
  }

  void spread(const Edge& edge, Urgency urgency) {
    const auto slot = [&](int64_t array) -> Slot& { return slots_[edge.slots[array]]; };
    Dims sources = sequence(std::ssize(edge.slots));
    std::erase_if(sources, [&](int64_t array) { return slot(array).sharding.used().empty(); });
    if (sources.empty()) return;
    // Where arrays disagree, it is cheaper to move the smaller.
    std::ranges::stable_sort(sources, std::greater(), [&](int64_t array) {
      return edge.is_look_up && array == 0 ? 0 : product(slot(array).dims);
    });

    Assignment assignment(mesh_, edge.rule);
    for (const Factor::Kind kind :
         {Factor::Kind::Parallel, Factor::Kind::Whole, Factor::Kind::Reduced}) {
      for (const int64_t array : sources) assignment.adopt(array, slot(array).sharding, kind);
    }
    assignment.drop_gaps();
    const size_t first = urgency == Urgency::Forward ? edge.first_result : 0;
    for (auto array = static_cast<int64_t>(first); array < std::ssize(edge.slots); ++array) {
      Sharding offered = assignment.sharding(array);
      if (edge.is_identity) offered.unreduced = slot(1 - array).sharding.unreduced;
      if (!extend(slot(array), offered, !slot(array).is_stated)) continue;
      for (const int64_t neighbour : slot(array).edges) schedule(neighbour);
    }
  }

  const Mesh& mesh_;
  std::vector<Slot> slots_;
  std::vector<Edge> edges_;
  std::unordered_map<const Node*, Dims> slots_of_;
  std::set<std::pair<Urgency, int64_t>> pending_;
};

}  // namespace

Preferences propagate(const Mesh& mesh, const Program& program) {
  return Propagation(mesh).run(program);
}

}  // namespace tenfold::passes::partition
