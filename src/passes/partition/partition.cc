#include "tenfold/partition.h"

#include <algorithm>
#include <unordered_set>
#include <utility>

#include "ir/verifier.h"
#include "passes/inlining_budget.h"
#include "passes/partition/annotations.h"
#include "passes/partition/flatten.h"
#include "passes/partition/splitter.h"
#include "passes/rewriter.h"
#include "passes/rules.h"

namespace tenfold::passes::partition {
namespace {

bool states_shardings(const Function& function, std::unordered_set<const Function*>& seen) {
  if (!seen.insert(&function).second) return false;
  for (const auto& node : function.nodes) {
    if (node->op == Op::ShardingConstraint || node->op == Op::ManualComputation) return true;
    for (const FunctionPtr& region : node->regions) {
      if (states_shardings(*region, seen)) return true;
    }
  }
  return false;
}

/// `like`, with the next of the leaves in the place of each of its own.
Shape with_leaves(const Shape& like, std::span<const Value>& leaves) {
  if (!like.is_tuple()) return std::exchange(leaves, leaves.subspan(1)).front().shape();
  std::vector<Shape> elements;
  for (const Shape& element : like.tuple_elements())
    elements.push_back(with_leaves(element, leaves));
  return Shape::tuple(std::move(elements));
}

Program with_entry(Program program, FunctionPtr entry) {
  std::span<const Value> parameters = entry->parameters;
  std::span<const Value> results = entry->results;
  for (Shape& shape : program.parameter_shapes) shape = with_leaves(shape, parameters);
  program.result_shape = with_leaves(program.result_shape, results);
  program.entry = std::move(entry);
  program.parameter_shardings.clear();
  program.result_shardings.clear();
  return program;
}

Partitioned unsplit(const Program& program) {
  Partitioned partitioned = {with_entry(program, program.entry), program, {}};
  partitioned.whole.parameter_shardings.assign(program.entry->parameters.size(), "{replicated}");
  partitioned.whole.result_shardings.assign(program.entry->results.size(), "{replicated}");
  return partitioned;
}

Tiling decide(const Mesh& mesh, const std::optional<Tiling>& declared, const Sharding& preferred) {
  return declared ? *declared : mesh.tiling_of(mesh.in_whole_axes(preferred));
}

/// These have no factors of their own, but the ops that they are made of do.
FunctionPtr expand_compound_ops(const FunctionPtr& flat) {
  const Pass pass = {
      "expand-for-partitioning", {batch_norm_rules(), random_bits_rules()}, {}, false};
  const FunctionPtr expanded = PassRun(pass).rewrite(flat);
  return expanded == flat ? flat : flatten(*expanded);
}

Partitioned split(const Program& program) {
  check_inlined_size(*program.entry);
  Program flat = program;
  flat.entry = expand_compound_ops(flatten(*program.entry));
  const Function& entry = *flat.entry;
  const Mesh mesh = mesh_of(flat);
  const Preferences preferences = propagate(mesh, flat);

  Partitioned partitioned = unsplit(program);
  const Context context = {mesh, preferences, program.devices.replicas, partitioned.gatherings};
  GraphBuilder b(entry.name);
  Splitter splitter(context, b, entry, false);

  std::vector<Part> parameters;
  for (const std::optional<Tiling>& declared : declared_parameters(flat)) {
    const Value whole = entry.parameters[parameters.size()];
    const Tiling tiling = decide(mesh, declared, {preferences.of(whole).axes});
    partitioned.whole.parameter_shardings[parameters.size()] = tiling.to_string();
    b.set_location(whole.node->location);
    const Shape tile =
        whole.rank() == 0 ? whole.shape() : whole.shape().with_dims(tiling.tile_dims(whole.dims()));
    parameters.push_back(splitter.from_tile(b.parameter(tile), tiling, whole.dims()));
  }
  splitter.add_nodes(parameters);

  Values results;
  for (const std::optional<Tiling>& declared : declared_results(flat)) {
    const Value whole = entry.results[results.size()];
    const Tiling tiling = decide(mesh, declared, preferences.results[results.size()]);
    partitioned.whole.result_shardings[results.size()] = tiling.to_string();
    b.set_location(whole.node->location);
    results.push_back(splitter.tile(whole, tiling));
  }
  partitioned.program = with_entry(program, b.finish(std::move(results)));
  return partitioned;
}

}  // namespace
}  // namespace tenfold::passes::partition

namespace tenfold {

bool is_sharded(const Program& program) {
  if (program.devices.partitions == 1) return false;
  const auto any_stated = [](const std::vector<std::string>& shardings) {
    return !std::ranges::all_of(shardings, &std::string::empty);
  };
  std::unordered_set<const Function*> seen;
  return any_stated(program.parameter_shardings) || any_stated(program.result_shardings) ||
         passes::partition::states_shardings(*program.entry, seen);
}

Partitioned partition(const Program& program) {
  if (program.devices.partitions == 1 && program.entry) return passes::partition::unsplit(program);
  verify(program);
  checked_grid(program.devices.replicas, program.devices.partitions);
  return is_sharded(program) ? passes::partition::split(program)
                             : passes::partition::unsplit(program);
}

}  // namespace tenfold
