#pragma once

#include "passes/partition/device_code.h"

// From one sharding of an array to another.
namespace tenfold::passes::partition {

/// Slices before it sends, and gathers only the digits that no axis of `wanted` can take over.
Value reshard(const DeviceCode& code, Part part, const Sharding& wanted);

/// Roughly how many bytes of an array of this shape `reshard` would bring to each device.
double reshard_cost(const Mesh& mesh, const Shape& whole, const Sharding& from, const Sharding& to);

// For the tilings that the mesh cannot spell, or whose tiles are padded.
Value whole_from_tile(const DeviceCode& code, Value tile, const Tiling& tiling, const Dims& whole);
Value tile_from_whole(const DeviceCode& code, Value whole, const Tiling& tiling);

}  // namespace tenfold::passes::partition
