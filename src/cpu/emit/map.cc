#include <algorithm>
#include <optional>

#include "cpu/emit/emitters.h"
#include "cpu/tuning.h"
#include "ir/cost.h"
#include "ir/patterns.h"
#include "support/numbers.h"

namespace tenfold::cpu {
namespace {

/// Index-set splitting: cuts the box where a concatenation changes operand, or where a pad's rows
/// begin and end. Within each piece the bounds of the indices then settle which operand is read.
std::vector<Box> cut_at_borders(const Node& node, const Box& box) {
  const bool is_pad = node.op == Op::Pad && box.rank() > 0;
  if (!is_pad && node.op != Op::Concatenate) return {box};
  const int64_t axis = is_pad ? box.rank() - 1 : node.attributes.integer(Attr::Axis);
  const int64_t extent = node.shape().dim(axis);
  if (box.dims[axis] < extent) return {box};

  Dims ends;
  if (is_pad) {
    ends = {node.attributes.list(Attr::PadLow)[axis],
            extent - node.attributes.list(Attr::PadHigh)[axis], extent};
  } else {
    for (Value piece : node.operands)
      ends.push_back((ends.empty() ? 0 : ends.back()) + piece.dims()[axis]);
  }
  std::vector<Box> pieces;
  int64_t start = 0;
  for (int64_t end : ends) {
    end = std::min(end, extent);
    if (end <= start) continue;
    Box& piece = pieces.emplace_back(box);
    piece.start[axis] = start;
    piece.dims[axis] = end - start;
    start = end;
  }
  return pieces;
}

/// Loop peeling: each vector that straddles a border gets code of its own, in which the lanes'
/// positions are known. Between those, the bounds of the indices settle which operand is read.
Dims peeling_cuts(const Dims& borders, const Box& box, int lanes) {
  Dims cuts;
  for (int64_t border : borders) {
    const int64_t distance = border - box.start.back().constant();
    if (distance <= 0 || distance >= box.dims.back()) continue;
    cuts.push_back(distance / lanes * lanes);
    cuts.push_back(std::min(round_up(distance, lanes), box.dims.back()));
  }
  std::ranges::sort(cuts);
  return cuts;
}

/// All reads come before all writes, since an output may alias an input.
void compute_points(const Job& job, std::span<const Point> points) {
  Evaluator evaluate = job.evaluator();
  Elements elements;
  for (const Point& point : points) {
    // Going in order keeps the recursion shallow.
    for (const Node* node : std::span(job.stage.nodes).first(job.stage.nodes.size() - 1)) {
      evaluate(node->result(), point);
    }
    for (Value output : job.stage.outputs) elements.push_back(evaluate(output, point));
  }
  auto element = elements.begin();
  for (const Point& point : points) {
    for (Storage& output : job.outputs) output.write(job.builder(), point, *element++);
  }
}

/// The interleave factor. A long dependency chain, as in exp, is bound by latency. Asking for two
/// or four times the lanes gives that many independent chains.
int interleaved_chains(const Job& job, int lanes) {
  const plan::Stage& stage = job.stage;
  if (stage.cost < kCostlyOp || stage.work < tuning::kTwoChainWork) return 1;
  if (stage.work < tuning::kFourChainWork || job.box.dims.back() < lanes) return 2;
  // Four copies of a long body would overflow the registers.
  Point point = job.box.start;
  point.back() = point.back() + Index::lane_numbers(lanes);
  const double body = job.builder().cost_of([&] { compute_points(job, {&point, 1}); });
  return body <= tuning::kFourChainBody ? 4 : 2;
}

/// A blocked transpose: if an operand is read down its columns, as in `a + b.T`, each trip takes
/// several adjacent columns, so that they can share their loads.
std::optional<Schedule> transposing_schedule(const plan::Stage& stage, const Dims& dims,
                                             int lanes) {
  constexpr int64_t kColumns = 8;
  const int64_t minor = std::ssize(dims) - 1;
  for (const plan::Access& access : stage.accesses) {
    if (access.source.rank() < 2 || minor < 1 || access.axes[minor] < 0) continue;
    const int64_t axis = position_of(access.axes, access.source.rank() - 1);
    if (axis < 0 || axis == minor || dims[axis] < kColumns) continue;
    Schedule schedule{minor, minor, lanes, Dims(dims.size(), 1)};
    schedule.unroll[axis] = stage.cost < kCostlyOp ? kColumns : kColumns / 2;
    return schedule;
  }
  return std::nullopt;
}

}  // namespace

void emit_map(const Job& job) {
  kernel::Builder& builder = job.builder();
  if (job.stage.is_tiny) {
    std::vector<Point> points;
    for (Chunk& chunk : chunks_of(builder.target(), job.node().shape().type(), job.box.dims)) {
      points.push_back(std::move(chunk.point));
    }
    return compute_points(job, points);
  }
  constexpr int kMostPoints = 4;
  const int points = std::clamp(tuning::kUnrolledBody / (job.stage.cost + 2), 1, kMostPoints);
  int lanes = lanes_for(builder, job.stage.lane_bytes);
  lanes *= interleaved_chains(job, lanes);
  for (const Box& piece : cut_at_borders(job.node(), job.box)) {
    std::vector<Schedule> schedules = candidate_schedules(piece.dims, lanes, points);
    if (const std::optional<Schedule> blocks = transposing_schedule(job.stage, piece.dims, lanes);
        blocks && job.stage.work >= tuning::kTransposingWork) {
      schedules.insert(schedules.begin(), *blocks);
    }
    if (Dims cuts = peeling_cuts(job.stage.borders, piece, lanes); !cuts.empty()) {
      // The first schedule has its lanes along the rows.
      schedules.resize(1);
      schedules[0].cuts = std::move(cuts);
    }
    emit_cheapest(builder, schedules.size(), [&](size_t way) {
      for_each_block(builder, piece, schedules[way],
                     [&](std::span<const Point> block) { compute_points(job, block); });
    });
  }
}

void emit_dynamic_update_slice(const Job& job) {
  const Value update = job.node().operands[1];
  // Seen from the slice's start, the array is addressed by the update's own points.
  Storage target = job.outputs[0];
  target.origin = target.origin - flatten(job.evaluator().slice_start(job.node()), target.strides);
  const Dims steps = update_strides(job.node());
  for (size_t axis = 0; axis < steps.size(); ++axis) target.strides[axis] *= steps[axis];
  target.owns_gaps = !steps.empty() && steps.back() > 1 && job.outputs[0].strides.back() == 1;
  if (job.box.dims == update.dims() && job.frame.procedure.target.is_tiny(update.shape())) {
    Evaluator evaluate = job.evaluator();
    for (const Chunk& chunk : chunks_of(job.builder().target(), update.type(), update.dims())) {
      target.write(job.builder(), chunk.point, evaluate(update, chunk.point));
    }
    return;
  }
  fill(job.context, job.bindings, job.box, target,
       [&](Evaluator& evaluate, const Point& point) { return evaluate(update, point); });
}

}  // namespace tenfold::cpu
