#include "passes/partition/annotations.h"

#include <algorithm>

#include "ir/limits.h"
#include "passes/partition/flatten.h"
#include "support/fail.h"
#include "support/numbers.h"

namespace tenfold::passes::partition {
namespace {

Declared declared(const Program& program, const std::vector<std::string>& shardings,
                  const Values& leaves, std::string_view what) {
  if (!shardings.empty() && shardings.size() != leaves.size()) {
    fail(Code::InvalidArgument, {}, "{} has shardings for {} {}, but needs {}", program.name,
         shardings.size(), what, leaves.size());
  }
  Declared tilings(leaves.size());
  for (size_t i = 0; i < shardings.size(); ++i) {
    if (shardings[i].empty()) continue;
    tilings[i] = Tiling::parse(shardings[i], leaves[i].rank(), program.devices.partitions,
                               leaves[i].node->location);
  }
  return tilings;
}

[[noreturn]] void reject(const Node& node, const std::string& problem) {
  fail(Code::InvalidArgument, node.location, "{}: {}", to_string(node.op), problem);
}

std::vector<Tiling> tilings_of(const Node& node, Attr key, const Values& wholes,
                               int64_t partitions) {
  const std::vector<std::string> shardings = leaf_shardings(node.attributes.text(key));
  if (shardings.size() != wholes.size())
    reject(node, text("has {} shardings for {} arrays", shardings.size(), wholes.size()));
  std::vector<Tiling> tilings;
  tilings.reserve(wholes.size());
  for (size_t i = 0; i < wholes.size(); ++i)
    tilings.push_back(Tiling::parse(shardings[i], wholes[i].rank(), partitions, node.location));
  return tilings;
}

/// Pairs of a stride and a size.
const Dims& manual_axes_of(const Node& node, int64_t partitions) {
  const Dims& axes = node.attributes.list(Attr::ManualAxes);
  const auto divides = [&](int64_t number) { return number > 0 && partitions % number == 0; };
  if (axes.size() % 2 != 0 || !std::ranges::all_of(axes, divides))
    reject(node, text("its manual axes are no strides and sizes for {} partitions", partitions));
  return axes;
}

struct Cuts {
  Dims needed;
  Dims wanted;

  void want(const Tiling& tiling) { wanted = joined(std::move(wanted), cuts_of(tiling)); }

  void find(const Function& function, int64_t partitions) {
    for (const auto& node : function.nodes) {
      if (node->op == Op::ShardingConstraint) want(constraint_of(*node, partitions));
      if (node->op == Op::ManualComputation) find_manual(*node, partitions);
      if (!has_array_regions(node->op)) continue;
      for (const FunctionPtr& region : node->regions) find(*region, partitions);
    }
  }

  void find_manual(const Node& node, int64_t partitions) {
    const Dims& axes = manual_axes_of(node, partitions);
    for (size_t i = 0; i < axes.size(); i += 2)
      needed.insert(needed.end(), {axes[i], axes[i] * axes[i + 1]});
    for (const Tiling& tiling : tilings_of(node, Attr::OperandShardings, node.operands, partitions))
      want(tiling);
    for (const Tiling& tiling : tilings_of(node, Attr::Sharding, results_of(node), partitions))
      want(tiling);
  }
};

Digits manual_digits(const Mesh& mesh, const Node& node) {
  const Dims& axes = manual_axes_of(node, mesh.partitions());
  Digits digits;
  int64_t covered = 1;
  for (size_t i = 0; i < axes.size(); i += 2) {
    covered = std::min<int64_t>(covered * axes[i + 1], kMaxDevices + 1);
    if (const std::optional<Digits> own = mesh.digits_of(axes[i], axes[i + 1]))
      digits = joined(without(std::move(digits), *own), *own);
  }
  if (axes.empty() || covered == mesh.partitions()) return mesh.all();
  if (covered == mesh.size(digits)) return digits;
  fail(Code::Unimplemented, node.location,
       "{}: it is manual along some axes only, so its mesh must agree with those of the others",
       to_string(node.op));
}

Crossing crossing_of(const Mesh& mesh, const Node& node, const Digits& manual, Tiling tiling,
                     const Shape& whole, const Shape& part) {
  const std::optional<Sharding> sharding = mesh.sharding_of(tiling);
  bool fits = whole.type() == part.type() && whole.rank() == part.rank() &&
              (sharding || manual == mesh.all());
  for (int64_t axis = 0; fits && axis < whole.rank(); ++axis) {
    const Digits own = sharding ? common(sharding->axes[axis], manual) : Digits();
    const int64_t tiles = sharding ? mesh.size(own) : tiling.tiles[axis];
    fits = whole.dim(axis) % tiles == 0 && whole.dim(axis) / tiles == part.dim(axis) &&
           (!sharding || starts_with(sharding->axes[axis], own));
  }
  if (!fits) {
    reject(node, text("{} with the sharding {} has no part {} along its manual axes",
                      whole.to_string(), tiling.to_string(), part.to_string()));
  }
  return {std::move(tiling), sharding};
}

std::vector<Crossing> crossings_of(const Mesh& mesh, const Node& node, const Digits& manual,
                                   Attr key, const Values& wholes, const Values& parts) {
  std::vector<Crossing> crossings;
  for (Tiling& tiling : tilings_of(node, key, wholes, mesh.partitions())) {
    const size_t i = crossings.size();
    crossings.push_back(
        crossing_of(mesh, node, manual, std::move(tiling), wholes[i].shape(), parts[i].shape()));
  }
  return crossings;
}

}  // namespace

Declared declared_parameters(const Program& program) {
  return declared(program, program.parameter_shardings, program.entry->parameters, "parameters");
}

Declared declared_results(const Program& program) {
  return declared(program, program.result_shardings, program.entry->results, "results");
}

Tiling constraint_of(const Node& constraint, int64_t partitions) {
  return Tiling::parse(constraint.attributes.text(Attr::Sharding), constraint.shape().rank(),
                       partitions, constraint.location);
}

Mesh mesh_of(const Program& program) {
  Cuts cuts;
  for (const std::optional<Tiling>& tiling :
       joined(declared_parameters(program), declared_results(program))) {
    if (tiling) cuts.want(*tiling);
  }
  cuts.find(*program.entry, program.devices.partitions);
  return {program.devices.partitions, joined(cuts.needed, cuts.wanted)};
}

ManualRegion::ManualRegion(const Mesh& mesh, const Node& node)
    : digits(manual_digits(mesh, node)),
      operands(crossings_of(mesh, node, digits, Attr::OperandShardings, node.operands,
                            node.regions[0]->parameters)),
      results(crossings_of(mesh, node, digits, Attr::Sharding, results_of(node),
                           node.regions[0]->results)) {}

Sharding ManualRegion::outside(const Sharding& declared, const Sharding& inner) const {
  Sharding outer = {.unreduced = joined(common(declared.unreduced, digits), inner.unreduced)};
  std::ranges::sort(outer.unreduced);
  for (size_t axis = 0; axis < inner.axes.size(); ++axis)
    outer.axes.push_back(joined(common(declared.axes[axis], digits), inner.axes[axis]));
  return outer;
}

}  // namespace tenfold::passes::partition
