// Runs a plan symbolically: it follows which value each range of memory holds, and checks every
// read against that. It trusts no lifetime, and finds the values that a stage reads in the graph.
// For the elements of those that a tile reads, it relies on the axes of the stage's accesses.

#include <algorithm>
#include <limits>
#include <map>
#include <optional>

#include "ir/axes.h"
#include "ir/element_type.h"
#include "ir/fusion.h"
#include "ir/op_info.h"
#include "ir/patterns.h"
#include "ir/value_table.h"
#include "plan/plan.h"
#include "support/fail.h"
#include "support/function_ref.h"
#include "support/numbers.h"

namespace tenfold::plan {
namespace {

void require(bool holds, const Node& node, std::string_view problem) {
  if (holds) return;
  fail(Code::Internal, node.location, "the plan is wrong at {}.{}: {}", to_string(node.op), node.id,
       problem);
}

/// Names what some memory holds. A copy or a view has the contents of its source.
using Contents = int64_t;

/// The ranges of all memories that hold something.
class Memory {
 public:
  /// A space, which result, and an offset.
  using Address = std::tuple<Space, int, int64_t>;

  static Address address_of(const Buffer& buffer) {
    return {buffer.space, buffer.result, buffer.offset};
  }

  bool holds(const Buffer& buffer, Contents contents) const {
    const auto range = ranges_.find(address_of(buffer));
    return range != ranges_.end() && range->second.contents == contents;
  }

  void write(const Buffer& buffer, int64_t bytes, Contents contents) {
    erase(address_of(buffer), buffer.offset + bytes);
    undo_log_.emplace_back(address_of(buffer), std::nullopt);
    ranges_[address_of(buffer)] = {buffer.offset + bytes, contents};
  }

  /// An emitter may write anywhere in it.
  void scribble(Space space, const Heap& free) {
    for (const Heap::Hole& hole : free.holes())
      erase({space, -1, hole.start}, hole.start + hole.bytes);
    erase({space, -1, free.top()}, std::numeric_limits<int64_t>::max());
  }

  /// Runs each of several paths from the present state, and keeps what they all leave alone.
  void fork(size_t paths, FunctionRef<void(size_t)> run) {
    std::vector<Address> touched;
    for (size_t path = 0; path < paths; ++path) {
      const size_t start = undo_log_.size();
      run(path);
      for (; undo_log_.size() > start; undo_log_.pop_back()) {
        const auto& [address, before] = undo_log_.back();
        ranges_.erase(address);
        if (before) ranges_.emplace(address, *before);
        touched.push_back(address);
      }
    }
    for (const Address& address : touched) {
      if (const auto lost = ranges_.extract(address))
        undo_log_.emplace_back(address, lost.mapped());
    }
  }

 private:
  struct Range {
    int64_t end;
    Contents contents;
  };

  void erase(const Address& start, int64_t end) {
    const auto [space, result, offset] = start;
    auto first = ranges_.lower_bound(start);
    if (first != ranges_.begin()) {
      const auto before = std::prev(first);
      if (before->first >= Address(space, result, 0) && before->second.end > offset) first = before;
    }
    const auto last = ranges_.lower_bound({space, result, end});
    undo_log_.insert(undo_log_.end(), first, last);
    ranges_.erase(first, last);
  }

  std::map<Address, Range> ranges_;
  /// What each change replaced.
  std::vector<std::pair<Address, std::optional<Range>>> undo_log_;
};

/// Where a value is. Without a buffer it is in registers or in memory that nothing writes.
struct Home {
  Placement placement;
  Contents contents = 0;
};

/// What the blocks of one procedure share.
struct Machine {
  const Plan& plan;
  const Target& target;
  const BufferPlan& buffers;
  Memory memory = {};
  Contents last_contents = 0;
};

void verify_procedure(const Plan& plan, const Procedure& procedure);

class BlockVerifier {
 public:
  BlockVerifier(Machine& machine, const Block& block)
      : machine_(machine), block_(block), function_(*block.function), facts_(function_) {
    for (const Stage& stage : *block.stages) {
      for (Value output : stage.outputs) facts_[output].is_stored = true;
    }
    for (const auto& node : function_.nodes) {
      if (node->op == Op::Constant) facts_[node->result()].home = Home();
      if (has_effects(*node)) effects_.push_back(node.get());
    }
  }

