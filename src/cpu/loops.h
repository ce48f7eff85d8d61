#pragma once

#include <span>
#include <vector>

#include "elements/evaluator.h"
#include "plan/tile_size.h"
#include "support/function_ref.h"

// Loop nests over boxes. All sizes are static, so the remainder of a tiled or vectorised axis is
// peeled into code of its own.
namespace tenfold::cpu {

// Every emitter is written in terms of these.
using namespace elements;
using plan::even_tile;

/// Visits `box` in row-major order, in pieces of at most `tile`.
void for_each_tile(kernel::Builder& builder, const Box& box, const Dims& tile,
                   FunctionRef<void(const Box&)> body);

/// Visits every point, one at a time.
void for_each_point(kernel::Builder& builder, const Box& box, FunctionRef<void(const Point&)> body);

/// An even tile of at most `limit` elements, which takes the inner axes whole as far as they fit.
Dims contiguous_tile(const Dims& dims, int64_t limit);

/// How a loop nest uses the vector unit.
struct Schedule {
  /// The lanes run along the axes from the first to the last, taken as one. None if negative.
  int64_t first_vector_axis = -1;
  int64_t last_vector_axis = -1;
  int lanes = 1;
  /// For each axis, how many points or vectors one trip handles. The last vector axis has the
  /// count for all of them.
  Dims unroll;
  /// Distances along the box's last axis, in order. The loop along it starts afresh at each.
  Dims cuts = {};
};

/// Visits `box` in row-major order, giving the body the points of one trip at a time.
void for_each_block(kernel::Builder& builder, const Box& box, const Schedule& schedule,
                    FunctionRef<void(std::span<const Point>)> body);

/// The schedules worth trying for a box, the usual winner first. For [1000, 3] with 8 lanes, the
/// lanes may run along axis 1, along both axes collapsed, or along axis 0. Each handles about
/// `points` vectors a trip; with `across_rows` they are taken from two axes, as a dot's should be.
std::vector<Schedule> candidate_schedules(const Dims& dims, int lanes, int64_t points,
                                          bool across_rows = false);

/// Generates the cheapest of `count` ways to do one thing, judged by generating each on trial.
/// One that costs no more than `good_enough` ends the search.
void emit_cheapest(kernel::Builder& builder, size_t count, FunctionRef<void(size_t)> emit,
                   double good_enough = 0);

/// How many lanes of this many bytes a vector has.
inline int lanes_for(const kernel::Builder& builder, int lane_bytes) {
  return builder.target().vector_bytes / lane_bytes;
}

/// Writes `element(point)` to every point of `box` in `target`, with the best schedule.
void fill(const Context& context, const Bindings& bindings, const Box& box, Storage& target,
          FunctionRef<Element(Evaluator&, const Point&)> element);

}  // namespace tenfold::cpu
