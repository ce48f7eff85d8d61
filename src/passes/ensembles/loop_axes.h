#pragma once

#include <cstdint>
#include <span>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "passes/ensembles/batched_loop.h"

namespace tenfold::passes {

/// Sorts the axes of all arrays in a loop, nested loops and branches included, into classes. Axes
/// that some op lines up are in one class, so the axis that vmap added is one class throughout.
class LoopAxes {
 public:
  using Class = int;

  /// How the ops treat the positions along a class, from the mildest on.
  enum class Coupling : uint8_t {
    Independent,  ///< Position i of any result depends on position i alone. Each is a member.
    Regular,      ///< They are shifted, joined or summed, as in a stencil.
    Irregular,    ///< They are looked up, contracted or sorted, or one array has two such axes.
  };

  explicit LoopAxes(const Node& loop);

  const Node& loop() const { return loop_; }
  /// For a value of one of the loop's regions, at any depth.
  Class class_of(Value value, int64_t axis) const;
  /// The value's axis in the class, or -1.
  int64_t axis_in(Class wanted, Value value) const;
  Coupling coupling(Class of) const { return couplings_[of]; }
  /// For the loop itself or one within it. Null unless it is batched.
  const BatchedExit* exit_of(const Node& loop) const;
  /// Whether anything in it needs the runtime, and so cannot run within a task.
  bool calls_host() const { return calls_host_; }

 private:
  void visit(const Function& function, const BatchedExit* exit = nullptr);
  void visit(const Node& node);
  void link_loop(const Node& loop);
  void link_op(const Node& node);
  void add_axes(const Node& node);
  void unite(Class a, Class b);
  void unite(std::span<const Value> a, std::span<const Value> b);
  void couple(Class of, Coupling coupling);

  const Node& loop_;
  /// For each result of a node, the number of its first axis.
  std::unordered_map<const Node*, std::vector<int>> first_axes_;
  /// A union-find forest over those numbers.
  mutable std::vector<int> parents_;
  std::vector<Coupling> couplings_;
  std::unordered_set<const Function*> visited_;
  std::unordered_map<const Node*, BatchedExit> exits_;
  bool calls_host_ = false;
};

}  // namespace tenfold::passes
