#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <vector>

#include "kernel/ir.h"
#include "tenfold/program.h"

namespace tenfold::lower {

enum class StageKind : uint8_t {
  Map,      ///< Evaluates fused expressions at every point.
  Reduce,   ///< A reduce, or a dot too small or thin to pack.
  Product,  ///< A packed dot.
  Library,  ///< An op with an algorithm of its own along some axes, such as sort.
  Update,   ///< Changes parts of its first operands in place.
  Alias,    ///< A reshape that shares its operand's memory.
  Control,  ///< A while, conditional, custom-call or after-all.
};

/// A read of a stored value by a stage.
struct Access {
  Value source;
  /// For each axis of the stage's space, the source's axis that is read at the same index and
  /// nowhere else, or -1.
  Dims axes;

  bool operator==(const Access& other) const = default;
};

/// One loop nest: some nodes whose results are stored, and everything that is fused into them.
struct Stage {
  StageKind kind = StageKind::Map;
  /// In graph order. Only a map has several.
  std::vector<const Node*> nodes;
  /// The results of `nodes` that are stored.
  std::vector<Value> outputs;
  std::vector<Access> accesses;
  /// For a stage with effects, the last node before it that has any.
  const Node* earlier_effect = nullptr;

  /// What it loops over: its first result's axes (but see blocks.h), or an update's new elements'.
  Dims space;
  /// The axes along which parts of the space can be computed independently.
  Dims parallel_axes;

  /// Straight-line code with its results in registers.
  bool is_tiny = false;
  /// Instructions for each point or term, and in all.
  int cost = 1;
  double work = 0;
  /// The element width that decides how many lanes to use.
  int lane_bytes = 4;
  /// By panel width, the copies of a product's constant operand, which its tiles share.
  mutable std::map<int64_t, kernel::Data> packed_weights;

  const Node& node() const { return *nodes.back(); }
  /// The nodes that must have run before it: those that it reads, and the earlier effect.
  std::vector<const Node*> prerequisites() const;
  /// Whether the access reads exactly the point that the stage writes.
  bool reads_in_place(const Access& access) const;
};

/// Fuses a function's nodes into stages, prerequisites first. Parameters and constants
/// are stored from the start and have no stage.
std::vector<Stage> plan_stages(const Function& function, const kernel::Target& target);

/// The operands whose memory the node would like to overwrite. Result i takes over operand i.
std::span<const Value> overwritten_operands(const Node& node);

}  // namespace tenfold::lower
