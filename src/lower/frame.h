#pragma once

#include <map>
#include <optional>
#include <set>
#include <span>
#include <vector>

#include "lower/context.h"
#include "lower/idle_memory.h"
#include "lower/plan/group.h"

namespace tenfold::lower {

/// The state of one function while its groups are generated: where its values are, when they die,
/// and which buffer each had best be written to.
class Frame {
 public:
  Frame(const Context& context, const Function& function, const std::vector<Group>& groups,
        const std::vector<BufferPtr>& destinations, Allocator& arrays);

  const Context& context() const { return context_; }
  Bindings& bindings() { return bindings_; }
  /// Whether the function has so many loops that even short ones had best be shared.
  bool is_long() const { return is_long_; }

  /// Whether anything reads the value after the current group.
  bool outlives_group(Value value) const { return facts(value).last_use > step_; }
  bool is_read(Value value) const { return facts(value).last_use >= 0; }

  /// Memory for a value: the destination planned for it if that is free, and else a new one.
  BufferPtr allocate(Value value);
  /// The same for an output of loops, which may also overwrite an input that dies in the group.
  BufferPtr allocate_over_input(Value output, const Stage& stage);
  /// Memory that holds `operand` and becomes `result`: the operand's own if nothing else needs it,
  /// and else a copy.
  BufferPtr take_over(Value operand, Value result, const Stage& stage);
  /// Memory for the arrays within a control op: first the destinations that hold nothing and are
  /// not among those that the op `writes`. The op's inputs must not have been released yet.
  IdleMemory idle_memory(std::span<const BufferPtr> writes) const;

  /// Lets go of the values that the current group was the last to read.
  void release_inputs();
  void next_group();

 private:
  struct Facts {
    int64_t last_use = -1;
    BufferPtr destination;
    /// It is computed here, and its memory is free again after its last use.
    bool may_borrow = false;
  };
  Facts& facts(Value value) { return facts_[value.node->id][value.index]; }
  const Facts& facts(Value value) const { return facts_[value.node->id][value.index]; }

  /// Which of the stage's results gets the memory of `operand`, if any may.
  std::optional<Value> heir(Value operand, const Stage& stage) const;
  /// What a group is the last to read, of the values made before it.
  std::vector<Value> dying_inputs(int64_t step) const;
  /// A result's destination is idle until the result is made. Going backwards, this gives it to
  /// the values that turn into the result in place, and then to others that die in time.
  void lend_destinations();
  /// The one of the dying `inputs` that had best be where `output` will be.
  std::optional<Value> forerunner(Value output, const Stage& stage, int64_t step,
                                  std::span<const Value> inputs) const;

  const Context& context_;
  const std::vector<Group>& groups_;
  Allocator& arrays_;
  Bindings bindings_;
  bool is_long_;
  std::vector<std::vector<Facts>> facts_;
  std::set<const Buffer*> destinations_;
  /// The destinations of the large results.
  std::multimap<int64_t, BufferPtr> lendable_;
  /// The inputs' buffers that outputs of the current group have taken.
  std::set<const Buffer*> overwritten_;
  int64_t step_ = 0;
};

/// Writes a whole array to `pointer`, row-major.
void copy_array(kernel::Builder& builder, const Storage& from, kernel::Value pointer);

/// A group of loops, or one control op.
void emit_group(Frame& frame, const Group& group);
void emit_control(Frame& frame, const Stage& stage);

}  // namespace tenfold::lower
