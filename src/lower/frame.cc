#include "lower/frame.h"

#include <algorithm>
#include <map>

#include "ir/element_type.h"
#include "lower/emit/flat_array.h"
#include "lower/emit/lines.h"
#include "lower/tuning.h"

namespace tenfold::lower {

namespace {

/// The operands whose memory the stage's results may keep. Result i keeps that of operand i.
std::span<const Value> kept_operands(const Stage& stage) {
  const Node& node = stage.node();
  return stage.kind == StageKind::Alias ? std::span(node.operands) : overwritten_operands(node);
}

/// Whether an update or loop needs operand `index` only to fill the result that it then changes.
bool is_read_only_at_start(const Node& node, size_t index) {
  if (node.op != Op::While) return index < node.shapes.size();
  const Function& body = *node.regions[1];
  return body.results[index] != body.parameters[index];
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

bool has_loops(const Group& group) {
  const Stage& first = *group.members[0].stage;
  return !first.is_tiny && first.kind != StageKind::Alias;
}

}  // namespace

Frame::Frame(const Context& context, const Function& function, const std::vector<Group>& groups,
             const std::vector<BufferPtr>& destinations, Allocator& arrays)
    : context_(context),
      groups_(groups),
      arrays_(arrays),
      bindings_(function),
      is_long_(std::ranges::count_if(groups, has_loops) > tuning::kInlinedGroups) {
  for (const auto& node : function.nodes) facts_.emplace_back(node->shapes.size());
  for (int64_t step = 0; step < std::ssize(groups); ++step) {
    for (const Group::Member& member : groups[step].members) {
      const Stage& stage = *member.stage;
      const bool passes_on = stage.node().op == Op::Conditional || !kept_operands(stage).empty();
      for (const Access& access : stage.accesses) {
        facts(access.source).last_use = step;
        if (passes_on) facts(access.source).may_borrow = false;
      }
      for (Value output : stage.outputs) facts(output).may_borrow = !stage.is_tiny;
    }
  }
  for (size_t i = 0; i < function.results.size(); ++i) {
    facts(function.results[i]) = {std::ssize(groups), destinations[i]};
    if (!destinations[i] || !destinations_.insert(destinations[i].get()).second) continue;
    const int64_t bytes = function.results[i].shape().byte_size();
    if (bytes >= tuning::kReleasedBytes) lendable_.emplace(bytes, destinations[i]);
  }
  lend_destinations();
}

std::vector<Value> Frame::dying_inputs(int64_t step) const {
  std::vector<Value> inputs;
  std::set<const Node*> own;
  for (const Group::Member& member : groups_[step].members) {
    for (const Access& access : member.stage->accesses) {
      const Value source = access.source;
      if (facts(source).last_use == step && !own.contains(source.node)) inputs.push_back(source);
    }
    own.insert(member.stage->nodes.begin(), member.stage->nodes.end());
  }
  return inputs;
}

void Frame::lend_destinations() {
  // By size, the destinations that nothing needs until after the step.
  std::multimap<int64_t, BufferPtr> vacant;
  for (int64_t step = std::ssize(groups_) - 1; step >= 0; --step) {
    const std::vector<Value> inputs = dying_inputs(step);
    std::multimap<int64_t, BufferPtr> first_written;
    for (const Group::Member& member : groups_[step].members) {
      for (Value output : member.stage->outputs) {
        const BufferPtr& destination = facts(output).destination;
        if (!destination) continue;
        if (const auto input = forerunner(output, *member.stage, step, inputs)) {
          facts(*input).destination = destination;
        } else {
          first_written.emplace(output.shape().byte_size(), destination);
        }
      }
    }
    for (Value input : inputs) {
      if (!facts(input).may_borrow || facts(input).destination) continue;
      const auto fit = find_fit(vacant, input.shape().byte_size());
      if (fit == vacant.end()) continue;
      facts(input).destination = std::move(vacant.extract(fit).mapped());
    }
    vacant.merge(first_written);
  }
}

std::optional<Value> Frame::forerunner(Value output, const Stage& stage, int64_t step,
                                       std::span<const Value> inputs) const {
  if (const std::span<const Value> kept = kept_operands(stage); !kept.empty()) {
    const Facts& operand = facts(kept[output.index]);
    if (operand.last_use != step || operand.destination) return std::nullopt;
    return kept[output.index];
  }
  for (Value input : inputs) {
    if (facts(input).may_borrow && !facts(input).destination &&
        can_overwrite(groups_[step], stage, output, input)) {
      return input;
    }
  }
  return std::nullopt;
}

BufferPtr Frame::allocate(Value value) {
  const BufferPtr& destination = facts(value).destination;
  if (destination && destination->occupants == 0) return destination;
  return arrays_.allocate(value.shape().byte_size(), value.node->location);
}

BufferPtr Frame::allocate_over_input(Value output, const Stage& stage) {
  const BufferPtr& destination = facts(output).destination;
  if (destination && destination->occupants == 0) return destination;
  BufferPtr chosen;
  for (Value input : dying_inputs(step_)) {
    const BufferPtr& buffer = bindings_.at(input).buffer;
    if (!buffer || buffer->occupants != 1 || overwritten_.contains(buffer.get())) continue;
    // Another value's destination has to stay free for it.
    const bool is_better =
        buffer == destination || (!chosen && !destinations_.contains(buffer.get()));
    if (is_better && can_overwrite(groups_[step_], stage, output, input)) chosen = buffer;
  }
  if (!chosen) return allocate(output);
  overwritten_.insert(chosen.get());
  return chosen;
}

IdleMemory Frame::idle_memory(std::span<const BufferPtr> writes) const {
  std::multimap<int64_t, BufferPtr> idle;
  for (const auto& [bytes, buffer] : lendable_) {
    if (buffer->occupants == 0 && std::ranges::count(writes, buffer) == 0) {
      idle.emplace(bytes, buffer);
    }
  }
  return {std::move(idle), arrays_};
}

std::optional<Value> Frame::heir(Value operand, const Stage& stage) const {
  const BufferPtr& buffer = bindings_.at(operand).buffer;
  if (!buffer || buffer->occupants != 1 || outlives_group(operand)) return std::nullopt;
  const Node& node = stage.node();
  std::optional<Value> chosen;
  for (int i = 0; i < std::ssize(node.operands); ++i) {
    if (node.operands[i] != operand) continue;
    if (!is_read_only_at_start(node, i)) return std::nullopt;
    if (!chosen || facts(node.result(i)).destination == buffer) chosen = node.result(i);
  }
  return chosen;
}

BufferPtr Frame::take_over(Value operand, Value result, const Stage& stage) {
  if (heir(operand, stage) == result) return bindings_.at(operand).buffer;
  BufferPtr buffer = allocate(result);
  copy_array(context_.builder, bindings_.at(operand), buffer->pointer);
  return buffer;
}

void Frame::release_inputs() {
  for (const Group::Member& member : groups_[step_].members) {
    for (const Access& access : member.stage->accesses) {
      if (!outlives_group(access.source)) bindings_.unbind(access.source);
    }
  }
}

void Frame::next_group() {
  release_inputs();
  for (const Group::Member& member : groups_[step_].members) {
    for (Value output : member.stage->outputs) {
      if (!outlives_group(output)) bindings_.unbind(output);
    }
  }
  overwritten_.clear();
  ++step_;
}

void copy_array(kernel::Builder& builder, const Storage& from, kernel::Value pointer) {
  const Shape shape(from.type, from.dims);
  if (shape.element_count() == 0) return;
  if (from.registers.empty()) {
    if (!is_sub_byte(from.type))
      return builder.copy_bytes(pointer, from.pointer, shape.byte_size());
    // Reading and writing the elements clears their unused bits.
    const FlatArray source(from.type, shape.element_count(), from.pointer, {});
    const FlatArray target(from.type, shape.element_count(), pointer, {});
    return for_each_vector(builder, shape.element_count(), builder.target().vector_bytes,
                           [&](const Index& i) { target.write(i, source.read(i)); });
  }
  Storage to = Storage::at(pointer, shape);
  for (const Chunk& chunk : chunks_of(builder.target(), from.type, from.dims)) {
    to.write(builder, chunk.point, from.read(builder, chunk.point));
  }
}

}  // namespace tenfold::lower
