// Chooses what becomes of each loop, from the outside in.

#include "passes/ensembles/ensembles.h"

#include <algorithm>
#include <map>

#include "ir/cost.h"
#include "passes/arrays.h"
#include "passes/ensembles/idle_branches.h"
#include "passes/ensembles/rebuild.h"
#include "passes/simplify/loops.h"
#include "passes/uses.h"
#include "support/numbers.h"

namespace tenfold::passes {
namespace {

using Coupling = LoopAxes::Coupling;

/// What a loop is taken to make if its trips cannot be counted.
constexpr double kAssumedTrips = 16;
/// Fewer steps in all do not repay the tasks.
constexpr double kLeastTiledSteps = 100'000;
/// Members get the lanes if their arrays have at most this many elements on average. Larger ones
/// fill the lanes by themselves, and each is a tile if there are enough of them.
constexpr double kSmallMember = 64;
constexpr double kLargeMember = 1024;
constexpr int64_t kLeastLargeMembers = 16;
/// A product or a factorisation with more steps for each member is better left to its own emitter.
constexpr double kHeavySteps = 2048;
/// So is a product with a shared matrix of at least this many rows and columns.
constexpr double kGemmSide = 8;
/// A tile has several vectors of members, whose instructions overlap: four for a short body with
/// little state, and one for a long body, which has enough of its own to overlap.
constexpr double kShortBody = 200;
constexpr double kLongBody = 1500;
/// An axis up to this size leaves lanes idle, and one from that size fills them.
constexpr int64_t kShortAxis = 16;
constexpr int64_t kLongAxis = 64;

/// Estimates the trips of one function's loops.
class Trips {
 public:
  explicit Trips(const Function& function) : function_(function) {}

  /// Loops must be asked for in their order.
  double of(const Node& loop) {
    for (; recorded_ < loop.id; ++recorded_) ranges_.record(*function_.nodes[recorded_]);
    const std::optional<Wide> steps = most_steps(ranges_, loop);
    constexpr Wide kMostCounted = 1 << 20;
    return steps && *steps < kMostCounted ? static_cast<double>(*steps + 1) : kAssumedTrips;
  }

 private:
  const Function& function_;
  Ranges ranges_;
  int recorded_ = 0;
};

/// What one trip of a loop does, seen from one class of its axes.
struct Workload {
  /// Of the nodes that have the class, how many run and their steps for each member.
  double ops = 0;
  double member_steps = 0;
  double shared_steps = 0;
  /// The length of its code for one member.
  double instructions = 0;
  /// The widest type that the members compute in.
  int lane_bytes = 4;
  /// The part of the members' steps that is in products with a shared matrix.
  double gemm_steps = 0;
  /// Whether a member has an op that is heavy, and one whose heavy operand all members share.
  bool is_heavy = false;
  bool shares_weights = false;

  /// Such products are fastest on all members at once.
  bool needs_gemm() const { return shares_weights || 2 * gemm_steps > member_steps; }

  void add_trips(const LoopAxes& axes, LoopAxes::Class members, const Node& loop, double times) {
    add(axes, members, *loop.regions[0], times, axes.exit_of(loop));
    add(axes, members, *loop.regions[1], times);
  }

  void add(const LoopAxes& axes, LoopAxes::Class members, const Function& function, double times,
           const BatchedExit* exit = nullptr) {
    Trips counter(function);
    for (const auto& node : function.nodes) {
      if (exit != nullptr && exit->reduction.contains(node.get())) continue;
      if (node->op == Op::While) {
        add_trips(axes, members, *node, times * counter.of(*node));
      } else if (node->op == Op::Conditional) {
        for (const FunctionPtr& region : node->regions) add(axes, members, *region, times);
      } else if (!node->operands.empty() && !node->shapes.empty() && !has_trait(node->op, kView)) {
        add(axes, members, *node, times);
      }
    }
  }

