#include "plan/tile_size.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <optional>
#include <ranges>

#include "ir/axes.h"
#include "ir/cost.h"
#include "ir/element_type.h"
#include "plan/tuning.h"
#include "support/numbers.h"

namespace tenfold::plan {
namespace {

bool is_gemm(const Group::Member& member) {
  return member.stage->algorithm == Algorithm::Gemm;
}

bool has_gemm(const Group& group) {
  return std::ranges::any_of(group.members, is_gemm);
}

Dims tiled_space(const Group::Member& member, const Dims& tile) {
  Dims space = member.stage->space;
  for (size_t axis = 0; axis < tile.size(); ++axis) space[member.axes[axis]] = tile[axis];
  return space;
}

/// The most bytes that the stages of one tile hold for one another at a time.
double live_bytes(const Group& group, const Dims& tile) {
  std::vector<Value> live;
  double bytes = 0;
  double most = 0;
  // Going backwards, a value is live from its last reader to its writer.
  for (const Group::Member& member : std::views::reverse(group.members)) {
    for (const Access& access : member.stage->accesses) {
      const Group::Member* writer = group.writer_of(access.source);
      if (writer == nullptr || std::ranges::count(live, access.source) > 0) continue;
      live.push_back(access.source);
      bytes += static_cast<double>(writer->tile_bytes(access.source, tile));
    }
    most = std::max(most, bytes);
    for (Value output : member.stage->outputs) {
      if (std::erase(live, output) > 0)
        bytes -= static_cast<double>(member.tile_bytes(output, tile));
    }
  }
  return most;
}

/// The cache that a tile's intermediates take. Their buffers are reused, so the estimate counts up
/// to three of the largest. Where a GEMM makes the tile as large as may be, it counts all that are
/// live.
double intermediate_bytes(const Group& group, const Dims& tile) {
  constexpr double kCachedAtOnce = 3;
  double total = 0;
  double largest = 0;
  for (const Group::Member& member : std::span(group.members).first(group.members.size() - 1)) {
    for (Value output : member.stage->outputs) {
      // Along an axis that is not cut, a split-K sum brings all its terms into the cache.
      Dims dims = tiled_space(member, tile);
      for (int64_t axis : member.axes) dims[axis] /= member.stage->block_length(axis);
      const double bytes = static_cast<double>(product(dims)) * byte_width(output.type());
      total += bytes;
      largest = std::max(largest, bytes);
    }
  }
  const double cached = std::min(total, kCachedAtOnce * largest);
  return has_gemm(group) ? std::max(cached, live_bytes(group, tile)) : cached;
}

/// The steps along a group's axis that a member's algorithm takes together, if it has a say: a
/// block of a split-K sum, a vector of matrices, or a piece of a GEMV's rows.
std::optional<int64_t> steps_together(const Group& group, const Group::Member& member, size_t axis,
                                      const Target& target) {
  const Stage& stage = *member.stage;
  if (const int64_t block = stage.block_length(member.axes[axis]); block > 1) return block;
  if (stage.has_matrix_lanes()) {
    const int64_t inner_matrices = product(std::span(group.extents).subspan(axis + 1));
    return ceil_div(tuning::kMatrixLaneBytes / stage.lane_bytes, inner_matrices);
  }
  if (stage.algorithm != Algorithm::Gemv || member.axes[axis] + 1 != std::ssize(stage.space))
    return std::nullopt;
  const int64_t half =
      round_up(ceil_div(group.extents[axis], 2), target.line_bytes / stage.lane_bytes);
  return std::min(half, tuning::kGemvRowBytes / stage.lane_bytes);
}

/// Whether cutting along the axis leaves strips of the rows of an array beyond the caches.
bool cuts_streamed_rows(const Group& group, size_t axis, const Target& target) {
  bool cuts = false;
  for (const auto& [stage, axes] : group.members) {
    if (stage->algorithm != Algorithm::Map && !stage->is_reduction()) return false;
    for (const Access& access : stage->accesses) {
      const Shape& source = access.source.shape();
      cuts = cuts || (source.rank() > 1 && access.axes[axes[axis]] == source.rank() - 1 &&
                      source.byte_size() > target.second_cache_bytes);
    }
  }
  return cuts;
}

/// The shortest run of contiguous bytes that is worth a tile of its own. Memory streams only in
/// pages, though a lone stage settles for less, since it has no other way to be shared among
/// threads. In the cache a line is enough, or half of one where each element is a sum.
int64_t shortest_run(const Group& group, const Stage& largest, size_t axis, const Target& target) {
  constexpr int64_t kPageBytes = 4096;
  if (cuts_streamed_rows(group, axis, target)) {
    if (group.members.size() > 1) return kPageBytes;
    if (group.extents[axis] * largest.lane_bytes >= kPageBytes / 2) return kPageBytes / 4;
  }
  return target.line_bytes / (largest.sums_terms() ? 2 : 1);
}

/// What a tile's size along the axis must be a multiple of. The algorithms decide first. Otherwise
/// the contiguous axis is cut into long runs, and any other into whole vectors, for the stages that
/// have one value for each row.
int64_t granule_of(const Group& group, size_t axis, int64_t limit, const Target& target) {
  std::optional<int64_t> together;
  for (const Group::Member& member : group.members) {
    if (const std::optional<int64_t> steps = steps_together(group, member, axis, target))
      together = std::lcm(together.value_or(1), *steps);
  }
  if (together) return *together;

  const auto& [largest, axes] = *std::ranges::max_element(
      group.members, {}, [](const Group::Member& member) { return product(member.stage->space); });
  const bool is_contiguous = product(std::span(largest->space).subspan(axes[axis] + 1)) == 1;
  if (is_contiguous) return shortest_run(group, *largest, axis, target) / largest->lane_bytes;

  constexpr int64_t kLanes = 8;
  const bool has_room = limit >= kLanes / 2 && group.extents[axis] >= kLanes * kLanes;
  return has_room && !has_gemm(group) ? kLanes : 1;
}

int64_t tile_for_pieces(const Group& group, size_t axis, int64_t pieces, const Target& target) {
  const int64_t limit = ceil_div(group.extents[axis], pieces);
  return even_tile(group.extents[axis], limit, granule_of(group, axis, limit, target));
}

/// Whether the group maps a few planes of a grid, as in f64[4,192,192]. Other kernels combine the
/// planes point by point, so a thread should have the same rows of them all.
bool maps_few_planes(const Group& group) {
  const auto is_grid_map = [](const Group::Member& member) {
    return member.stage->algorithm == Algorithm::Map &&
           member.axes[1] + 1 < std::ssize(member.stage->space);
  };
  return group.extents.size() > 1 && group.extents[0] <= tuning::kFewPlanes &&
         group.extents[1] >= tuning::kPlaneRows && std::ranges::all_of(group.members, is_grid_map);
}

/// The bytes that a map or a reduction reads and writes.
double streamed_bytes(const Stage& stage) {
  const double steps =
      stage.is_reduction() ? step_count(stage.node()) : static_cast<double>(product(stage.space));
  std::vector<Value> arrays = stage.outputs;
  for (const Access& access : stage.accesses) {
    if (std::ranges::count(arrays, access.source) == 0) arrays.push_back(access.source);
  }
  double bytes = 0;
  for (Value array : arrays) {
    bytes += std::min(steps, static_cast<double>(array.shape().element_count())) *
             byte_width(array.type());
  }
  return bytes;
}

/// Cuts the outer axes first, so that a tile is contiguous.
Dims choose_streaming_tile(const Group& group, double tasks, const Target& target) {
  const double for_cache =
      intermediate_bytes(group, group.extents) / static_cast<double>(target.first_cache_bytes);
  auto wanted = static_cast<int64_t>(
      std::max(std::min(tasks, static_cast<double>(target.most_tasks)), for_cache));
  if (wanted > 2) wanted += wanted % 2;
  Dims tile = group.extents;
  for (size_t axis = maps_few_planes(group) ? 1 : 0; axis < tile.size() && wanted > 1; ++axis) {
    tile[axis] = tile_for_pieces(group, axis, wanted, target);
    wanted /= ceil_div(group.extents[axis], tile[axis]);
  }
  return tile;
}

/// Keeps halving the tile along the axis where that adds the least packing.
Dims choose_gemm_tile(const Group& group, int64_t elements, int64_t least_tiles,
                      const Target& target) {
  int64_t results = 0;
  for (const Group::Member& member : group.members) {
    if (is_gemm(member)) results = std::max(results, member.stage->node().shape().element_count());
  }
  const double wanted =
      std::max(static_cast<double>(results) / static_cast<double>(elements) / 1.5,
               std::min(group.work() / target.task_work / 2, static_cast<double>(least_tiles)));
  Dims tile = group.extents;
  Dims pieces(tile.size(), 1);
  const auto needs_cutting = [&] {
    const int64_t count = Group{.extents = group.extents, .tile = tile}.tile_count();
    // A few tiles must be an even number, or a thread would be idle for a good part of the time.
    const bool is_lopsided = count % 2 != 0 && count < 2 * tuning::kGemmTasks;
    const bool packs_much = packing_work(group, tile) > tuning::kPackingShare * group.work();
    const int64_t most_bytes = packs_much ? target.gemm_tile_bytes : target.second_cache_bytes / 2;
    return static_cast<double>(count) < wanted || is_lopsided ||
           intermediate_bytes(group, tile) > static_cast<double>(most_bytes);
  };
  while (needs_cutting()) {
    int64_t best_axis = -1;
    double least_work = std::numeric_limits<double>::infinity();
    for (size_t axis = 0; axis < tile.size(); ++axis) {
      Dims halved = tile;
      halved[axis] = tile_for_pieces(group, axis, 2 * pieces[axis], target);
      // An inner axis must be clearly better, since cutting it scatters the tile.
      constexpr double kMargin = 0.9;
      if (halved[axis] < tile[axis] && packing_work(group, halved) < least_work * kMargin) {
        best_axis = static_cast<int64_t>(axis);
        least_work = packing_work(group, halved);
      }
    }
    if (best_axis < 0) break;
    pieces[best_axis] *= 2;
    tile[best_axis] = tile_for_pieces(group, best_axis, pieces[best_axis], target);
  }
  return tile;
}

}  // namespace

int64_t even_tile(int64_t extent, int64_t limit, int64_t granule) {
  if (extent <= std::max(limit, granule)) return extent;
  limit = std::max(granule, limit / granule * granule);
  constexpr int64_t kSizesToTry = 4096;
  const int64_t least =
      std::max((limit + 1) / 2 + (limit > 1 ? 1 : 0), limit - kSizesToTry * granule);
  for (int64_t size = limit; size >= least; size -= granule) {
    if (extent % size == 0) return size;
  }
  return round_up(ceil_div(extent, ceil_div(extent, limit)), granule);
}

Dims choose_tile(const Group& group, const Target& target) {
  const double tasks = group.work() / target.task_work;
  if (tasks < 2) return group.extents;
  return has_gemm(group)
             ? choose_gemm_tile(group, tuning::kGemmTileElements, tuning::kGemmTasks, target)
             : choose_streaming_tile(group, tasks, target);
}

void share_streams(std::span<Group> groups, const Target& target) {
  const auto is_streaming = [](const Group& group) {
    return std::ranges::all_of(group.members, [](const Group::Member& member) {
      const Algorithm algorithm = member.stage->algorithm;
      return algorithm == Algorithm::Map || algorithm == Algorithm::Reduce ||
             algorithm == Algorithm::View;
    });
  };
  if (!std::ranges::all_of(groups, is_streaming)) return;
  for (Group& group : groups) {
    const Stage& stage = *group.members[0].stage;
    if (group.tile_count() > 1 || stage.parallel_axes.empty() ||
        2 * streamed_bytes(stage) < static_cast<double>(target.second_cache_bytes)) {
      continue;
    }
    Group shared{{{&stage, stage.parallel_axes}}, pick(stage.space, stage.parallel_axes)};
    shared.tile = choose_streaming_tile(shared, 2, target);
    if (shared.tile_count() > 1) group = std::move(shared);
  }
}

bool fits_in_cache(const Group& group, const Target& target) {
  return intermediate_bytes(group, group.tile) <=
         static_cast<double>(has_gemm(group) ? target.gemm_tile_bytes : target.second_cache_bytes);
}

void fit_tile_to_threads(Group& group, const Target& target) {
  // A reduction's schedule, and so the grouping of its terms, follows the size of its tile.
  const auto has_fixed_order = [](const Group::Member& member) {
    return is_gemm(member) || member.stage->algorithm == Algorithm::Map;
  };
  if (group.tile_count() > 1 && has_gemm(group) &&
      std::ranges::all_of(group.members, has_fixed_order)) {
    group.tile = choose_gemm_tile(group, tuning::kFreeTileElements,
                                  tuning::kTilesPerThread * target.threads, target);
  }
}

double packing_work(const Group& group, const Dims& tile) {
  double work = 0;
  for (const Group::Member& member : group.members) {
    if (!is_gemm(member)) continue;
    const Node& dot = member.stage->node();
    const DotAxes axes = result_axes(dot);
    const Dims space = tiled_space(member, tile);
    const auto rows = static_cast<double>(product(pick(space, axes.rows)));
    const auto columns = static_cast<double>(product(pick(space, axes.columns)));
    work += step_count(dot) * (1 / rows + 1 / columns) * tuning::kPackWork;
  }
  return work;
}

}  // namespace tenfold::plan
