// Turns a function's groups into steps, and gives each value its buffer on the way.

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "ir/fusion.h"
#include "ir/op_info.h"
#include "ir/patterns.h"
#include "plan/aliasing.h"
#include "plan/early_release.h"
#include "plan/plan.h"
#include "plan/tile_size.h"
#include "plan/tuning.h"
#include "support/fail.h"
#include "support/numbers.h"

namespace tenfold::plan {
namespace {

/// What the blocks of one procedure share.
struct Site {
  Target target;
  /// Null unless the procedure may use the runtime, for tasks and host calls.
  std::vector<const Node*>* host_calls = nullptr;
  BufferAssigner buffers = {};
};

Block plan_block(Site& site, const Function& function, const Boundary& boundary);

Procedure plan_procedure(Site site, const Function& function, const Boundary& boundary) {
  Block body = plan_block(site, function, boundary);
  return {site.target, std::move(body), boundary.arguments, std::move(site.buffers).assign()};
}

Boundary without_buffers(const Function& function) {
  return {std::vector(function.parameters.size(), kNoBuffer),
          std::vector(function.results.size(), kNoBuffer)};
}

/// A tile runs on one thread. Its arrays hold a few vectors of members, so more of them are tiny.
Procedure plan_tile(const Function& function, Target target) {
  target.threads = 1;
  target.tiny_elements = tuning::kTinyTileElements;
  Site site{target};
  Boundary boundary = without_buffers(function);
  for (size_t i = 0; i < function.results.size(); ++i) {
    const Value result = function.results[i];
    if (!target.is_tiny(result.shape()))
      boundary.destinations[i] =
          site.buffers.add(Space::Workspace, result.shape().byte_size(), result.node->location);
  }
  return plan_procedure(std::move(site), function, boundary);
}

bool has_loops(const Group& group) {
  const Stage& first = *group.members[0].stage;
  return !first.is_tiny && first.algorithm != Algorithm::View;
}

class BlockPlanner {
 public:
  BlockPlanner(Site& site, Block& block, std::span<const Group> groups, const Boundary& boundary)
      : site_(site),
        buffers_(site.buffers),
        block_(block),
        groups_(groups),
        lenders_(boundary.lenders),
        aliasing_(*block.function, groups, boundary, site.buffers),
        is_long_(std::ranges::count_if(groups, has_loops) > tuning::kInlinedKernels) {}

  void run() {
    for (const Group& group : groups_) {
      const Stage& first = *group.members[0].stage;
      switch (first.algorithm) {
        case Algorithm::Control: add_control(first); break;
        case Algorithm::View: add_view(first); break;
        default: add_kernel(group);
      }
      aliasing_.next_group();
    }
    add_deliveries();
  }

 private:
  bool is_tiny(Value value) const { return site_.target.is_tiny(value.shape()); }

  /// Gives a result of an update or a loop a buffer that holds its operand: the operand's own if
  /// nothing else needs that, and else a copy.
  BufferId take_over(Value result) {
    if (const BufferId own = aliasing_.place_in_operand(result); own != kNoBuffer) return own;
    const int64_t time = buffers_.begin_step();
    const BufferId copy = aliasing_.place_apart(result);
    block_.steps.push_back({time, Copy{result.node->operands[result.index], copy}});
    return copy;
  }

  Launch launch_of_tiles() const {
    return site_.host_calls != nullptr ? Launch::Parallel : Launch::Outlined;
  }

  Launch launch_of(const Group& group) const {
    if (group.tile_count() > 1) return launch_of_tiles();
    const Stage& first = *group.members[0].stage;
    const bool is_short =
        group.work() < tuning::kOutlinedWork && first.cost < tuning::kOutlinedCost;
    return first.is_tiny || (is_short && !is_long_) ? Launch::Inline : Launch::Outlined;
  }

  Placement place(Value output, const Stage& stage) {
    if (stage.is_tiny) return {};
    if (stage.is_update()) return {aliasing_.buffer_of(output)};
    if (!aliasing_.outlives_group(output)) return {.is_tile = true};
    return {aliasing_.place_over_input(output, stage)};
  }

  void add_kernel(const Group& group) {
    if (const Stage& first = *group.members[0].stage; first.is_update()) {
      for (Value output : first.outputs) take_over(output);
    }
    const int64_t time = buffers_.begin_step();
    Kernel kernel{group, launch_of(group)};
    for (const Group::Member& member : group.members) {
      std::vector<Placement>& outputs = kernel.outputs.emplace_back();
      for (Value output : member.stage->outputs) outputs.push_back(place(output, *member.stage));
    }
    add_tile_buffers(kernel);
    block_.steps.push_back({time, std::move(kernel)});
  }

