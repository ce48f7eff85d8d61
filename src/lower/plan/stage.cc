#include "lower/plan/stage.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <set>
#include <utility>

#include "ir/element_type.h"
#include "ir/graph_builder.h"
#include "ir/op_info.h"
#include "lower/evaluator.h"
#include "lower/plan/axis_map.h"
#include "lower/plan/blocks.h"
#include "lower/plan/order.h"
#include "lower/plan/roots.h"
#include "lower/tuning.h"
#include "lower/views.h"
#include "support/numbers.h"

namespace tenfold::lower {
namespace {

bool is_worth_packing(const Node& dot) {
  const DotAxes axes = result_axes(dot);
  const int64_t rows = product(pick(dot.shape().dims(), axes.rows));
  const int64_t columns = product(pick(dot.shape().dims(), axes.columns));
  return rows >= tuning::kPackedRows && columns >= tuning::kPackedColumns &&
         product(reduced_dims(dot)) > tuning::kInlinedTerms &&
         static_cast<double>(rows * columns) * static_cast<double>(product(reduced_dims(dot))) >=
             tuning::kPackedTerms;
}

StageKind kind_of(const Node& node, bool is_tiny, const std::vector<bool>& roots) {
  if (is_control(node.op)) return StageKind::Control;
  if (node.op == Op::Reshape && !is_tiny && roots[node.operands[0].node->id])
    return StageKind::Alias;
  if (is_fusible(node)) return StageKind::Map;
  if (!overwritten_operands(node).empty()) return StageKind::Update;
  if (node.op == Op::Dot && is_worth_packing(node)) return StageKind::Product;
  return node.op == Op::Dot || node.op == Op::Reduce ? StageKind::Reduce : StageKind::Library;
}

/// Updates at different indices along these axes of a scatter never meet.
Dims independent_update_axes(const Node& scatter) {
  const AxisRule rule = axis_rule(scatter);
  const size_t updates = scatter.operands.size() - 1;
  Dims axes = sequence(scatter.operands[updates].rank());
  std::erase_if(axes, [&](int64_t axis) { return !rule.is_parallel(updates, axis); });
  return axes;
}

Dims parallel_axes_of(const Stage& stage) {
  const Node& node = stage.node();
  if (node.op == Op::Scatter) return independent_update_axes(node);
  if (stage.kind == StageKind::Control || stage.kind == StageKind::Alias) return {};
  // A map is cut at the borders of a concatenation, and of a pad's rows, which tiles would blur.
  const int64_t rank = std::ssize(stage.space);
  Dims axes = sequence(rank);
  std::erase_if(axes, [&](int64_t axis) {
    const bool is_op_axis = stage.kind == StageKind::Library || node.op == Op::Concatenate ||
                            (node.op == Op::Pad && axis == rank - 1);
    return stage.space[axis] == 1 || (is_op_axis && operand_axis(node, 0, axis) < 0);
  });
  return axes;
}

/// Walks the nodes that are fused into a root, to find what it reads and what it costs.
class FusionWalk {
 public:
  FusionWalk(Stage& stage, const std::vector<bool>& roots) : stage_(stage), roots_(roots) {}

  void run() {
    stage_.cost = 0;
    Dims axes = sequence(std::ssize(stage_.space));
    if (stage_.kind == StageKind::Update) axes.assign(axes.size(), -1);
    count_rows_of_blocks();
    visit_operands(stage_.node(), axes, 1);
    // Narrow floats are computed in f32, and one 64-bit index should not halve the lanes.
    stage_.lane_bytes = has_short_float_ ? 4 : std::max(widest_, 1);
  }

 private:
  void count_rows_of_blocks() {
    const Node& node = stage_.node();
    if (stage_.kind != StageKind::Reduce || stage_.is_tiny || node.op != Op::Reduce) return;
    const Node& input = *node.operands[0].node;
    if (node.shapes.size() > 1 || input.op != Op::Reshape || roots_[input.id]) return;
    blocks_ = &input;
    for (int64_t axis = 0; axis < std::ssize(stage_.space); ++axis) {
      const int64_t source = blocked_axis(input, operand_axis(node, 0, axis));
      if (source >= 0) stage_.space[axis] = input.operands[0].dims()[source];
    }
  }

  void note_type(ElementType type) {
    const int bytes = byte_width(real_type(type));
    widest_ = std::max(widest_, bytes);
    has_short_float_ = has_short_float_ || (is_float(real_type(type)) && bytes <= 4);
  }