  void run(std::span<const Home> arguments) {
    for (size_t i = 0; i < arguments.size(); ++i)
      facts_[function_.parameters[i]].home = arguments[i];
    for (const Step& step : block_.steps) {
      std::visit([&](const auto& action) { run(action, step.time); }, step.action);
    }
    if (next_effect_ < effects_.size()) require(false, *effects_[next_effect_], "it never runs");
    deliver();
  }

  /// Puts an array that comes from outside into its buffer, if it has one.
  static Home receive(Machine& machine, Value value, const Placement& placement, int64_t bytes) {
    const Home home{placement, ++machine.last_contents};
    write(machine, value, home, bytes);
    return home;
  }

 private:
  struct Facts {
    std::optional<Home> home;
    bool is_stored = false;
    /// The last walk that met it.
    int walk = 0;
  };

  /// Tokens and empty arrays are in no memory.
  static bool is_in_buffer(Value value, const Home& home) {
    return home.placement.buffer != kNoBuffer && value.shape().byte_size() > 0;
  }

  static void write(Machine& machine, Value value, const Home& home, int64_t bytes) {
    if (!is_in_buffer(value, home)) return;
    const Buffer& buffer = machine.buffers.buffers.at(home.placement.buffer);
    require(bytes <= buffer.bytes, *value.node, "its buffer is too small");
    if (buffer.space != Space::Worker) {
      const int64_t limit =
          buffer.space == Space::Workspace
              ? machine.buffers.workspace_bytes
              : machine.plan.entry.body.function->results.at(buffer.result).shape().byte_size();
      require(buffer.offset >= 0 && buffer.offset + bytes <= limit, *value.node,
              "its buffer leaves its memory");
    }
    machine.memory.write(buffer, bytes, home.contents);
  }

  const Buffer& buffer_of(const Home& home) const {
    return machine_.buffers.buffers.at(home.placement.buffer);
  }

  bool is_intact(Value value, const Home& home) const {
    return !is_in_buffer(value, home) || machine_.memory.holds(buffer_of(home), home.contents);
  }

  const Home& read(Value value) const {
    const std::optional<Home>& home = facts_[value].home;
    require(home.has_value(), *value.node, "it is read before it is computed");
    require(is_intact(value, *home), *value.node, "it is overwritten while it is still needed");
    return *home;
  }

  /// For a step that takes the array's memory as it is.
  const Home& read_whole(Value value) const {
    const Home& home = read(value);
    require(home.placement.layout == Layout(), *value.node, "it must be row-major");
    return home;
  }

  void define(Value value, const Placement& placement) {
    const bool may_be_registers =
        value.type() == ElementType::Token || machine_.target.is_tiny(value.shape());
    require(placement.buffer != kNoBuffer || may_be_registers, *value.node, "it has no buffer");
    facts_[value].home = receive(machine_, value, placement, value.shape().byte_size());
  }

  void expect_copy(Value value, BufferId buffer) const {
    require(is_intact(value, {{buffer}, facts_[value].home.value_or(Home()).contents}), *value.node,
            "it is not in the buffer where it is expected");
  }

  void start(const Stage& stage) {
    if (!has_effects(stage.node())) return;
    require(next_effect_ < effects_.size() && effects_[next_effect_] == &stage.node(), stage.node(),
            "effects are out of order");
    ++next_effect_;
  }

  /// The stored values that a stage's code loads. An update's targets count only if it loads them
  /// through another operand.
  std::vector<Value> inputs_of(const Stage& stage) {
    ++walks_;
    std::vector<Value> pending;
    for (const Node* node : stage.nodes) {
      for (int i = 0; i < std::ssize(node->shapes); ++i) facts_[node->result(i)].walk = walks_;
      const auto targets = static_cast<int64_t>(stage.is_update() ? node->shapes.size() : 0);
      pending.insert(pending.end(), node->operands.begin() + targets, node->operands.end());
    }
    std::vector<Value> inputs;
    while (!pending.empty()) {
      const Value value = pending.back();
      pending.pop_back();
      Facts& facts = facts_[value];
      if (std::exchange(facts.walk, walks_) == walks_) continue;
      if (facts.is_stored || facts.home) {
        require(std::ranges::count(stage.accesses, value, &Access::source) > 0, stage.node(),
                "it reads a value that is not among its accesses");
        inputs.push_back(value);
      } else {
        require(is_fusible(*value.node), *value.node, "it is neither stored nor fusible");
        pending.insert(pending.end(), value.node->operands.begin(), value.node->operands.end());
      }
    }
    return inputs;
  }

