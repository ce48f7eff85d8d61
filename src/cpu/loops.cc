#include "cpu/loops.h"

#include <algorithm>
#include <limits>

#include "cpu/tuning.h"
#include "ir/element_type.h"
#include "support/numbers.h"

namespace tenfold::cpu {
namespace {

using kernel::Builder;

void visit_tiles(Builder& builder, const Box& box, const Dims& tile, const Dims& cuts, int64_t axis,
                 Box& piece, FunctionRef<void(const Box&)> body) {
  if (axis == box.rank()) return body(piece);
  int64_t begin = 0;
  const auto visit = [&](const Index& distance, int64_t size) {
    piece.start[axis] = box.start[axis] + distance + begin;
    piece.dims[axis] = size;
    visit_tiles(builder, box, tile, cuts, axis + 1, piece, body);
  };
  const auto advance_to = [&](int64_t end) {
    const int64_t trips = (end - begin) / tile[axis];
    if (trips == 1) visit(0, tile[axis]);
    if (trips > 1) {
      builder.for_range(trips, [&](kernel::Value trip) {
        visit(Index::of(trip, 0, trips - 1) * tile[axis], tile[axis]);
      });
    }
    const int64_t rest = (end - begin) % tile[axis];
    if (rest > 0) visit(trips * tile[axis], rest);
    begin = end;
  };
  if (axis == box.rank() - 1) std::ranges::for_each(cuts, advance_to);
  advance_to(box.dims[axis]);
}

/// The points of a piece in row-major order, with lanes along `vector_axis`.
std::vector<Point> points_of(const Box& piece, int64_t vector_axis, int lanes) {
  std::vector<Point> points = {piece.start};
  for (int64_t axis = 0; axis < piece.rank(); ++axis) {
    if (piece.dims[axis] == 1) continue;
    const int64_t step = axis == vector_axis ? lanes : 1;
    std::vector<Point> longer;
    for (const Point& point : points) {
      for (int64_t distance = 0; distance < piece.dims[axis]; distance += step) {
        const auto count = static_cast<int>(std::min(step, piece.dims[axis] - distance));
        Point& moved = longer.emplace_back(point);
        moved[axis] = moved[axis] + distance + Index::lane_numbers(count);
      }
    }
    points = std::move(longer);
  }
  return points;
}

/// Unroll-and-jam: spends a budget of `points` vectors a trip on the vector axis, and what is left
/// on the nearest outer axis longer than 1.
void spend_unrolling(Schedule& schedule, const Dims& dims, int64_t points, bool across_rows) {
  const int64_t first = schedule.first_vector_axis;
  const int64_t last = schedule.last_vector_axis;
  int64_t row_axis = first - 1;
  while (row_axis >= 0 && dims[row_axis] == 1) --row_axis;

  const int64_t extent = product(std::span(dims).subspan(first, last - first + 1));
  const int64_t vectors = ceil_div(extent, schedule.lanes);
  // Register blocking for a dot: r rows by c vectors take r + c loads for r * c multiply-adds.
  const bool is_block = across_rows && row_axis >= 0;
  const int64_t across =
      is_block ? std::max(vectors == 3 ? 3 : int64_t{2}, points / dims[row_axis]) : points;
  schedule.unroll[last] = even_tile(vectors, std::clamp<int64_t>(across, 1, points));
  if (row_axis >= 0 && (is_block || schedule.unroll[last] == vectors)) {
    schedule.unroll[row_axis] = even_tile(dims[row_axis], points / schedule.unroll[last]);
  }
}

}  // namespace

void for_each_tile(Builder& builder, const Box& box, const Dims& tile,
                   FunctionRef<void(const Box&)> body) {
  Box piece = box;
  visit_tiles(builder, box, tile, {}, 0, piece, body);
}

void for_each_point(Builder& builder, const Box& box, FunctionRef<void(const Point&)> body) {
  for_each_tile(builder, box, Dims(box.rank(), 1), [&](const Box& piece) { body(piece.start); });
}

Dims contiguous_tile(const Dims& dims, int64_t limit) {
  Dims tile(dims.size(), 1);
  for (int64_t axis = std::ssize(dims) - 1; axis >= 0; --axis) {
    tile[axis] = even_tile(dims[axis], limit / product(tile));
    if (tile[axis] < dims[axis]) break;
  }
  return tile;
}

void for_each_block(Builder& builder, const Box& box, const Schedule& schedule,
                    FunctionRef<void(std::span<const Point>)> body) {
  const int64_t first = schedule.first_vector_axis;
  const int64_t last = schedule.last_vector_axis;
  Box loops = box;
  Dims tile = schedule.unroll;
  if (last >= 0) tile[last] *= schedule.lanes;
  std::span<const int64_t> merged;
  if (first < last) {
    merged = std::span(box.dims).subspan(first, last - first + 1);
    std::fill(&loops.dims[first], &loops.dims[last], 1);
    loops.dims[last] = product(merged);
    loops.start[last] = 0;
  }
  Box current = loops;
  visit_tiles(builder, loops, tile, schedule.cuts, 0, current, [&](const Box& piece) {
    std::vector<Point> points = points_of(piece, last, schedule.lanes);
    for (Point& point : points) {
      const Point distances = merged.empty() ? Point() : unflatten(builder, point[last], merged);
      for (size_t i = 0; i < distances.size(); ++i) {
        point[first + i] = box.start[first + i] + distances[i];
      }
    }
    body(points);
  });
}

std::vector<Schedule> candidate_schedules(const Dims& dims, int lanes, int64_t points,
                                          bool across_rows) {
  const int64_t rank = std::ssize(dims);
  Dims long_axes;
  for (int64_t axis = rank - 1; axis >= 0; --axis) {
    if (dims[axis] > 1) long_axes.push_back(axis);
  }
  if (long_axes.empty()) return {Schedule{.unroll = Dims(rank, 1)}};

  std::vector<Schedule> schedules;
  const auto propose = [&](int64_t first, int64_t last) {
    Schedule schedule{first, last, lanes, Dims(rank, 1)};
    // Short axes inside the vector axis are unrolled, so that their points share work.
    int64_t unrolled = 1;
    for (int64_t axis = rank - 1; axis > last; --axis) {
      constexpr int64_t kMostUnrolled = tuning::kShortAxis * tuning::kShortAxis;
      if (dims[axis] > tuning::kShortAxis || unrolled * dims[axis] > kMostUnrolled) break;
      schedule.unroll[axis] = dims[axis];
      unrolled *= dims[axis];
    }
    spend_unrolling(schedule, dims, std::max<int64_t>(1, points / unrolled), across_rows);
    schedules.push_back(std::move(schedule));
  };
  const int64_t minor = long_axes.front();
  propose(minor, minor);
  constexpr size_t kMostAxesToTry = 4;
  for (size_t i = 1; i < std::min(long_axes.size(), kMostAxesToTry); ++i) {
    const bool wastes_lanes = dims[minor] % lanes != 0 && dims[minor] < int64_t{8} * lanes;
    if (wastes_lanes) propose(long_axes[i], minor);
    if (dims[long_axes[i]] >= std::min<int64_t>(lanes, dims[minor])) {
      propose(long_axes[i], long_axes[i]);
    }
  }
  return schedules;
}

void emit_cheapest(Builder& builder, size_t count, FunctionRef<void(size_t)> emit,
                   double good_enough) {
  // The cost model ignores caches, so a later candidate must be clearly cheaper to win.
  constexpr double kMargin = 0.85;
  size_t best = 0;
  double best_cost = std::numeric_limits<double>::infinity();
  for (size_t way = 0; count > 1 && way < count && best_cost > good_enough; ++way) {
    const double cost = builder.cost_of([&] { emit(way); });
    if (cost < best_cost * kMargin) {
      best = way;
      best_cost = cost;
    }
  }
  emit(best);
}

void fill(const Context& context, const Bindings& bindings, const Box& box, Storage& target,
          FunctionRef<Element(Evaluator&, const Point&)> element) {
  Builder& builder = context.builder;
  constexpr int64_t kPoints = 4;
  const int lanes = lanes_for(builder, byte_width(real_type(target.type)));
  const std::vector<Schedule> schedules = candidate_schedules(box.dims, lanes, kPoints);
  const auto emit = [&](size_t way) {
    for_each_block(builder, box, schedules[way], [&](std::span<const Point> points) {
      Evaluator evaluate(context, bindings);
      for (const Point& point : points) target.write(builder, point, element(evaluate, point));
    });
  };
  const double vectors = static_cast<double>(product(box.dims)) / lanes;
  emit_cheapest(builder, schedules.size(), emit, tuning::kCopyCost * vectors);
}

}  // namespace tenfold::cpu
