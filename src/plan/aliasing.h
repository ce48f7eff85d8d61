#pragma once

#include <optional>
#include <span>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "ir/value_table.h"
#include "plan/buffers.h"
#include "plan/group.h"

namespace tenfold::plan {

/// The buffers that a function may write, and need not allocate.
struct Boundary {
  /// For each parameter, its buffer, or none if it must stay as it is.
  std::vector<BufferId> arguments;
  /// For each result, where it must end. One without a buffer is tiny, or is a parameter.
  std::vector<BufferId> destinations;
  BufferAssigner::Lenders lenders = BufferAssigner::kNoLenders;
};

/// Decides which values of one function share a buffer, as its groups are planned in order. A value
/// is best computed where it will be needed, and next best over an input that dies.
class Aliasing {
 public:
  Aliasing(const Function& function, std::span<const Group> groups, const Boundary& boundary,
           BufferAssigner& buffers);

  /// None for a value that is in registers, or in memory that this function may not write.
  BufferId buffer_of(Value value) const { return facts_[value].buffer; }
  /// Whether anything reads the value after the current group.
  bool outlives_group(Value value) const { return facts_[value].last_use > current_; }
  /// Whether the value is alone in a buffer, which nothing needs after the current group.
  bool frees_buffer(Value value) const;
  /// For each of the current group's inputs, its buffer if all values in that die with the group.
  std::vector<BufferId> buffers_freed_with(std::span<const Value> inputs) const;

  // These give an output of the current group its buffer, and return it.

  BufferId place(Value output, BufferId buffer);
  /// Its preferred buffer if that is free, and else a new one.
  BufferId place_apart(Value output);
  /// The same for a kernel's output, which may also overwrite an input that dies in the group.
  BufferId place_over_input(Value output, const Stage& stage);
  /// For a result of an update or a loop: its operand's buffer, or none if that is still needed.
  BufferId place_in_operand(Value output);

  /// The large destinations that hold nothing at present.
  BuffersBySize idle_destinations() const;

  /// Ends the lives of the values that the current group is the last to read.
  void release_inputs();
  void next_group();

 private:
  struct Facts {
    int64_t last_use = -1;
    BufferId buffer = kNoBuffer;
    /// A destination in which it had best be.
    BufferId preferred = kNoBuffer;
    /// It is computed here, and passes its buffer on to no update, loop or branch.
    bool may_borrow = false;
  };

  int holders_of(BufferId buffer) const;
  bool is_vacant(BufferId buffer) const { return buffer != kNoBuffer && holders_of(buffer) == 0; }
  void release(Value value);

  /// What a group is the last to read, of the values made before it.
  std::vector<Value> dying_inputs(int64_t group) const;
  /// A result's destination is idle until the result is made. Going backwards, this offers it to
  /// the values that turn into the result in place, and then to others that die in time.
  void prefer_destinations();
  /// The one of the dying `inputs` that `output` could overwrite, if it were in the same buffer.
  std::optional<Value> in_place_source(Value output, const Stage& stage, int64_t group,
                                       std::span<const Value> inputs) const;

  std::span<const Group> groups_;
  BufferAssigner& buffers_;
  BufferAssigner::Lenders lenders_;
  ValueTable<Facts> facts_;
  /// How many live values each buffer has.
  std::unordered_map<BufferId, int> holders_;
  std::unordered_set<BufferId> destinations_;
  BuffersBySize large_destinations_;
  int64_t current_ = 0;
};

}  // namespace tenfold::plan