  /// Tiles write disjoint parts if the group's axes are distinct axes of each stage, along which
  /// its op is parallel.
  static void check_tiles(const Group& group, const Group::Member& member) {
    const auto& [stage, axes] = member;
    const Node& node = stage->node();
    require(axes.size() == group.tile.size(), node, "it lacks an axis of its tiles");
    if (axes.empty()) return;
    const bool is_pointwise =
        stage->algorithm == Algorithm::Map || stage->algorithm == Algorithm::UpdateSlice;
    const AxisRule rule = is_pointwise ? AxisRule() : axis_rule(node);
    // A scatter loops over its updates, which are its last operand.
    const size_t array = node.operands.size() - (node.op == Op::Scatter ? 1 : 0);
    for (size_t i = 0; i < axes.size(); ++i) {
      require(
          std::ranges::count(axes, axes[i]) == 1 && stage->space.at(axes[i]) == group.extents[i],
          node, "its tiles do not cover it once");
      require((is_pointwise || rule.is_parallel(array, axes[i])) &&
                  group.tile[i] % stage->block_length(axes[i]) == 0,
              node, "its tiles write to the same elements");
    }
  }

  /// Whether every read of `input` by one tile stays within what the same tile of `writer` covers.
  static bool stays_in_tile(const Group::Member& reader, Value input, const Group::Member& writer) {
    const auto splits_blocks = [&](int64_t axis) { return writer.stage->block_length(axis) > 1; };
    return std::ranges::none_of(writer.axes, splits_blocks) &&
           std::ranges::all_of(reader.stage->accesses, [&](const Access& access) {
             return access.source != input || pick(access.axes, reader.axes) == writer.axes;
           });
  }

  /// Whether each element of the output lies just where the same element of the input did.
  bool coincide(Value input, Value output) const {
    const Home& from = facts_[input].home.value();
    const Home& to = facts_[output].home.value();
    return is_in_buffer(output, to) && !to.placement.is_tile && !from.placement.is_tile &&
           Memory::address_of(buffer_of(from)) == Memory::address_of(buffer_of(to)) &&
           from.placement.layout == to.placement.layout && input.dims() == output.dims() &&
           byte_width(input.type()) == byte_width(output.type());
  }

  bool overwrites_in_place(const Stage& stage, Value input) const {
    return std::ranges::any_of(stage.outputs,
                               [&](Value output) { return coincide(input, output); });
  }

  /// What one member writes besides its lasting outputs.
  void use_temporary_memory(const Kernel& kernel, size_t position, int64_t time) {
    const BufferPlan::Vacancy& vacancy = machine_.buffers.vacancies.at(time + position);
    machine_.memory.scribble(Space::Workspace, vacancy.workspace);
    machine_.memory.scribble(Space::Worker, vacancy.worker);
    const Group::Member& member = kernel.group.members[position];
    for (size_t i = 0; i < member.stage->outputs.size(); ++i) {
      const Value output = member.stage->outputs[i];
      const Placement& placement = kernel.outputs[position][i];
      if (!placement.is_tile) continue;
      facts_[output].home =
          receive(machine_, output, placement, member.tile_bytes(output, kernel.group.tile));
    }
  }

