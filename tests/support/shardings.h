#pragma once

#include <span>
#include <string>
#include <utility>
#include <vector>

#include "ir/tiling.h"
#include "support/numbers.h"
#include "support/split_mix.h"
#include "tenfold/devices.h"
#include "tenfold/partition.h"

namespace tenfold::test {

inline Dims shuffled(Dims values, SplitMix64& random) {
  for (size_t i = values.size(); i > 1; --i) std::swap(values[i - 1], values[random.bits() % i]);
  return values;
}

/// Gives most axes of the mesh to an axis of the array. Mostly that is one which they divide, and
/// now and then the partitions are in no order.
inline std::string random_sharding(const Dims& dims, const Dims& mesh, SplitMix64& random) {
  const bool is_irregular = random.bits() % 12 == 0;
  std::vector<Dims> given(dims.size() + 1);
  for (const int64_t mesh_axis : shuffled(sequence(std::ssize(mesh)), random)) {
    size_t chosen = dims.size();
    for (const int64_t axis : shuffled(sequence(std::ssize(dims)), random)) {
      if (is_irregular || dims[axis] % (product(pick(mesh, given[axis])) * mesh[mesh_axis]) == 0)
        chosen = axis;
    }
    given[random.bits() % 5 == 0 ? dims.size() : chosen].push_back(mesh_axis);
  }
  Tiling tiling = {.copies = product(pick(mesh, given.back()))};
  Dims order;
  for (const Dims& mesh_axes : given) {
    if (tiling.tiles.size() < dims.size()) tiling.tiles.push_back(product(pick(mesh, mesh_axes)));
    order = joined(std::move(order), mesh_axes);
  }
  tiling.partitions = strided_offsets(pick(mesh, order), pick(row_major_strides(mesh), order));
  if (is_irregular && random.bits() % 2 == 0)
    tiling.partitions = shuffled(tiling.partitions, random);
  return tiling.to_string();
}

/// The program on a random mesh, with random shardings on most of its parameters and results.
inline Program randomly_sharded(Program program, SplitMix64& random) {
  const std::vector<Dims> meshes = {{2}, {3}, {2, 2}, {2, 3}, {3, 2}, {2, 2, 2}};
  const Dims& mesh = meshes[random.bits() % meshes.size()];
  const auto draw = [&](const std::vector<Value>& leaves, uint64_t one_free_in) {
    std::vector<std::string> shardings;
    for (const Value leaf : leaves)
      shardings.push_back(
          random.bits() % one_free_in == 0 ? "" : random_sharding(leaf.dims(), mesh, random));
    return shardings;
  };
  program.devices.partitions = static_cast<int>(product(mesh));
  program.parameter_shardings = draw(program.entry->parameters, 6);
  program.result_shardings = draw(program.entry->results, 2);
  return program;
}

inline Literal interpret_whole(const Partitioned& partitioned, std::span<const Literal> arguments,
                               const CustomCalls& custom_calls = {}) {
  return partitioned.join(
      interpret_on_devices(partitioned.program, partitioned.split(arguments), custom_calls));
}

}  // namespace tenfold::test