  /// Each lives from the member that writes it to the last that reads it.
  void add_tile_buffers(Kernel& kernel) {
    const Space space = kernel.launch == Launch::Parallel ? Space::Worker : Space::Workspace;
    std::vector<std::pair<Value, BufferId>> tiles;
    for (size_t i = 0; i < kernel.outputs.size(); ++i) {
      const Group::Member& member = kernel.group.members[i];
      if (i > 0) buffers_.begin_step();
      for (const auto& [value, buffer] : tiles) {
        if (std::ranges::count(member.stage->accesses, value, &Access::source) > 0)
          buffers_.use(buffer);
      }
      for (size_t j = 0; j < kernel.outputs[i].size(); ++j) {
        Placement& placement = kernel.outputs[i][j];
        if (!placement.is_tile) continue;
        const Value output = member.stage->outputs[j];
        const int64_t bytes = member.tile_bytes(output, kernel.group.tile);
        placement.buffer = buffers_.add(space, bytes, output.node->location);
        tiles.emplace_back(output, placement.buffer);
      }
    }
  }

  void add_view(const Stage& stage) {
    for (Value output : stage.outputs) {
      if (output.type() != ElementType::Token)
        aliasing_.place(output, aliasing_.buffer_of(stage.node().operands[output.index]));
    }
    block_.steps.push_back({buffers_.begin_step(), View{&stage}});
  }

  void add_control(const Stage& stage) {
    switch (stage.node().op) {
      case Op::While: return add_loop(stage);
      case Op::Conditional: return add_branch(stage);
      case Op::Tiles: return add_tiles(stage);
      case Op::AfterAll: return add_view(stage);
      case Op::Check:
        return block_.steps.push_back({buffers_.begin_step(), Check{&stage, number(stage.node())}});
      default: return add_host_call(stage);
    }
  }

  BufferAssigner::Lenders lend_idle_destinations() {
    return buffers_.add_lenders(aliasing_.idle_destinations(), lenders_);
  }

  void add_loop(const Stage& stage) {
    const Node& node = stage.node();
    std::vector<BufferId> state(node.operands.size(), kNoBuffer);
    const Boundary read_only{state, {kNoBuffer}};
    for (Value result : stage.outputs) {
      if (!is_invariant(node, result.index) && !is_tiny(result))
        state[result.index] = take_over(result);
    }
    for (Value result : stage.outputs) {
      if (is_invariant(node, result.index))
        aliasing_.place(result, aliasing_.buffer_of(node.operands[result.index]));
    }
    const int64_t time = buffers_.begin_step();
    const Boundary carried{state, state, lend_idle_destinations()};
    aliasing_.release_inputs();
    Loop loop{&stage, plan_block(site_, *node.regions[0], read_only),
              plan_block(site_, *node.regions[1], carried)};
    block_.steps.push_back({time, std::move(loop)});
  }

  void add_branch(const Stage& stage) {
    const Node& node = stage.node();
    const int64_t time = buffers_.begin_step();
    const std::vector<BufferId> writable = aliasing_.buffers_freed_with(node.operands);
    // A result that takes the place of a dying operand can be updated there by the cases.
    BuffersBySize dying;
    std::unordered_set<BufferId> seen;
    for (Value operand : node.operands) {
      const BufferId buffer = aliasing_.buffer_of(operand);
      if (aliasing_.frees_buffer(operand) && seen.insert(buffer).second)
        dying.emplace(operand.shape().byte_size(), buffer);
    }
    Boundary boundary;
    for (Value result : stage.outputs) {
      BufferId& destination = boundary.destinations.emplace_back(kNoBuffer);
      if (is_tiny(result)) continue;
      const auto spare = dying.extract(result.shape().byte_size());
      destination = spare ? aliasing_.place(result, spare.mapped()) : aliasing_.place_apart(result);
    }
    boundary.lenders = lend_idle_destinations();

    Branch branch{&stage};
    auto next = writable.begin() + 1;
    for (const FunctionPtr& region : node.regions) {
      boundary.arguments.assign(next, next + std::ssize(region->parameters));
      next += std::ssize(region->parameters);
      branch.cases.push_back(plan_block(site_, *region, boundary));
    }
    block_.steps.push_back({time, std::move(branch)});
  }

  void add_tiles(const Stage& stage) {
    const int64_t time = buffers_.begin_step();
    Tiles tiles{&stage, launch_of_tiles(),
                std::make_shared<Procedure>(plan_tile(*stage.node().regions[0], site_.target))};
    for (Value result : stage.outputs) tiles.results.push_back(aliasing_.place_apart(result));
    block_.steps.push_back({time, std::move(tiles)});
  }

  int64_t number(const Node& call) const {
    if (site_.host_calls == nullptr) {
      fail(Code::Unimplemented, call.location,
           "a {} is inside the scalar region of another op, but must be outside one",
           to_string(call.op));
    }
    site_.host_calls->push_back(&call);
    return std::ssize(*site_.host_calls) - 1;
  }