  /// Returns the member's inputs.
  std::vector<Value> run_member(const Kernel& kernel, size_t position, int64_t time) {
    const Stage& stage = *kernel.group.members[position].stage;
    start(stage);
    check_tiles(kernel.group, kernel.group.members[position]);
    const std::vector<Value> inputs = inputs_of(stage);
    for (Value input : inputs) read(input);
    for (size_t i = 0; i < stage.outputs.size(); ++i) {
      const Value output = stage.outputs[i];
      const Placement& placement = kernel.outputs[position][i];
      if (stage.is_update()) {
        require(placement.layout == Layout(), *output.node, "it must be row-major");
        expect_copy(output.node->operands[output.index], placement.buffer);
      }
      if (!placement.is_tile) define(output, placement);
      if (placement.buffer == kNoBuffer) continue;
      const bool is_private = machine_.buffers.buffers.at(placement.buffer).space == Space::Worker;
      require(is_private == (placement.is_tile && kernel.launch == Launch::Parallel), *output.node,
              "just the tiles of a parallel kernel belong in a worker's memory");
    }
    use_temporary_memory(kernel, position, time);
    for (Value output : stage.outputs) read(output);
    for (Value input : inputs) {
      const auto is_pointwise = [&](const Access& access) {
        return access.source != input || stage.reads_in_place(access);
      };
      require(is_intact(input, facts_[input].home.value()) ||
                  (overwrites_in_place(stage, input) &&
                   std::ranges::all_of(stage.accesses, is_pointwise)),
              stage.node(), "it overwrites an input that it still reads");
    }
    return inputs;
  }

  /// One tile has run. Any other may run before, after or beside it.
  void check_other_tiles(const Kernel& kernel, std::span<const std::vector<Value>> inputs,
                         int64_t time) {
    const std::vector<Group::Member>& members = kernel.group.members;
    for (size_t i = 0; i < members.size(); ++i) use_temporary_memory(kernel, i, time);
    for (size_t i = 0; i < members.size(); ++i) {
      for (Value input : inputs[i]) {
        const Home& home = facts_[input].home.value();
        const bool is_intact_here = is_intact(input, home);
        const Group::Member* writer = kernel.group.writer_of(input);
        for (const Group::Member& member : members) {
          if (!writer && !is_intact_here && overwrites_in_place(*member.stage, input))
            writer = &member;
        }
        require(writer ? stays_in_tile(members[i], input, *writer) : is_intact_here,
                members[i].stage->node(), "one tile reads what another writes");
      }
    }
  }

  void check_launch(Launch launch, int64_t tiles, const Node& node) const {
    const bool has_runtime = &machine_.buffers == &machine_.plan.entry.memory;
    require(launch == Launch::Inline ? tiles == 1 : launch == Launch::Outlined || has_runtime, node,
            "it cannot be launched that way here");
  }

  void run(const Kernel& kernel, int64_t time) {
    const std::vector<Group::Member>& members = kernel.group.members;
    check_launch(kernel.launch, kernel.group.tile_count(), members[0].stage->node());
    std::vector<std::vector<Value>> inputs;
    for (size_t i = 0; i < members.size(); ++i) inputs.push_back(run_member(kernel, i, time));
    if (kernel.group.tile_count() > 1) check_other_tiles(kernel, inputs, time);
    for (const Group::Member& member : members) {
      for (Value output : member.stage->outputs) {
        if (read_placement(output).is_tile) facts_[output].home.reset();
      }
    }
  }

  const Placement& read_placement(Value value) const {
    return facts_[value].home.value().placement;
  }

  void run(const Copy& copy, int64_t /*time*/) {
    Home source = facts_[copy.value].home.value_or(Home());
    if (copy.from == kNoBuffer) {
      read_whole(copy.value);
    } else {
      source.placement = {copy.from};
    }
    require(is_intact(copy.value, source), *copy.value.node, "it has not been put aside");
    const bool is_onto_itself = is_in_buffer(copy.value, source) &&
                                Memory::address_of(buffer_of(source)) ==
                                    Memory::address_of(machine_.buffers.buffers.at(copy.to));
    write(machine_, copy.value, {{copy.to}, source.contents}, copy.value.shape().byte_size());
    require(!is_onto_itself && is_intact(copy.value, source), *copy.value.node,
            "its copy overlaps it");
  }

  void run(const View& view, int64_t /*time*/) {
    start(*view.stage);
    const Node& node = view.stage->node();
    for (Value operand : node.operands) read_whole(operand);
    for (Value output : view.stage->outputs) {
      facts_[output].home =
          output.type() == ElementType::Token ? Home() : read(node.operands[output.index]);
    }
  }

