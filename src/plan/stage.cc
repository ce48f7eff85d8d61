#include "plan/stage.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <set>
#include <unordered_set>
#include <utility>

#include "ir/axes.h"
#include "ir/cost.h"
#include "ir/element_type.h"
#include "ir/fusion.h"
#include "ir/graph_builder.h"
#include "ir/op_info.h"
#include "ir/patterns.h"
#include "ir/shifts.h"
#include "plan/order.h"
#include "plan/tuning.h"
#include "support/fail.h"
#include "support/numbers.h"

namespace tenfold::plan {
namespace {

using Roots = std::span<const Reason>;

bool is_root(Roots roots, const Node& node) {
  return roots[node.id] != Reason::Fused;
}

/// The algorithms that serve one op each.
constexpr std::pair<Op, Algorithm> kDedicated[] = {
    {Op::Reduce, Algorithm::Reduce},
    {Op::DynamicUpdateSlice, Algorithm::UpdateSlice},
    {Op::Scatter, Algorithm::Scatter},
    {Op::Scan, Algorithm::Scan},
    {Op::Sort, Algorithm::Sort},
    {Op::TopK, Algorithm::TopK},
    {Op::Fft, Algorithm::Fft},
    {Op::Cholesky, Algorithm::Cholesky},
    {Op::TriangularSolve, Algorithm::TriangularSolve},
    {Op::Lu, Algorithm::Lu},
    {Op::Qr, Algorithm::Qr},
    {Op::HouseholderProduct, Algorithm::HouseholderProduct},
    {Op::Eigh, Algorithm::Eigh},
    {Op::Svd, Algorithm::Svd},
};

bool repays_packing(const Node& dot) {
  const DotAxes axes = result_axes(dot);
  const int64_t rows = product(pick(dot.shape().dims(), axes.rows));
  const int64_t columns = product(pick(dot.shape().dims(), axes.columns));
  const int64_t terms = product(reduced_dims(dot));
  return rows >= tuning::kGemmRows && columns >= tuning::kGemmColumns && terms > kInlinedTerms &&
         static_cast<double>(rows * columns) * static_cast<double>(terms) >= tuning::kGemmTerms;
}

/// Whether the right operand is too large for the cache, and has long rows that run along the
/// result's last axis.
bool suits_gemv(const Node& dot) {
  const Shape& matrix = dot.operands[1].shape();
  return dot.shape().rank() > 0 && matrix.byte_size() >= tuning::kGemvBytes &&
         operand_axes(dot)[1].back() == matrix.rank() - 1 &&
         matrix.dims().back() * byte_width(matrix.type()) >= tuning::kGemvRowBytes / 2;
}

Algorithm algorithm_of(const Node& node, bool is_tiny, Roots roots) {
  if (is_control(node.op)) return Algorithm::Control;
  if (node.op == Op::OptimizationBarrier) return Algorithm::View;
  if (node.op == Op::Reshape && !is_tiny && is_root(roots, *node.operands[0].node))
    return Algorithm::View;
  if (is_fusible(node)) return Algorithm::Map;
  if (node.op == Op::Dot) {
    if (repays_packing(node)) return Algorithm::Gemm;
    return suits_gemv(node) ? Algorithm::Gemv : Algorithm::Reduce;
  }
  const auto* row = std::ranges::find(kDedicated, node.op, &std::pair<Op, Algorithm>::first);
  TENFOLD_ASSERT(row != std::end(kDedicated));
  return row->second;
}

Summation summation_of(const Stage& stage) {
  const Node& node = stage.node();
  const bool is_scan = stage.algorithm == Algorithm::Scan;
  if (!is_scan && stage.algorithm != Algorithm::Reduce) return Summation::Sequential;
  const int64_t terms =
      is_scan ? node.shape().dim(node.attributes.integer(Attr::Axis)) : product(reduced_dims(node));
  const bool is_dot = node.op == Op::Dot;
  if (!is_dot && needs_pairwise_order(*node.regions[0], terms)) return Summation::Pairwise;
  const bool adds_floats = is_float(real_type(node.shape().type())) &&
                           (is_dot || commutative_combiner(*node.regions[0]) == Op::Add);
  const bool is_long = is_scan || (!stage.is_tiny && terms > 2 * tuning::kSequentialTerms);
  return adds_floats && is_long ? Summation::Blocked : Summation::Sequential;
}

/// The axis of a reshape's operand that `axis` counts in blocks, or -1.
int64_t blocked_axis(const Node& reshape, int64_t axis) {
  const Dims& blocked = reshape.shape().dims();
  const Dims& dims = reshape.operands[0].dims();
  const int64_t outer = product(std::span(blocked).first(axis));
  int64_t before = 1;
  for (int64_t i = 0; i < std::ssize(dims) && blocked[axis] > 1; before *= dims[i++]) {
    if (before == outer && dims[i] % blocked[axis] == 0) return i;
  }
  return -1;
}

Dims parallel_axes_of(const Stage& stage) {
  if (stage.algorithm == Algorithm::Control || stage.algorithm == Algorithm::View) return {};
  const Node& node = stage.node();
  const int64_t rank = std::ssize(stage.space);
  Dims axes = sequence(rank);
  if (node.op == Op::Scatter) {
    const AxisRule rule = axis_rule(node);
    std::erase_if(axes,
                  [&](int64_t axis) { return !rule.is_parallel(node.operands.size() - 1, axis); });
    return axes;
  }
  // A map is cut at the borders of a concatenation, and of a pad's rows, which tiles would blur.
  std::erase_if(axes, [&](int64_t axis) {
    const bool is_op_axis = stage.has_whole_axes() || node.op == Op::Concatenate ||
                            (node.op == Op::Pad && axis == rank - 1);
    return stage.space[axis] == 1 || (is_op_axis && operand_axes(node)[0][axis] < 0);
  });
  return axes;
}

/// Whether its results may be partial sums. A batched GEMM counts only if its result is much
/// smaller than its operands, as in [16,1024,128] x [16,1024,128] -> [16,128,128]. Attention's is
/// not.
bool may_be_split_k(const Stage& stage) {
  const Node& node = stage.node();
  if (stage.algorithm != Algorithm::Gemm)
    return node.op == Op::Reduce && stage.algorithm == Algorithm::Reduce && !stage.is_tiny &&
           node.shapes.size() == 1;
  const int64_t operands =
      node.operands[0].shape().element_count() + node.operands[1].shape().element_count();
  return result_axes(node).batch.size() == 1 &&
         node.shape().element_count() * tuning::kSplitKShrinkage <= operands;
}

/// Walks the nodes that are fused into a root, to find what it reads and what it costs.
class FusionWalk {
 public:
  FusionWalk(Stage& stage, Roots roots) : stage_(stage), roots_(roots) {}

