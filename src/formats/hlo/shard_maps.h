#pragma once

#include <string_view>

#include "formats/hlo/syntax.h"

// With Shardy, HLO text writes a shard_map as a call between these two custom calls. Their
// frontend_attributes hold Shardy's shardings, and the module's hold the meshes.
namespace tenfold::hlo {

inline constexpr std::string_view kEnterShardMap = "xla.sdy.GlobalToLocalShape";
inline constexpr std::string_view kLeaveShardMap = "xla.sdy.LocalToGlobalShape";

/// Sets each such call's `manual_shardings`, and the module's partitions, which JAX leaves out.
/// Returns whether there was any.
bool read_shard_maps(Module& module, const Field& frontend_attributes);

}  // namespace tenfold::hlo