  void run(const Loop& loop, int64_t /*time*/) {
    start(*loop.stage);
    const Node& node = loop.stage->node();
    for (Value result : loop.stage->outputs) {
      const Value operand = node.operands[result.index];
      const BufferId buffer = loop.body.destinations[result.index];
      if (buffer != kNoBuffer) {
        require(facts_[operand].home && read_placement(operand).layout == Layout(), *operand.node,
                "it must be row-major");
        expect_copy(operand, buffer);
      } else {
        facts_[result].home = read_whole(operand);
      }
    }
    const auto start_trip = [&] {
      std::vector<Home> state;
      for (Value result : loop.stage->outputs) {
        if (!is_invariant(node, result.index))
          define(result, {loop.body.destinations[result.index]});
      }
      for (Value result : loop.stage->outputs) state.push_back(read(result));
      return state;
    };
    const std::vector<Home> state = start_trip();
    BlockVerifier(machine_, loop.condition).run(state);
    for (Value result : loop.stage->outputs) read(result);
    BlockVerifier(machine_, loop.body).run(state);
    start_trip();
  }

  void run(const Branch& branch, int64_t /*time*/) {
    start(*branch.stage);
    const Node& node = branch.stage->node();
    read(node.operands[0]);
    const std::vector<std::vector<Value>> operands = branch_arguments(node);
    machine_.memory.fork(branch.cases.size(), [&](size_t i) {
      require(branch.cases[i].destinations == branch.cases[0].destinations, node,
              "its cases disagree on its buffers");
      std::vector<Home> arguments;
      for (Value operand : operands[i]) arguments.push_back(read_whole(operand));
      BlockVerifier(machine_, branch.cases[i]).run(arguments);
    });
    for (Value result : branch.stage->outputs)
      define(result, {branch.cases[0].destinations[result.index]});
  }

  // That its tiles write disjoint parts is the op's definition.
  void run(const Tiles& tiles, int64_t time) {
    const Node& node = tiles.stage->node();
    check_launch(tiles.launch, node.attributes.integer(Attr::Count), node);
    verify_procedure(machine_.plan, *tiles.tile);
    for (Value result : tiles.stage->outputs) define(result, {tiles.results[result.index]});
    machine_.memory.scribble(Space::Workspace, machine_.buffers.vacancies.at(time).workspace);
    for (Value value : joined(node.operands, tiles.stage->outputs)) read_whole(value);
  }

  void run(const HostCall& call, int64_t /*time*/) {
    start(*call.stage);
    const Node& node = call.stage->node();
    require(machine_.plan.host_calls.at(call.number) == &node, node,
            "it has another call's number");
    for (Value result : call.stage->outputs) define(result, {call.results[result.index]});
    for (Value operand : node.operands) read_whole(operand);
    for (Value result : call.stage->outputs) read(result);
  }

  void run(const Check& check, int64_t time) {
    run(HostCall{check.stage, check.number, {kNoBuffer}}, time);
  }

  void deliver() {
    const std::vector<Value>& results = function_.results;
    for (Value result : results) read_whole(result);
    for (Value result : results) {
      if (machine_.target.is_tiny(result.shape())) facts_[result].home.value().placement = {};
    }
    for (const Copy& copy : block_.deliveries) run(copy, block_.end_time);
    for (size_t i = 0; i < results.size(); ++i) expect_copy(results[i], block_.destinations[i]);
  }

  Machine& machine_;
  const Block& block_;
  const Function& function_;
  ValueTable<Facts> facts_;
  /// In graph order.
  std::vector<const Node*> effects_;
  size_t next_effect_ = 0;
  int walks_ = 0;
};

void verify_procedure(const Plan& plan, const Procedure& procedure) {
  Machine machine{plan, procedure.target, procedure.memory};
  const std::vector<Value>& parameters = procedure.body.function->parameters;
  std::vector<Home> arguments;
  for (size_t i = 0; i < parameters.size(); ++i) {
    arguments.push_back(BlockVerifier::receive(machine, parameters[i], {procedure.donations[i]},
                                               parameters[i].shape().byte_size()));
  }
  BlockVerifier(machine, procedure.body).run(arguments);
}

}  // namespace

void verify(const Plan& plan) {
  verify_procedure(plan, plan.entry);
  for (const Procedure& region : plan.scalar_regions) verify_procedure(plan, region);
}

}  // namespace tenfold::plan