  void run() {
    stage_.cost = 0;
    Dims axes = sequence(std::ssize(stage_.space));
    if (stage_.is_update()) axes.assign(axes.size(), -1);
    count_terms_of_blocks();
    visit_operands(stage_.node(), axes, 1);
    // Narrow floats are computed in f32, and one 64-bit index should not halve the lanes.
    stage_.lane_bytes = has_short_float_ ? 4 : std::max(widest_, 1);
  }

 private:
  /// If the sum reads its terms through reshapes that cut them into blocks alike, lets its space
  /// count the terms. See Stage::block_length.
  void count_terms_of_blocks() {
    if (!may_be_split_k(stage_)) return;
    const Node& node = stage_.node();
    const std::vector<Dims> kept = operand_axes(node);
    const bool is_dot = node.op == Op::Dot;
    std::vector<Dims> spaces(is_dot ? 2 : 1, stage_.space);
    for (size_t i = 0; i < spaces.size(); ++i) {
      const Node& input = *node.operands[i].node;
      if (input.op != Op::Reshape || is_root(roots_, input)) return;
      for (int64_t axis = 0; axis < std::ssize(stage_.space); ++axis) {
        const int64_t source = kept[i][axis] < 0 ? -1 : blocked_axis(input, kept[i][axis]);
        if (source >= 0) spaces[i][axis] = input.operands[0].dims()[source];
      }
    }
    if (spaces.front() != spaces.back()) return;
    stage_.space = spaces[0];
    reads_blocks_ = true;
  }

