// Scatter: combines each window of the updates into the results, in the order of the indices.

#include "cpu/emit/lines.h"
#include "cpu/tuning.h"
#include "elements/views.h"
#include "ir/patterns.h"
#include "support/numbers.h"

namespace tenfold::cpu {
namespace {

using kernel::Scalar;

Value indices_of(const Node& scatter) {
  return scatter.operands[scatter.shapes.size()];
}

/// How much of the box to handle for each read of a start vector. Leading axes on which windows
/// cannot overlap stay outside, so that `x[:, indices] += u` goes row by row.
Dims piece_of_window(const Job& job) {
  const Dims& window_axes = job.node().attributes.list(Attr::WindowDims);
  Dims piece(job.box.rank(), 1);
  bool precedes_indices = false;
  for (int64_t axis = job.box.rank() - 1; axis >= 0; --axis) {
    if (!contains(window_axes, axis)) {
      precedes_indices |= job.box.dims[axis] > 1;
    } else if (!precedes_indices || !contains(job.stage.parallel_axes, axis)) {
      piece[axis] = job.box.dims[axis];
    }
  }
  return piece;
}

/// Where a window starts in the results, which means nothing unless it fits.
struct Placement {
  Point corner;
  kernel::Value fits;
};

Placement place_window(const Job& job, const Point& point) {
  const Node& node = job.node();
  const Value indices = indices_of(node);
  const Dims& axes = node.attributes.list(Attr::IndexMap);
  const Dims sizes = scatter_window_sizes(node);
  Evaluator evaluate = job.evaluator();
  Placement placement{Point(sizes.size()), job.builder().constant(Scalar::Bool, 1)};
  for (int64_t component = 0; component < std::ssize(axes); ++component) {
    const int64_t axis = axes[component];
    const int64_t last = node.shape().dim(axis) - sizes[axis];
    const Element given = evaluate(indices, start_index_point(node, indices, point, component));
    const kernel::Value start = convert(given.re, Scalar::S64);
    placement.fits = placement.fits & (convert(start, Scalar::U64) <= last);
    placement.corner[axis] = Index::of(start, 0, last);
  }
  return placement;
}

void combine_at(const Job& job, const Point& corner, const Point& point) {
  const Node& node = job.node();
  Point target = window_point(node, indices_of(node), point);
  for (size_t axis = 0; axis < target.size(); ++axis) target[axis] = target[axis] + corner[axis];

  Elements current;
  for (const Storage& output : job.outputs) current.push_back(output.read(job.builder(), target));
  const Elements updates = evaluate_all(job, std::span(node.operands).last(current.size()), point);
  write_results(job, target, apply_region(job.context, *node.regions[0], joined(current, updates)));
}

}  // namespace

void emit_scatter(const Job& job) {
  kernel::Builder& builder = job.builder();
  for_each_tile(builder, job.box, piece_of_window(job), [&](const Box& piece) {
    const Placement placement = place_window(job, piece.start);
    builder.if_then(placement.fits, [&] {
      const int lanes = lanes_for_region(job);
      for_each_vector(builder, piece, lanes, lanes > 1 ? tuning::kScatteredVectors : 1,
                      [&](const Point& point) { combine_at(job, placement.corner, point); });
    });
  });
}

}  // namespace tenfold::cpu