  void add(const LoopAxes& axes, LoopAxes::Class members, const Node& node, double times) {
    const auto is_shared = [&](Value x) { return axes.axis_in(members, x) < 0; };
    const auto own = std::ranges::find_if_not(node.operands, is_shared);
    if (own == node.operands.end()) {
      shared_steps += times * step_count(node);
      return;
    }
    const double steps =
        step_count(node) / static_cast<double>(own->dims()[axes.axis_in(members, *own)]);
    ops += times;
    instructions += std::min<double>(steps, kShortAxis) * instructions_per_step(node.op);
    member_steps += times * steps;
    if (is_float(real_type(node.shape().type())))
      lane_bytes = std::max(lane_bytes, byte_width(real_type(node.shape().type())));
    const double terms = node.op == Op::Dot ? static_cast<double>(product(reduced_dims(node))) : 0;
    if (terms >= kGemmSide && steps >= terms * kGemmSide &&
        std::ranges::any_of(node.operands, is_shared))
      gemm_steps += times * steps;
    const bool is_long_dot = terms > kUnrolledDotTerms;
    const bool is_large = (is_long_dot || is_matrix_algorithm(node.op)) && steps > kHeavySteps;
    is_heavy =
        is_heavy || is_large || node.op == Op::Fft || node.op == Op::Sort || node.op == Op::TopK;
    shares_weights = shares_weights || (is_large && std::ranges::any_of(node.operands, is_shared));
  }
};

struct Candidate {
  LoopAxes::Class axes;
  int64_t size;
};

class Chooser {
 public:
  Chooser(const LoopAxes& axes, double trips, const PipelineOptions& options)
      : axes_(axes), trips_(trips), options_(options), state_(axes.loop().regions[1]->parameters) {}

  std::optional<Rearrangement> choose() const {
    const std::optional<Rearrangement> tiled = axes_.calls_host() ? std::nullopt : tiles();
    return tiled ? tiled : long_axis_last();
  }

 private:
  bool changes(size_t index) const { return !is_invariant(axes_.loop(), index); }

  Workload workload_of(LoopAxes::Class members) const {
    Workload workload;
    workload.add_trips(axes_, members, axes_.loop(), 1);
    return workload;
  }

  /// The independent classes of the changing state, the longest first.
  std::vector<Candidate> independent_classes() const {
    std::vector<Candidate> found;
    for (size_t i = 0; i < state_.size(); ++i) {
      for (int64_t axis = state_[i].rank() - 1; changes(i) && axis >= 0; --axis) {
        const LoopAxes::Class own = axes_.class_of(state_[i], axis);
        if (axes_.coupling(own) == Coupling::Independent &&
            std::ranges::count(found, own, &Candidate::axes) == 0)
          found.push_back({own, state_[i].dims()[axis]});
      }
    }
    std::ranges::stable_sort(found, std::greater(), &Candidate::size);
    return found;
  }

  double state_elements(FunctionRef<bool(size_t)> is_counted) const {
    double count = 0;
    for (size_t i = 0; i < state_.size(); ++i) {
      if (is_counted(i)) count += static_cast<double>(state_[i].shape().element_count());
    }
    return count;
  }
  double elements_per_member(const Candidate& members) const {
    const auto is_own = [&](size_t i) { return axes_.axis_in(members.axes, state_[i]) >= 0; };
    return state_elements(is_own) / static_cast<double>(members.size);
  }
  double changing_shared_elements(const Candidate& members) const {
    return state_elements(
        [&](size_t i) { return axes_.axis_in(members.axes, state_[i]) < 0 && changes(i); });
  }

  /// Each tile copies its part of the state in, and repeats the work that the members share.
  bool repays(const Candidate& members, const Workload& work, int64_t tile) const {
    const double own = trips_ * work.member_steps;
    const double repeated = trips_ * work.shared_steps + changing_shared_elements(members);
    return members.size >= 2 * tile &&
           own * static_cast<double>(members.size) >= kLeastTiledSteps &&
           elements_per_member(members) <= own && 4 * repeated <= own * static_cast<double>(tile);
  }

  std::optional<Rearrangement> tiles() const {
    const std::vector<Candidate> candidates = independent_classes();
    if (candidates.empty() || trips_ < 2) return std::nullopt;
    // With two long classes, as under two vmaps, the shorter is cut first and the longer inside it.
    const bool is_nested = candidates.size() > 1 && candidates[1].size > kShortAxis;
    const Candidate& members = candidates[is_nested ? 1 : 0];
    const Workload work = workload_of(members.axes);
    if (work.ops == 0 || work.needs_gemm()) return std::nullopt;
    const double average = work.member_steps / work.ops;
    if (is_nested || (average >= kLargeMember && members.size >= kLeastLargeMembers)) {
      if (!repays(members, work, 1)) return std::nullopt;
      return Rearrangement{members.axes, false, 1};
    }
    if (average > kSmallMember || work.is_heavy) return std::nullopt;
    const int64_t lanes = options_.vector_bytes / work.lane_bytes;
    const bool is_light =
        work.instructions < kShortBody && elements_per_member(members) <= kSmallMember;
    int64_t tile = lanes * (is_light ? 4 : work.instructions < kLongBody ? 2 : 1);
    while (tile > lanes && members.size < 4 * tile) tile /= 2;
    if (!repays(members, work, tile)) return std::nullopt;
    return Rearrangement{members.axes, true, tile, options_.fuse_multiply_add};
  }