  void note_type(ElementType type) {
    const int bytes = byte_width(real_type(type));
    widest_ = std::max(widest_, bytes);
    has_short_float_ = has_short_float_ || (is_float(real_type(type)) && bytes <= 4);
  }

  void visit_operands(const Node& node, const Dims& axes, int64_t copies, bool is_blocks = false) {
    stage_.cost += cost_of(node) * static_cast<int>(copies);
    if (node.op == Op::Reduce && is_fusible(node)) copies *= product(reduced_dims(node));
    for (const Shape& shape : node.shapes) note_type(shape.type());
    // Most nodes are elementwise or tiny, and need no rule.
    const bool moves_axes = !has_trait(node.op, kElementwise) && !axes.empty();
    const std::vector<Dims> sources = moves_axes ? operand_axes(node) : std::vector<Dims>();
    for (size_t i = 0; i < node.operands.size(); ++i) {
      const Value operand = node.operands[i];
      Dims mapped = axes;
      for (int64_t& axis : mapped) {
        if (axis < 0 || operand.rank() == 0) {
          axis = -1;
        } else if (moves_axes) {
          axis = is_blocks ? blocked_axis(node, axis) : sources[i][axis];
        }
      }
      if (!seen_.emplace(operand.node->id, operand.index, mapped).second) continue;
      if (!is_root(roots_, *operand.node)) {
        visit_operands(*operand.node, mapped, copies,
                       reads_blocks_ && &node == &stage_.node() && operand.rank() > 0);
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
  Roots roots_;
  std::set<std::tuple<int, int, Dims>> seen_;
  bool reads_blocks_ = false;
  int widest_ = 0;
  bool has_short_float_ = false;
};

double work_of(const Stage& stage, const Target& target) {
  const Node& node = stage.node();
  const double lanes = static_cast<double>(target.vector_bytes) / stage.lane_bytes;
  if (stage.algorithm == Algorithm::Gemm) return step_count(node) / lanes;
  if (stage.is_reduction()) return step_count(node) * stage.cost / lanes;
  const auto points = static_cast<double>(product(stage.space));
  if (!stage.has_whole_axes())
    return points * (stage.cost + 2) / (node.op == Op::Scatter ? 2 : lanes);

  // Such an algorithm moves each element to and from its working memory several times.
  constexpr double kMovingWork = 8;
  const auto read = static_cast<double>(node.operands[0].shape().element_count());
  const double moving = std::max(points, read) * (node.op == Op::Scan ? 1 : kMovingWork);
  if (!is_matrix_algorithm(node.op)) return moving;
  const double sweeps = node.op == Op::Eigh || node.op == Op::Svd ? tuning::kJacobiWork : 1;
  return moving + step_count(node) * sweeps * (is_complex(node.operands[0].type()) ? 4 : 1) / lanes;
}

Stage stage_of(const Node& node, Roots roots, const Target& target) {
  const bool tiny = is_tiny(target, node);
  Stage stage{.algorithm = algorithm_of(node, tiny, roots), .nodes = {&node}, .is_tiny = tiny};
  stage.summation = summation_of(stage);
  if (stage.is_update()) {
    stage.space = node.operands[node.op == Op::Scatter ? node.operands.size() - 1 : 1].dims();
  } else if (stage.algorithm != Algorithm::Control && node.op != Op::OptimizationBarrier) {
    stage.space = node.shape().dims();
  }
  if (!tiny) stage.parallel_axes = parallel_axes_of(stage);
  FusionWalk(stage, roots).run();
  stage.work = work_of(stage, target);
  return stage;
}

bool can_share_loop(const Stage& stage) {
  const Op op = stage.node().op;
  return stage.algorithm == Algorithm::Map && !stage.is_tiny && op != Op::Pad &&
         op != Op::Concatenate;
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

/// Finds where the shifts that are fused into a map have their borders. Tiles would blur these.
void find_borders(Stage& stage, Roots roots) {
  if (stage.algorithm != Algorithm::Map || stage.is_tiny || stage.space.empty()) return;
  std::set<int64_t> borders;
  std::set<std::pair<const Node*, int64_t>> seen;
  std::vector<std::pair<const Node*, int64_t>> pending;
  for (const Node* node : stage.nodes) pending.emplace_back(node, 0);
  while (!pending.empty()) {
    const auto [node, offset] = pending.back();
    pending.pop_back();
    for (size_t i = 0; i < node->operands.size(); ++i) {
      const Node* operand = node->operands[i].node;
      const auto step = is_root(roots, *operand) ? std::nullopt : row_offset(*node, i);
      if (!step || !seen.emplace(operand, offset + *step).second) continue;
      pending.emplace_back(operand, offset + *step);
      for (int64_t border : row_borders(*operand)) borders.insert(border - offset - *step);
    }
  }
  stage.borders.assign(borders.upper_bound(0), borders.lower_bound(stage.space.back()));
  if (!stage.borders.empty()) std::erase(stage.parallel_axes, std::ssize(stage.space) - 1);
}

std::vector<int64_t> index_by_node(const Function& function, const std::vector<Stage>& stages) {
  std::vector<int64_t> stage_by_node(function.nodes.size(), -1);
  for (int64_t i = 0; i < std::ssize(stages); ++i) {
    for (const Node* node : stages[i].nodes) stage_by_node[node->id] = i;
  }
  return stage_by_node;
}

}  // namespace

std::string_view to_string(Algorithm algorithm) {
  static constexpr std::string_view kNames[] = {"map",    "reduce",       "gemv",
                                                "gemm",   "update-slice", "scatter",
                                                "scan",   "sort",         "top-k",
                                                "fft",    "cholesky",     "triangular-solve",
                                                "lu",     "qr",           "householder-product",
                                                "eigh",   "svd",          "view",
                                                "control"};
  static_assert(std::size(kNames) == static_cast<size_t>(Algorithm::Control) + 1);
  return kNames[static_cast<size_t>(algorithm)];
}

int64_t Stage::block_length(int64_t axis) const {
  return sums_terms() ? space[axis] / node().shape().dim(axis) : 1;
}

std::vector<const Node*> Stage::fused_nodes() const {
  std::unordered_set<const Node*> seen(nodes.begin(), nodes.end());
  for (const Access& access : accesses) seen.insert(access.source.node);
  std::vector<const Node*> fused = nodes;
  for (size_t i = 0; i < fused.size(); ++i) {
    for (Value operand : fused[i]->operands) {
      if (seen.insert(operand.node).second) fused.push_back(operand.node);
    }
  }
  return fused;
}

std::vector<const Node*> Stage::prerequisites() const {
  std::vector<const Node*> earlier;
  earlier.reserve(accesses.size() + 1);
  for (const Access& access : accesses) earlier.push_back(access.source.node);
  if (earlier_effect != nullptr) earlier.push_back(earlier_effect);
  return earlier;
}

bool Stage::reads_in_place(const Access& access) const {
  if (algorithm != Algorithm::Map || access.source.dims() != space) return false;
  for (int64_t axis = 0; axis < std::ssize(space); ++axis) {
    if (space[axis] > 1 && access.axes[axis] != axis) return false;
  }
  return true;
}

std::vector<Stage> plan_stages(const Function& function, Roots roots, const Target& target) {
  std::vector<Stage> stages;
  const Node* last_effect = nullptr;
  for (const auto& node : function.nodes) {
    if (!is_root(roots, *node) || roots[node->id] == Reason::Given) continue;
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
    find_borders(stage, roots);
    for (const Node* node : stage.nodes) {
      for (Value result : results_of(*node)) {
        const bool is_optional = stage.algorithm == Algorithm::Map ||
                                 (stage.has_whole_axes() && node->shapes.size() > 1);
        if (!is_optional || stored.contains({node->id, result.index})) {
          stage.outputs.push_back(result);
        }
      }
    }
  }
  return ordered;
}

}  // namespace tenfold::plan
