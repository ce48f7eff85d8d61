#pragma once

#include <span>

#include "plan/group.h"

namespace tenfold::plan {

/// The largest size up to `limit` that cuts `extent` into nearly equal pieces, and into equal
/// ones if a size not much smaller does. It is a multiple of `granule` unless it is the extent.
int64_t even_tile(int64_t extent, int64_t limit, int64_t granule = 1);

/// Tiles that are enough to share among threads, small enough for the cache, and large enough
/// for a GEMM to repay its packing.
Dims choose_tile(const Group& group, const Target& target);

/// Cuts the kernels that do little work on large arrays, so that each thread keeps its part of them
/// in its cache. This is for a function of only maps and reductions, since any kernel that stayed
/// on one thread would draw the parts together again.
void share_streams(std::span<Group> groups, const Target& target);

/// Whether the intermediates of the group's tile are within what a thread may have.
bool fits_in_cache(const Group& group, const Target& target);

/// Cuts a group of GEMMs into as many tiles as suit the threads, if that cannot change the bits.
void fit_tile_to_threads(Group& group, const Target& target);

/// The work of packing the operands of the group's GEMMs, which each tile does for itself.
double packing_work(const Group& group, const Dims& tile);

}  // namespace tenfold::plan