  /// Looks at the largest changing array whose last axis is short.
  std::optional<Rearrangement> long_axis_last() const {
    std::optional<Candidate> best;
    int64_t most_elements = 0;
    for (size_t i = 0; i < state_.size(); ++i) {
      const Dims axes = long_axes(state_[i].dims());
      if (!changes(i) || axes.empty() || state_[i].dims()[axes.back()] > kShortAxis) continue;
      for (const int64_t axis : axes) {
        const LoopAxes::Class own = axes_.class_of(state_[i], axis);
        const int64_t elements = state_[i].shape().element_count();
        if (state_[i].dims()[axis] >= kLongAxis && axes_.coupling(own) != Coupling::Irregular &&
            elements >= most_elements) {
          best = {own, state_[i].dims()[axis]};
          most_elements = elements;
        }
      }
    }
    if (!best || trips_ < 4) return std::nullopt;
    const Workload work = workload_of(best->axes);
    // A transpose costs several steps for each element, and there is one on either side.
    constexpr double kTransposingSteps = 8;
    if (work.is_heavy || work.needs_gemm() ||
        trips_ * work.member_steps < kTransposingSteps * elements_per_member(*best)) {
      return std::nullopt;
    }
    return Rearrangement{best->axes, true, 0, options_.fuse_multiply_add};
  }

  const LoopAxes& axes_;
  double trips_;
  const PipelineOptions& options_;
  const Values& state_;
};

bool has_long_state(const Node& node) {
  const auto is_long = [](const Shape& shape) { return shape.element_count() >= 4; };
  return node.op == Op::While && std::ranges::any_of(node.shapes, is_long);
}

/// What becomes of one node.
struct Decision {
  std::optional<LoopAxes> axes;
  Rearrangement how;
  /// If it is not rearranged itself.
  std::vector<FunctionPtr> regions;
};

class LoopVisitor {
 public:
  explicit LoopVisitor(const PipelineOptions& options) : options_(options) {}

  FunctionPtr visit(const FunctionPtr& function) {
    if (const auto done = visited_.find(function); done != visited_.end()) return done->second;
    std::map<const Node*, Decision> decisions;
    Trips trips(*function);
    for (const auto& node : function->nodes) {
      if (node->op != Op::While && node->op != Op::Conditional) continue;
      Decision& decision = decisions[node.get()];
      if (has_long_state(*node)) {
        const LoopAxes& axes = decision.axes.emplace(*node);
        if (const std::optional<Rearrangement> how =
                Chooser(axes, trips.of(*node), options_).choose()) {
          decision.how = *how;
          continue;
        }
        decision.axes.reset();
      }
      decision.regions = visit(node->regions);
      if (decision.regions == node->regions) decisions.erase(node.get());
    }
    return visited_[function] = decisions.empty() ? function : rebuild(*function, decisions);
  }

 private:
  std::vector<FunctionPtr> visit(std::vector<FunctionPtr> regions) {
    for (FunctionPtr& region : regions) region = visit(region);
    return regions;
  }

  FunctionPtr rebuild(const Function& function, const std::map<const Node*, Decision>& decisions) {
    const ValueTable<int> uses = count_uses(function);
    GraphBuilder b(function.name);
    ValueMap built = copy_parameters(b, function);
    for (const auto& node : function.nodes) {
      if (node->op == Op::Parameter) continue;
      const Values operands = look_up(built, node->operands);
      const auto found = decisions.find(node.get());
      b.set_location(node->location);
      if (found == decisions.end()) {
        bind_results(built, *node, b.copy(*node, operands));
      } else if (!found->second.axes) {
        bind_results(built, *node, b.add(node->op, operands, {}, found->second.regions));
      } else {
        Dims wanted = sequence(std::ssize(node->shapes));
        std::erase_if(wanted,
                      [&](int64_t i) { return uses[node->result(static_cast<int>(i))] == 0; });
        const Decision& decision = found->second;
        // Within tiles of lanes, every loop already has its members last.
        const bool is_final = decision.how.tile > 0 && decision.how.moves_last;
        const auto finish = [&](const FunctionPtr& region) {
          return is_final ? skip_idle_branches(region) : visit(region);
        };
        const Values results =
            rebuild_rearranged(b, *decision.axes, decision.how, operands, wanted, finish);
        bind_results(built, *node, spread(results, wanted, node->shapes.size()));
      }
    }
    return b.finish(look_up(built, function.results));
  }

  const PipelineOptions& options_;
  std::map<FunctionPtr, FunctionPtr> visited_;
};

}  // namespace

FunctionPtr rearrange_loops(const FunctionPtr& entry, const PipelineOptions& options) {
  return LoopVisitor(options).visit(entry);
}

}  // namespace tenfold::passes
