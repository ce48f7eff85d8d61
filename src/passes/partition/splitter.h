#pragma once

#include <optional>
#include <unordered_set>
#include <vector>

#include "ir/value_table.h"
#include "passes/partition/deferred_sums.h"
#include "passes/partition/local_ops.h"
#include "passes/partition/propagate.h"
#include "tenfold/partition.h"

namespace tenfold::passes::partition {

/// What the splitting of all regions of a program shares.
struct Context {
  const Mesh& mesh;
  const Preferences& preferences;
  int64_t replicas;
  std::vector<Gathering>& gatherings;
};

/// Adds one device's share of a flattened function to a builder.
class Splitter {
 public:
  /// Within a manual computation, each device has effects of its own.
  Splitter(const Context& context, GraphBuilder& builder, const Function& function, bool is_manual);

  const DeviceCode& code() const { return code_; }

  void add_nodes(const std::vector<Part>& parameters);
  /// This device's part of a value under any sharding. Each is made once, when first asked for.
  Value part(Value value, const Sharding& wanted);
  Value tile(Value value, const Tiling& tiling);
  /// The reverse of `tile`.
  Part from_tile(Value tile, const Tiling& tiling, const Dims& whole) const;

 private:
  std::vector<Part> add_node(const Node& node);
  std::vector<Part> add_op(const Node& node);
  std::vector<Part> add_loop(const Node& node);
  std::vector<Part> add_branches(const Node& node);
  std::vector<Part> add_manual(const Node& node);
  Values add_whole_op(const Node& node, const Values& operands);
  /// Nothing if the operands' terms must be summed first.
  std::optional<Part> add_before_summing(const Node& node, const Split& split);
  /// With new parameters, sharded as preferred.
  void add_as_region();
  FunctionPtr split_region(const Function& region, const std::vector<Sharding>& results) const;
  /// Marks as unreduced the parts of the state that gather terms, to be summed after the loop.
  FunctionPtr split_body(const Node& loop, std::vector<Sharding>& state) const;

  Values parts(const Values& values, const std::vector<Sharding>& wanted);
  std::vector<Sharding> preferred(const Values& values) const;
  const Sharding& as_made(Value value) const { return versions_[value].front().sharding; }
  /// The sharding that an operand counts as having when its user is split.
  Sharding offered(Value operand) const;
  void note_gathering(const Node& node, size_t operand, const Sharding& wanted);

  const Context& context_;
  GraphBuilder& b_;
  DeviceCode code_;
  const Function& function_;
  bool is_manual_;
  /// Each value as it was made, then in the other shardings that were asked for.
  ValueTable<std::vector<Part>> versions_;
  DeferredSums sums_;
  /// A loop body's parameters that become unreduced if terms are added to them.
  std::unordered_set<const Node*> accumulators_;
};

}  // namespace tenfold::passes::partition
