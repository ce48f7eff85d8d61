#include "plan/early_release.h"

#include <algorithm>
#include <set>
#include <utility>

#include "ir/op_info.h"
#include "plan/tuning.h"

namespace tenfold::plan {
namespace {

class Scheduler {
 public:
  Scheduler(const Function& function, const std::vector<Group>& groups,
            std::span<const AliasedResult> aliased)
      : tasks_(groups.size()) {
    for (const auto& node : function.nodes) arrays_.emplace_back(node->shapes.size());
    for (Value result : function.results) array(result).is_result = true;
    for (size_t i = 0; i < groups.size(); ++i) add(i, groups[i]);
    for (const auto& [parameter, result] : aliased) {
      const int64_t maker = array(result).maker;
      if (maker < 0) continue;
      tasks_[maker].replaced.push_back(&array(parameter));
      array(parameter).overwriter = maker;
    }
  }

  std::vector<size_t> run() {
    for (size_t next = 0; next < tasks_.size(); ++next) {
      if (!tasks_[next].is_placed) place(next);
      while (!candidates_.empty()) {
        const size_t candidate = candidates_.extract(candidates_.begin()).value();
        if (should_run_now(candidate)) place(candidate);
      }
    }
    return std::move(order_);
  }

 private:
  struct Array {
    int64_t bytes = 0;
    /// The group that produces it and, for a parameter, the one that produces the result aliasing
    /// it.
    int64_t maker = -1;
    int64_t overwriter = -1;
    /// The groups that read it and are not yet scheduled, apart from its maker.
    std::set<size_t> readers;
    bool is_result = false;
  };

  struct Task {
    std::vector<Array*> inputs;
    std::vector<Array*> outputs;
    std::vector<const Array*> replaced;
    int64_t missing_inputs = 0;
    /// The inputs that only this group has yet to read.
    int64_t freed_bytes = 0;
    bool has_effects = false;
    bool is_placed = false;
  };

  Array& array(Value value) { return arrays_[value.node->id][value.index]; }

  void add(size_t index, const Group& group) {
    Task& task = tasks_[index];
    for (const Group::Member& member : group.members) {
      task.has_effects = task.has_effects || has_effects(member.stage->node());
      for (const Access& access : member.stage->accesses) {
        Array& input = array(access.source);
        if (std::cmp_equal(input.maker, index) || !input.readers.insert(index).second) continue;
        task.inputs.push_back(&input);
        if (input.maker >= 0) ++task.missing_inputs;
      }
      for (Value output : member.stage->outputs) {
        array(output).bytes = output.shape().byte_size();
        array(output).maker = static_cast<int64_t>(index);
        task.outputs.push_back(&array(output));
      }
    }
  }

  void place(size_t index) {
    Task& task = tasks_[index];
    task.is_placed = true;
    order_.push_back(index);
    for (Array* input : task.inputs) {
      input->readers.erase(index);
      if (input->readers.size() <= 1 && input->overwriter >= 0)
        candidates_.insert(input->overwriter);
      credit_last_reader(*input);
    }
    for (const Array* output : task.outputs) {
      for (size_t reader : output->readers) {
        if (--tasks_[reader].missing_inputs == 0) candidates_.insert(reader);
      }
      credit_last_reader(*output);
    }
  }

  void credit_last_reader(const Array& input) {
    if (input.readers.size() != 1 || input.is_result || input.bytes < tuning::kLargeBytes) return;
    const size_t reader = *input.readers.begin();
    tasks_[reader].freed_bytes += input.bytes;
    candidates_.insert(reader);
  }

  bool should_run_now(size_t index) const {
    const Task& task = tasks_[index];
    if (task.is_placed || task.has_effects || task.missing_inputs > 0 || task.freed_bytes == 0) {
      return false;
    }
    // A result that is computed while the parameter it aliases is still live would cost a copy.
    const auto is_needed = [&](const Array* parameter) {
      return parameter->readers.size() > parameter->readers.count(index);
    };
    int64_t filled_bytes = 0;
    for (const Array* output : task.outputs) {
      if (output->is_result || !output->readers.empty()) filled_bytes += output->bytes;
    }
    return filled_bytes <= task.freed_bytes && std::ranges::none_of(task.replaced, is_needed);
  }

  std::vector<std::vector<Array>> arrays_;
  std::vector<Task> tasks_;
  /// The worklist: groups that may have become ready, or may now free more memory.
  std::set<size_t> candidates_;
  std::vector<size_t> order_;
};

bool makes_large_array(const Group& group) {
  for (const Group::Member& member : group.members) {
    for (Value output : member.stage->outputs) {
      if (output.shape().byte_size() >= tuning::kLargeBytes) return true;
    }
  }
  return false;
}

}  // namespace

std::vector<Group> release_early(const Function& function, std::vector<Group> groups,
                                 std::span<const AliasedResult> aliased) {
  if (std::ranges::none_of(groups, makes_large_array)) return groups;
  std::vector<Group> ordered;
  ordered.reserve(groups.size());
  for (size_t i : Scheduler(function, groups, aliased).run()) {
    ordered.push_back(std::move(groups[i]));
  }
  return ordered;
}

}  // namespace tenfold::plan
