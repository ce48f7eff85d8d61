#include "cpu/emit/lines.h"

#include <algorithm>

#include "cpu/tuning.h"
#include "ir/element_type.h"

namespace tenfold::cpu {

using kernel::Builder;

Point moved_to(Point point, int64_t axis, Index index) {
  point[axis] = std::move(index);
  return point;
}

void for_each_index(Builder& builder, const Index& begin, const Index& end,
                    FunctionRef<void(const Index&)> body) {
  const Index count = end - begin;
  if (count.high() <= 0) return;
  if (count.is_within(1, 1)) return body(begin);
  builder.for_range(begin.emit(builder), end.emit(builder), 1, [&](kernel::Value counter) {
    body(Index::of(counter, begin.low(), end.high() - 1));
  });
}

void for_each_batch(Builder& builder, const Index& count,
                    FunctionRef<void(std::span<const Index>)> body) {
  constexpr int64_t kSize = tuning::kBatchedStores;
  const Index batches = divide(builder, count, kSize).first;
  for_each_index(builder, 0, batches, [&](const Index& batch) {
    std::vector<Index> indices(kSize);
    for (int64_t i = 0; i < kSize; ++i) indices[i] = batch * kSize + i;
    body(indices);
  });
  for_each_index(builder, batches * kSize, count, [&](const Index& i) { body({&i, 1}); });
}

void for_each_piece(Builder& builder, int64_t count, int64_t size,
                    FunctionRef<void(const Index&, int)> body) {
  for_each_tile(builder, Box::whole({count}), {size},
                [&](const Box& piece) { body(piece.start[0], static_cast<int>(piece.dims[0])); });
}

void for_each_vector(Builder& builder, int64_t count, int lanes,
                     FunctionRef<void(const Index&)> body) {
  for_each_piece(builder, count, lanes,
                 [&](const Index& first, int size) { body(first + Index::lane_numbers(size)); });
}

void for_each_vector(Builder& builder, const Box& box, int lanes, int64_t vectors,
                     FunctionRef<void(const Point&)> body) {
  const std::vector<Schedule> schedules = candidate_schedules(box.dims, lanes, vectors);
  emit_cheapest(builder, schedules.size(), [&](size_t way) {
    for_each_block(builder, box, schedules[way], [&](std::span<const Point> points) {
      for (const Point& point : points) body(point);
    });
  });
}

void for_each_line(Builder& builder, Box box, int64_t axis, FunctionRef<void(const Point&)> body) {
  box.dims[axis] = 1;
  for_each_point(builder, box, body);
}

Index smaller_of(Builder& builder, const Index& a, const Index& b) {
  if ((a - b).high() <= 0) return a;
  if ((b - a).high() <= 0) return b;
  return Index::of(min(a.emit(builder), b.emit(builder)), std::min(a.low(), b.low()),
                   std::min(a.high(), b.high()));
}

int lanes_for_region(const Job& job) {
  if (!is_expression(*job.node().regions[0])) return 1;
  int bytes = 4;
  for (const Shape& shape : job.node().shapes) {
    bytes = std::max(bytes, byte_width(real_type(shape.type())));
  }
  return lanes_for(job.builder(), bytes);
}

Elements evaluate_all(const Job& job, std::span<const Value> values, const Point& point) {
  Evaluator evaluate = job.evaluator();
  Elements elements;
  for (Value value : values) elements.push_back(evaluate(value, point));
  return elements;
}

void write_results(const Job& job, const Point& point, const Elements& results) {
  for (size_t i = 0; i < job.outputs.size(); ++i) {
    job.outputs[i].write(job.builder(), point, results[job.stage.outputs[i].index]);
  }
}

}  // namespace tenfold::cpu
