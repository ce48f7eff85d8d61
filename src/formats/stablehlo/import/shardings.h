#pragma once

#include <string>

#include "formats/stablehlo/import/site.h"

// Shardings in both forms: Shardy's, and HLO's notation in mhlo.sharding. A program with one
// partition keeps none.
namespace tenfold::mlir {

/// The op's results, under the constraints that its attributes state.
Bundles with_stated_shardings(const Site& site, Bundles results);

/// For a call of the host: the partition that it is placed on, or that it runs in each, or "".
std::string placement_of(const Site& site);

/// One for each leaf of a function's arguments or results, from `attributes`, a list of
/// dictionaries. None if it states none.
std::vector<std::string> signature_shardings(const ModuleImport& module, const Operation& function,
                                             std::string_view attributes, const Bundles& values);

Bundles import_full_to_shard(const Site& site);
Bundles import_shard_to_full(const Site& site);

}  // namespace tenfold::mlir
