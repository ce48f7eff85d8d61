#include "plan/aliasing.h"

#include <algorithm>
#include <set>
#include <utility>

#include "ir/element_type.h"
#include "ir/patterns.h"
#include "plan/tuning.h"

namespace tenfold::plan {
namespace {

/// The operands whose memory the stage's results may keep. Result i keeps that of operand i.
std::span<const Value> kept_operands(const Stage& stage) {
  const Node& node = stage.node();
  return stage.algorithm == Algorithm::View ? std::span(node.operands) : overwritten_operands(node);
}

/// Whether an update or loop needs operand `index` only to fill the result that it then changes.
bool is_read_only_at_start(const Node& node, size_t index) {
  return node.op == Op::While ? !is_invariant(node, index) : index < node.shapes.size();
}

/// Whether each tile of the reader needs only the part that the same tile of the writer covers.
bool reads_own_tile(const Group::Member& reader, const Access& access,
                    const Group::Member& writer) {
  for (size_t axis = 0; axis < reader.axes.size(); ++axis) {
    if (access.axes[reader.axes[axis]] != writer.axes[axis]) return false;
  }
  return true;
}

/// Whether the group is done with each element of `input` by the time that `stage` writes the same
/// element of `output`.
bool can_overwrite(const Group& group, const Stage& stage, Value output, Value input) {
  if (input.dims() != output.dims() || byte_width(input.type()) != byte_width(output.type())) {
    return false;
  }
  const Group::Member& writer = *std::ranges::find(group.members, &stage, &Group::Member::stage);
  for (const Group::Member& reader : group.members) {
    for (const Access& access : reader.stage->accesses) {
      if (access.source != input) continue;
      const bool is_done = &reader < &writer ? reads_own_tile(reader, access, writer)
                                             : &reader == &writer && stage.reads_in_place(access);
      if (!is_done) return false;
    }
  }
  return true;
}

}  // namespace

Aliasing::Aliasing(const Function& function, std::span<const Group> groups,
                   const Boundary& boundary, BufferAssigner& buffers)
    : groups_(groups), buffers_(buffers), lenders_(boundary.lenders), facts_(function) {
  for (int64_t group = 0; group < std::ssize(groups); ++group) {
    for (const Group::Member& member : groups[group].members) {
      const Stage& stage = *member.stage;
      const bool passes_on = stage.node().op == Op::Conditional || !kept_operands(stage).empty();
      for (const Access& access : stage.accesses) {
        facts_[access.source].last_use = group;
        if (passes_on) facts_[access.source].may_borrow = false;
      }
      for (Value output : stage.outputs) facts_[output].may_borrow = !stage.is_tiny;
    }
  }
  for (size_t i = 0; i < function.results.size(); ++i) {
    const BufferId destination = boundary.destinations[i];
    facts_[function.results[i]] = {.last_use = std::ssize(groups), .preferred = destination};
    if (destination == kNoBuffer || !destinations_.insert(destination).second) continue;
    const int64_t bytes = function.results[i].shape().byte_size();
    if (bytes >= tuning::kLargeBytes) large_destinations_.emplace(bytes, destination);
  }
  prefer_destinations();
  for (size_t i = 0; i < function.parameters.size(); ++i) {
    const Value parameter = function.parameters[i];
    if (facts_[parameter].last_use >= 0) place(parameter, boundary.arguments[i]);
  }
}

std::vector<Value> Aliasing::dying_inputs(int64_t group) const {
  std::vector<Value> inputs;
  std::set<const Node*> own;
  for (const Group::Member& member : groups_[group].members) {
    for (const Access& access : member.stage->accesses) {
      const Value source = access.source;
      if (facts_[source].last_use == group && !own.contains(source.node)) inputs.push_back(source);
    }
    own.insert(member.stage->nodes.begin(), member.stage->nodes.end());
  }
  return inputs;
}

void Aliasing::prefer_destinations() {
  if (destinations_.empty()) return;
  // The destinations that nothing needs until after the group.
  BuffersBySize vacant;
  for (int64_t group = std::ssize(groups_) - 1; group >= 0; --group) {
    const std::vector<Value> inputs = dying_inputs(group);
    BuffersBySize first_written;
    for (const Group::Member& member : groups_[group].members) {
      for (Value output : member.stage->outputs) {
        const BufferId destination = facts_[output].preferred;
        if (destination == kNoBuffer) continue;
        if (const auto input = in_place_source(output, *member.stage, group, inputs)) {
          facts_[*input].preferred = destination;
        } else {
          first_written.emplace(output.shape().byte_size(), destination);
        }
      }
    }
    for (Value input : inputs) {
      if (!facts_[input].may_borrow || facts_[input].preferred != kNoBuffer) continue;
      const auto fit = find_fit(vacant, input.shape().byte_size());
      if (fit != vacant.end()) facts_[input].preferred = vacant.extract(fit).mapped();
    }
    vacant.merge(first_written);
  }
}

std::optional<Value> Aliasing::in_place_source(Value output, const Stage& stage, int64_t group,
                                               std::span<const Value> inputs) const {
  if (const std::span<const Value> kept = kept_operands(stage); !kept.empty()) {
    const Facts& operand = facts_[kept[output.index]];
    if (operand.last_use != group || operand.preferred != kNoBuffer) return std::nullopt;
    return kept[output.index];
  }
  for (Value input : inputs) {
    if (facts_[input].may_borrow && facts_[input].preferred == kNoBuffer &&
        can_overwrite(groups_[group], stage, output, input)) {
      return input;
    }
  }
  return std::nullopt;
}

int Aliasing::holders_of(BufferId buffer) const {
  const auto found = holders_.find(buffer);
  return found == holders_.end() ? 0 : found->second;
}

bool Aliasing::frees_buffer(Value value) const {
  return holders_of(buffer_of(value)) == 1 && !outlives_group(value);
}

std::vector<BufferId> Aliasing::buffers_freed_with(std::span<const Value> inputs) const {
  std::unordered_map<BufferId, int> dying;
  for (Value input : dying_inputs(current_)) ++dying[buffer_of(input)];
  std::vector<BufferId> freed;
  for (Value input : inputs) {
    const BufferId buffer = buffer_of(input);
    freed.push_back(dying[buffer] == holders_of(buffer) ? buffer : kNoBuffer);
  }
  return freed;
}

BufferId Aliasing::place(Value output, BufferId buffer) {
  if (buffer != kNoBuffer) ++holders_[buffer];
  return facts_[output].buffer = buffer;
}

BufferId Aliasing::place_apart(Value output) {
  if (is_vacant(facts_[output].preferred)) return place(output, facts_[output].preferred);
  return place(output, buffers_.add(Space::Workspace, output.shape().byte_size(),
                                    output.node->location, lenders_));
}

BufferId Aliasing::place_over_input(Value output, const Stage& stage) {
  const BufferId preferred = facts_[output].preferred;
  if (is_vacant(preferred)) return place(output, preferred);
  BufferId chosen = kNoBuffer;
  for (Value input : dying_inputs(current_)) {
    if (!frees_buffer(input)) continue;
    // Another value's destination has to stay free for it.
    const BufferId buffer = buffer_of(input);
    const bool is_better =
        buffer == preferred || (chosen == kNoBuffer && !destinations_.contains(buffer));
    if (is_better && can_overwrite(groups_[current_], stage, output, input)) chosen = buffer;
  }
  return chosen == kNoBuffer ? place_apart(output) : place(output, chosen);
}

BufferId Aliasing::place_in_operand(Value output) {
  const Node& node = *output.node;
  const Value operand = node.operands[output.index];
  if (!frees_buffer(operand)) return kNoBuffer;
  // Of several results that start from one operand, the one that belongs in its buffer gets it.
  const BufferId buffer = buffer_of(operand);
  int chosen = -1;
  for (int i = 0; i < std::ssize(node.operands); ++i) {
    if (node.operands[i] != operand) continue;
    if (!is_read_only_at_start(node, i)) return kNoBuffer;
    if (chosen < 0 || facts_[node.result(i)].preferred == buffer) chosen = i;
  }
  return chosen == output.index ? place(output, buffer) : kNoBuffer;
}

BuffersBySize Aliasing::idle_destinations() const {
  BuffersBySize idle = large_destinations_;
  std::erase_if(idle, [&](const auto& entry) { return !is_vacant(entry.second); });
  return idle;
}

void Aliasing::release(Value value) {
  buffers_.use(buffer_of(value));
  if (outlives_group(value) || buffer_of(value) == kNoBuffer) return;
  --holders_[std::exchange(facts_[value].buffer, kNoBuffer)];
}

void Aliasing::release_inputs() {
  for (const Group::Member& member : groups_[current_].members) {
    for (const Access& access : member.stage->accesses) release(access.source);
  }
}

void Aliasing::next_group() {
  release_inputs();
  for (const Group::Member& member : groups_[current_].members) {
    for (Value output : member.stage->outputs) release(output);
  }
  ++current_;
}

}  // namespace tenfold::plan