  void visit_operands(const Node& node, const Dims& axes, int64_t copies) {
    stage_.cost += cost_of(node) * static_cast<int>(copies);
    if (node.op == Op::Reduce && is_fusible(node)) copies *= product(reduced_dims(node));
    for (const Shape& shape : node.shapes) note_type(shape.type());
    for (size_t i = 0; i < node.operands.size(); ++i) {
      const Value operand = node.operands[i];
      Dims mapped = axes;
      for (int64_t& axis : mapped) {
        if (axis < 0) continue;
        axis = &node == blocks_ ? blocked_axis(node, axis) : operand_axis(node, i, axis);
      }
      if (!seen_.emplace(operand.node->id, operand.index, mapped).second) continue;
      if (!roots_[operand.node->id]) {
        visit_operands(*operand.node, mapped, copies);
        continue;
      }
      if (operand.rank() > 0) {
        note_type(operand.type());
        ++stage_.cost;
      }
      stage_.accesses.push_back({operand, std::move(mapped)});
    }
  }

  Stage& stage_;
  const std::vector<bool>& roots_;
  std::set<std::tuple<int, int, Dims>> seen_;
  /// The reshape that cuts a reduction's operand into blocks.
  const Node* blocks_ = nullptr;
  int widest_ = 0;
  bool has_short_float_ = false;
};

/// Each element takes part in a step for every row or column, of every sweep if there are any.
double elimination_work(const Node& node, double lanes) {
  const bool sweeps = node.op == Op::Eigh || node.op == Op::Svd;
  const double step_work =
      (sweeps ? tuning::kJacobiWork : 1) * (is_complex(node.operands[0].type()) ? 4 : 1);
  return step_count(node) * step_work / lanes;
}

double work_of(const Stage& stage, const kernel::Target& target) {
  const Node& node = stage.node();
  const double lanes = static_cast<double>(target.vector_bytes) / stage.lane_bytes;
  const auto points = static_cast<double>(product(stage.space));
  switch (stage.kind) {
    case StageKind::Product:
      return points * static_cast<double>(product(reduced_dims(node))) / lanes;
    case StageKind::Reduce: return step_count(node) * stage.cost / lanes;
    case StageKind::Library: {
      constexpr double kWorkPerElement = 8;
      const auto read = static_cast<double>(node.operands[0].shape().element_count());
      return std::max(points, read) * (node.op == Op::Scan ? 1 : kWorkPerElement) +
             (is_matrix_algorithm(node.op) ? elimination_work(node, lanes) : 0);
    }
    default: return points * (stage.cost + 2) / (node.op == Op::Scatter ? 2 : lanes);
  }
}

Stage stage_of(const Node& node, const std::vector<bool>& roots, const kernel::Target& target) {
  const bool tiny = is_tiny(target, node);
  Stage stage{.kind = kind_of(node, tiny, roots), .nodes = {&node}, .is_tiny = tiny};
  if (stage.kind == StageKind::Update) {
    stage.space = node.operands[node.op == Op::Scatter ? node.operands.size() - 1 : 1].dims();
  } else if (stage.kind != StageKind::Control) {
    stage.space = node.shape().dims();
  }
  if (!tiny) stage.parallel_axes = parallel_axes_of(stage);
  FusionWalk(stage, roots).run();
  stage.work = work_of(stage, target);
  return stage;
}

bool can_share_loop(const Stage& stage) {
  const Op op = stage.node().op;
  return stage.kind == StageKind::Map && !stage.is_tiny && op != Op::Pad && op != Op::Concatenate;
}

/// For each stage, the last of the maps that share its loop. A stage's level counts the edges on
/// the way to it that rule out sharing, so no path between two stages of one level leaves it.
std::vector<size_t> find_shared_loops(const std::vector<Stage>& stages,
                                      const std::vector<int64_t>& stage_by_node) {
  std::vector<size_t> leaders(stages.size());
  std::iota(leaders.begin(), leaders.end(), 0);
  const auto leader_of = [&](size_t stage) {
    while (leaders[stage] != stage) stage = leaders[stage] = leaders[leaders[stage]];
    return stage;
  };
  std::vector<int> levels(stages.size());
  std::vector<int64_t> loop_costs(stages.size());
  for (size_t i = 0; i < stages.size(); ++i) {
    const Stage& stage = stages[i];
    if (stage.earlier_effect != nullptr)
      levels[i] = levels[stage_by_node[stage.earlier_effect->id]] + 1;
    for (const Access& access : stage.accesses) {
      const int64_t producer = stage_by_node[access.source.node->id];
      if (producer < 0) continue;
      const bool may_share = can_share_loop(stage) && can_share_loop(stages[producer]) &&
                             stage.reads_in_place(access) &&
                             loop_costs[leader_of(producer)] < tuning::kSharedLoopCost;
      levels[i] = std::max(levels[i], levels[producer] + (may_share ? 0 : 1));
    }
    loop_costs[i] = stage.cost;
    for (const Access& access : stage.accesses) {
      const int64_t producer = stage_by_node[access.source.node->id];
      if (producer < 0 || levels[producer] != levels[i] || leader_of(producer) == i) continue;
      loop_costs[i] += loop_costs[leader_of(producer)];
      leaders[leader_of(producer)] = i;
    }
  }
  for (size_t i = 0; i < stages.size(); ++i) leaders[i] = leader_of(i);
  return leaders;
}

/// Moves each stage into its leader. The leaders keep their order.
std::vector<Stage> merge_stages(std::vector<Stage> stages, const std::vector<size_t>& leaders) {
  std::map<size_t, Stage> merged;
  for (size_t i = 0; i < stages.size(); ++i) {
    const auto [entry, is_new] = merged.try_emplace(leaders[i]);
    Stage& all = entry->second;
    Stage& stage = stages[i];
    if (is_new) {
      all = std::move(stage);
      continue;
    }
    all.nodes.push_back(&stage.node());
    all.accesses.insert(all.accesses.end(), stage.accesses.begin(), stage.accesses.end());
    all.cost += stage.cost;
    all.work += stage.work;
    all.lane_bytes = all.lane_bytes == 4 ? 4 : std::max(all.lane_bytes, stage.lane_bytes);
  }
  std::vector<Stage> result;
  for (auto& [leader, stage] : merged) result.push_back(std::move(stage));
  return result;
}

std::vector<int64_t> index_by_node(const Function& function, const std::vector<Stage>& stages) {
  std::vector<int64_t> stage_by_node(function.nodes.size(), -1);
  for (int64_t i = 0; i < std::ssize(stages); ++i) {
    for (const Node* node : stages[i].nodes) stage_by_node[node->id] = i;
  }
  return stage_by_node;
}

}  // namespace

std::vector<const Node*> Stage::prerequisites() const {
  std::vector<const Node*> earlier;
  earlier.reserve(accesses.size() + 1);
  for (const Access& access : accesses) earlier.push_back(access.source.node);
  if (earlier_effect != nullptr) earlier.push_back(earlier_effect);
  return earlier;
}

bool Stage::reads_in_place(const Access& access) const {
  if (kind != StageKind::Map || access.source.dims() != space) return false;
  for (int64_t axis = 0; axis < std::ssize(space); ++axis) {
    if (space[axis] > 1 && access.axes[axis] != axis) return false;
  }
  return true;
}

std::vector<Stage> plan_stages(const Function& function, const kernel::Target& target) {
  const std::vector<bool> roots = find_roots(function, target);
  std::vector<Stage> stages;
  const Node* last_effect = nullptr;
  for (const auto& node : function.nodes) {
    const bool is_given = node->op == Op::Parameter || node->op == Op::Constant;
    if (!roots[node->id] || is_given) continue;
    Stage& stage = stages.emplace_back(stage_of(*node, roots, target));
    if (has_effects(*node)) stage.earlier_effect = std::exchange(last_effect, node.get());
  }
  const std::vector<size_t> leaders = find_shared_loops(stages, index_by_node(function, stages));
  stages = merge_stages(std::move(stages), leaders);

  // What only its own stage reads is not stored.
  const std::vector<int64_t> stage_by_node = index_by_node(function, stages);
  std::set<std::pair<int, int>> stored;
  for (Value result : function.results) stored.emplace(result.node->id, result.index);
  std::vector<Predecessors> predecessors(stages.size());
  for (int64_t i = 0; i < std::ssize(stages); ++i) {
    std::erase_if(stages[i].accesses,
                  [&](const Access& access) { return stage_by_node[access.source.node->id] == i; });
    for (const Access& access : stages[i].accesses)
      stored.emplace(access.source.node->id, access.source.index);
    for (const Node* node : stages[i].prerequisites()) {
      if (stage_by_node[node->id] >= 0) predecessors[i].required.push_back(stage_by_node[node->id]);
    }
  }
  std::vector<Stage> ordered;
  for (size_t i : topological_order(predecessors)) {
    Stage& stage = ordered.emplace_back(std::move(stages[i]));
    for (const Node* node : stage.nodes) {
      for (Value result : results_of(*node)) {
        const bool is_optional = stage.kind == StageKind::Map ||
                                 (stage.kind == StageKind::Library && node->shapes.size() > 1);
        if (!is_optional || stored.contains({node->id, result.index})) {
          stage.outputs.push_back(result);
        }
      }
    }
  }
  return ordered;
}

}  // namespace tenfold::lower
