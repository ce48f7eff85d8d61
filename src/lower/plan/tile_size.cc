#include "lower/plan/tile_size.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "ir/element_type.h"
#include "lower/loops.h"
#include "lower/plan/axis_map.h"
#include "lower/plan/blocks.h"
#include "lower/tuning.h"
#include "lower/views.h"
#include "support/numbers.h"

namespace tenfold::lower {
namespace {

bool is_product(const Group::Member& member) {
  return member.stage->kind == StageKind::Product;
}

Dims tiled_space(const Group::Member& member, const Dims& tile) {
  Dims space = member.stage->space;
  for (size_t axis = 0; axis < tile.size(); ++axis) space[member.axes[axis]] = tile[axis];
  return space;
}

/// Whether cutting along the axis leaves strips of the rows of an array beyond the caches.
bool cuts_streamed_rows(const Group& group, size_t axis) {
  bool cuts = false;
  for (const Group::Member& member : group.members) {
    const Stage& stage = *member.stage;
    if (stage.kind != StageKind::Map && stage.kind != StageKind::Reduce) return false;
    for (const Access& access : stage.accesses) {
      const Shape& source = access.source.shape();
      cuts = cuts || (source.rank() > 1 && access.axes[member.axes[axis]] == source.rank() - 1 &&
                      source.byte_size() > tuning::kTileBytesLimit);
    }
  }
  return cuts;
}

/// Tiles along an axis that is contiguous in the group's largest array take whole cache lines.
int64_t granule_of(const Group& group, size_t axis, int64_t limit) {
  int64_t block = 1;
  for (const Group::Member& member : group.members) {
    block = std::lcm(block, block_length(*member.stage, member.axes[axis]));
  }
  if (block > 1) return block;
  for (const Group::Member& member : group.members) {
    if (!gives_matrices_lanes(member.stage->node().op)) continue;
    const int64_t inner_matrices = product(std::span(group.extents).subspan(axis + 1));
    return ceil_div(tuning::kMatrixLaneBytes / member.stage->lane_bytes, inner_matrices);
  }
  for (const Group::Member& member : group.members) {
    const Stage& stage = *member.stage;
    if (stage.kind != StageKind::Reduce || !streams_matrix(stage.node()) ||
        member.axes[axis] + 1 != std::ssize(stage.space))
      continue;
    const int64_t half =
        round_up(ceil_div(group.extents[axis], 2), tuning::kMinorTileBytes / stage.lane_bytes);
    return std::min(half, tuning::kStreamedRowBytes / stage.lane_bytes);
  }
  const Group::Member& largest = *std::ranges::max_element(
      group.members, {}, [](const Group::Member& member) { return product(member.stage->space); });
  const Stage& stage = *largest.stage;
  if (product(std::span(stage.space).subspan(largest.axes[axis] + 1)) == 1) {
    // Memory streams only in long runs. A lone stage settles for shorter ones, since it has no
    // other way to be shared among threads.
    constexpr int64_t kPageBytes = 4096;
    if (cuts_streamed_rows(group, axis)) {
      const int64_t page = kPageBytes / stage.lane_bytes;
      if (group.members.size() > 1) return page;
      if (group.extents[axis] >= page / 2) return page / 4;
    }
    const bool is_row_of_sums = stage.kind == StageKind::Reduce;
    return tuning::kMinorTileBytes / stage.lane_bytes /
           (is_row_of_sums || is_product(largest) ? 2 : 1);
  }
  // Lanes may run along it in the stages that have one value for each row.
  constexpr int64_t kLanes = 8;
  const bool has_room = limit >= kLanes / 2 && group.extents[axis] >= kLanes * kLanes;
  return has_room && std::ranges::none_of(group.members, is_product) ? kLanes : 1;
}

int64_t tile_for_pieces(const Group& group, size_t axis, int64_t pieces) {
  const int64_t limit = ceil_div(group.extents[axis], pieces);
  return even_tile(group.extents[axis], limit, granule_of(group, axis, limit));
}

/// Cuts the outer axes first, so that a tile is contiguous.
Dims choose_streaming_tile(const Group& group, double tasks) {
  const double for_cache = intermediate_bytes(group, group.extents) / tuning::kTileBytes;
  auto wanted =
      static_cast<int64_t>(std::max(std::min<double>(tasks, tuning::kMaxTasks), for_cache));
  if (wanted > 2) wanted += wanted % 2;
  Dims tile = group.extents;
  for (size_t axis = 0; axis < tile.size() && wanted > 1; ++axis) {
    tile[axis] = tile_for_pieces(group, axis, wanted);
    wanted /= ceil_div(group.extents[axis], tile[axis]);
  }
  return tile;
}

/// Keeps halving the tile along the axis where that adds the least packing.
Dims choose_product_tile(const Group& group, int64_t elements, int64_t least_tiles) {
  int64_t results = 0;
  for (const Group::Member& member : group.members) {
    if (is_product(member)) results = std::max(results, product(member.stage->space));
  }
  const double wanted =
      std::max(static_cast<double>(results) / static_cast<double>(elements) / 1.5,
               std::min(group.work() / tuning::kTaskWork / 2, static_cast<double>(least_tiles)));
  Dims tile = group.extents;
  Dims pieces(tile.size(), 1);
  const auto needs_cutting = [&] {
    const int64_t count = Group{.extents = group.extents, .tile = tile}.tile_count();
    // A few tiles must be an even number, or a thread would be idle for a good part of the time.
    const bool is_lopsided = count % 2 != 0 && count < 2 * tuning::kProductTasks;
    const bool packs_much = packing_work(group, tile) > tuning::kPackingShare * group.work();
    const double most_bytes =
        packs_much ? tuning::kProductTileBytesLimit : tuning::kTileBytesLimit / 2;
    return static_cast<double>(count) < wanted || is_lopsided ||
           intermediate_bytes(group, tile) > most_bytes;
  };
  while (needs_cutting()) {
    int64_t best_axis = -1;
    double least_work = std::numeric_limits<double>::infinity();
    for (size_t axis = 0; axis < tile.size(); ++axis) {
      Dims halved = tile;
      halved[axis] = tile_for_pieces(group, axis, 2 * pieces[axis]);
      // An inner axis must be clearly better, since cutting it scatters the tile.
      constexpr double kMargin = 0.9;
      if (halved[axis] < tile[axis] && packing_work(group, halved) < least_work * kMargin) {
        best_axis = static_cast<int64_t>(axis);
        least_work = packing_work(group, halved);
      }
    }
    if (best_axis < 0) break;
    pieces[best_axis] *= 2;
    tile[best_axis] = tile_for_pieces(group, best_axis, pieces[best_axis]);
  }
  return tile;
}

}  // namespace

Dims choose_tile(const Group& group) {
  const double tasks = group.work() / tuning::kTaskWork;
  if (tasks < 2) return group.extents;
  return std::ranges::any_of(group.members, is_product)
             ? choose_product_tile(group, tuning::kProductTileElements, tuning::kProductTasks)
             : choose_streaming_tile(group, tasks);
}

bool fits_in_scratch(const Group& group) {
  const bool packs = std::ranges::any_of(group.members, is_product);
  return intermediate_bytes(group, group.tile) <=
         (packs ? tuning::kProductTileBytesLimit : tuning::kTileBytesLimit);
}

void fit_tile_to_threads(Group& group, int threads) {
  // A reduction's schedule, and so the grouping of its terms, follows the size of its tile.
  const auto has_fixed_order = [](const Group::Member& member) {
    return is_product(member) || member.stage->kind == StageKind::Map;
  };
  if (group.tile_count() > 1 && std::ranges::any_of(group.members, is_product) &&
      std::ranges::all_of(group.members, has_fixed_order)) {
    group.tile =
        choose_product_tile(group, tuning::kFreeTileElements, tuning::kTilesPerThread * threads);
  }
}

double intermediate_bytes(const Group& group, const Dims& tile) {
  // Their memory is reused, so only a few count at a time.
  constexpr double kLiveAtOnce = 3;
  double total = 0;
  double largest = 0;
  for (const Group::Member& member : std::span(group.members).first(group.members.size() - 1)) {
    for (Value output : member.stage->outputs) {
      Dims dims = tiled_space(member, tile);
      for (int64_t axis : member.axes) dims[axis] /= block_length(*member.stage, axis);
      const double bytes = static_cast<double>(product(dims)) * byte_width(output.type());
      total += bytes;
      largest = std::max(largest, bytes);
    }
  }
  return std::min(total, kLiveAtOnce * largest);
}

double packing_work(const Group& group, const Dims& tile) {
  double work = 0;
  for (const Group::Member& member : group.members) {
    if (!is_product(member)) continue;
    const Node& dot = member.stage->node();
    const DotAxes axes = result_axes(dot);
    const Dims space = tiled_space(member, tile);
    const double terms = static_cast<double>(product(member.stage->space)) *
                         static_cast<double>(product(reduced_dims(dot)));
    const auto rows = static_cast<double>(product(pick(space, axes.rows)));
    const auto columns = static_cast<double>(product(pick(space, axes.columns)));
    work += terms * (1 / rows + 1 / columns) * tuning::kPackWork;
  }
  return work;
}

}  // namespace tenfold::lower
