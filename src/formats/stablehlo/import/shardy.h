#pragma once

#include <string>
#include <vector>

#include "formats/stablehlo/import/scope.h"
#include "ir/collectives.h"

// Reads Shardy's attributes, which name the axes of a mesh, into HLO's notation.
namespace tenfold::mlir {

struct StatedSharding {
  std::string text;
  /// Those that end in `?`.
  Dims open_axes = {};
};

/// For a #sdy.sharding, or each one in a #sdy.sharding_per_value. Errors are located at `user`.
std::vector<StatedSharding> read_shardings(const ModuleImport& module, const Attribute& attribute,
                                           const Operation& user);

/// For a #stablehlo.replica_group_mesh_axes. A group's members differ only along the axes named.
Groups read_mesh_groups(const ModuleImport& module, const Attribute& attribute,
                        const Operation& user);

/// How many devices a #sdy.mesh has.
int64_t mesh_size(const ModuleImport& module, const Attribute& mesh, const Operation& user);

/// The stride and size of each manual axis of a sdy.manual_computation. Empty if it has no arrays.
Dims read_manual_axes(const ModuleImport& module, const Operation& computation);

}  // namespace tenfold::mlir