  void add_host_call(const Stage& stage) {
    const int64_t time = buffers_.begin_step();
    HostCall call{&stage, number(stage.node())};
    for (Value result : stage.outputs) call.results.push_back(aliasing_.place_apart(result));
    block_.steps.push_back({time, std::move(call)});
  }

  /// Moves all results as if at once: one that lies where another belongs is first put aside.
  void add_deliveries() {
    block_.end_time = buffers_.begin_step();
    std::vector<Copy> moves;
    std::unordered_set<BufferId> overwritten;
    for (size_t i = 0; i < block_.destinations.size(); ++i) {
      const Value result = block_.function->results[i];
      const BufferId destination = block_.destinations[i];
      buffers_.use(aliasing_.buffer_of(result));
      buffers_.use(destination);
      if (destination == kNoBuffer || destination == aliasing_.buffer_of(result)) continue;
      moves.push_back({result, destination});
      overwritten.insert(destination);
    }
    for (Copy& move : moves) {
      const Value result = move.value;
      if (is_tiny(result) || !overwritten.contains(aliasing_.buffer_of(result))) continue;
      move.from = buffers_.add(Space::Workspace, result.shape().byte_size(), result.node->location);
      block_.deliveries.push_back({result, move.from});
    }
    block_.deliveries = joined(std::move(block_.deliveries), moves);
  }

  Site& site_;
  BufferAssigner& buffers_;
  Block& block_;
  std::span<const Group> groups_;
  BufferAssigner::Lenders lenders_;
  Aliasing aliasing_;
  /// Whether the function has so many loops that even short ones had best be shared.
  bool is_long_;
};

std::vector<AliasedResult> aliased_results(const Function& function, const Boundary& boundary) {
  std::unordered_map<BufferId, Value> parameters;
  for (size_t i = 0; i < function.parameters.size(); ++i) {
    if (boundary.arguments[i] != kNoBuffer)
      parameters.emplace(boundary.arguments[i], function.parameters[i]);
  }
  std::vector<AliasedResult> aliased;
  for (size_t i = 0; i < function.results.size(); ++i) {
    const auto held = parameters.find(boundary.destinations[i]);
    if (held != parameters.end()) aliased.push_back({held->second, function.results[i]});
  }
  return aliased;
}

Block plan_block(Site& site, const Function& function, const Boundary& boundary) {
  Block block{.function = &function, .reasons = find_roots(function, site.target)};
  block.destinations = boundary.destinations;
  block.stages =
      std::make_shared<std::vector<Stage>>(plan_stages(function, block.reasons, site.target));
  std::vector<Group> groups =
      release_early(function, plan_groups(function, *block.stages, site.target),
                    aliased_results(function, boundary));
  for (Group& group : groups) fit_tile_to_threads(group, site.target);
  BlockPlanner(site, block, groups, boundary).run();
  return block;
}

/// Plans the scalar regions that need it. Their code is repeated for each lane and each unrolled
/// step, so it grows exponentially with the depth to which they hold one another.
class ScalarRegionPlanner {
 public:
  ScalarRegionPlanner(Plan& plan, const Target& target) : plan_(plan), serial_(target) {
    serial_.threads = 1;
  }

  /// Returns that depth.
  int visit(const Function& function) {
    constexpr int kMaxDepth = 3;
    if (const auto found = depths_.find(&function); found != depths_.end()) return found->second;
    int deepest = 0;
    for (const auto& node : function.nodes) {
      const bool is_scalar = !is_control(node->op);
      for (const FunctionPtr& region : node->regions) {
        const int depth = visit(*region) + (is_scalar ? 1 : 0);
        if (depth > kMaxDepth) {
          fail(Code::ResourceExhausted, node->location,
               "{}: combiners and comparators hold one another {} deep here, but the limit is {}",
               info(node->op).name, depth, kMaxDepth);
        }
        deepest = std::max(deepest, depth);
        if (is_scalar && !is_expression(*region) && planned_.insert(region.get()).second)
          plan_.scalar_regions.push_back(
              plan_procedure({serial_}, *region, without_buffers(*region)));
      }
    }
    return depths_[&function] = deepest;
  }

 private:
  Plan& plan_;
  Target serial_;
  std::unordered_map<const Function*, int> depths_;
  std::unordered_set<const Function*> planned_;
};

}  // namespace

Plan make_plan(const Function& entry, const Target& target, std::span<const Alias> aliases) {
  Plan plan;
  ScalarRegionPlanner(plan, target).visit(entry);
  Site site{target, &plan.host_calls};
  Boundary boundary = without_buffers(entry);
  for (int i = 0; i < std::ssize(entry.results); ++i)
    boundary.destinations[i] = site.buffers.add_result(i, entry.results[i].shape().byte_size());
  for (const Alias& alias : aliases)
    boundary.arguments[alias.parameter] = boundary.destinations[alias.result];
  plan.entry = plan_procedure(std::move(site), entry, boundary);
  verify(plan);
  return plan;
}

}  // namespace tenfold::plan
