#pragma once

#include "lower/plan/group.h"

namespace tenfold::lower {

/// Tiles that are enough to share among threads, small enough for the cache, and large enough
/// for a product to repay its packing.
Dims choose_tile(const Group& group);

/// Whether the intermediates of the group's tile are within what a thread may have.
bool fits_in_scratch(const Group& group);

/// Cuts a group of products into as many tiles as suit the threads, if that cannot change the bits.
void fit_tile_to_threads(Group& group, int threads);

/// The bytes that the stages of one tile pass to one another.
double intermediate_bytes(const Group& group, const Dims& tile);

/// The work of packing the operands of the group's products, which each tile does for itself.
double packing_work(const Group& group, const Dims& tile);

}  // namespace tenfold::lower
