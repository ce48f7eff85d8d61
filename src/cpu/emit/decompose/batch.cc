#include "cpu/emit/decompose/batch.h"

#include <algorithm>
#include <bit>

#include "cpu/tuning.h"
#include "ir/element_type.h"
#include "support/numbers.h"

namespace tenfold::cpu {

using kernel::Builder;
using kernel::Scalar;

LaneMatrix::LaneMatrix(const Job& job, ElementType type, int64_t rows, int64_t columns, int lanes)
    : builder_(job.builder()),
      type_(type),
      rows_(rows),
      columns_(columns),
      lanes_(lanes),
      column_stride_(rows | 1),
      elements_(job, type, column_stride_ * columns * lanes) {}

Index LaneMatrix::place(const Index& row, const Index& column) const {
  return (column * column_stride_ + row) * lanes_;
}

Element LaneMatrix::read(const Index& row, const Index& column) const {
  return read_lane(Index::lane_numbers(lanes_), row, column);
}

void LaneMatrix::write(const Index& row, const Index& column, const Element& element) const {
  write_lane(Index::lane_numbers(lanes_), row, column, element);
}

Element LaneMatrix::read_lane(const Index& lane, const Index& row, const Index& column) const {
  return elements_.read(place(row, column) + lane);
}

void LaneMatrix::write_lane(const Index& lane, const Index& row, const Index& column,
                            const Element& element) const {
  elements_.write(place(row, column) + lane, element);
}

void LaneMatrix::for_each_entry(FunctionRef<void(const Index&, const Index&)> body) const {
  for_each_index(builder_, 0, columns_, [&](const Index& column) {
    for_each_index(builder_, 0, rows_, [&](const Index& row) { body(row, column); });
  });
}

void LaneMatrix::fill(MatrixReader source) const {
  for_each_entry(
      [&](const Index& row, const Index& column) { write(row, column, source(row, column)); });
}

void LaneMatrix::fill_identity() const {
  fill([&](const Index&, const Index&) { return number(0); });
  for_each_index(builder_, 0, std::min(rows_, columns_),
                 [&](const Index& i) { write(i, i, number(1)); });
}

void LaneMatrix::swap_if(kernel::Value condition, const Index& a, const Index& b) const {
  const Index lanes = Index::lane_numbers(lanes_);
  const Element first = elements_.read(a + lanes);
  const Element second = elements_.read(b + lanes);
  elements_.write(a + lanes, select(condition, second, first));
  elements_.write(b + lanes, select(condition, first, second));
}

void LaneMatrix::swap_rows_if(kernel::Value condition, const Index& a, const Index& b) const {
  for_each_index(builder_, 0, columns_, [&](const Index& column) {
    swap_if(condition, place(a, column), place(b, column));
  });
}

void LaneMatrix::swap_columns_if(kernel::Value condition, const Index& a, const Index& b) const {
  for_each_index(builder_, 0, rows_,
                 [&](const Index& row) { swap_if(condition, place(row, a), place(row, b)); });
}

LaneBatch::LaneBatch(const Job& job)
    : job_(job),
      box_(job.box.along(sequence(node().operands[0].rank() - 2))),
      count_(product(box_.dims)),
      lanes_(lanes_for(job.builder(), byte_width(real_type(node().operands[0].type())))) {
  if (count_ < lanes_) lanes_ = static_cast<int>(std::bit_ceil(static_cast<unsigned>(count_)));
}

void LaneBatch::for_each(const Job& job, FunctionRef<void(const LaneBatch&)> body) {
  LaneBatch batch(job);
  for_each_index(job.builder(), 0, ceil_div(batch.count_, batch.lanes_), [&](const Index& number) {
    batch.first_ = number * batch.lanes_;
    body(batch);
  });
}

Storage* LaneBatch::output_of(int result) const {
  const std::vector<Value>& outputs = job_.stage.outputs;
  const auto output = std::ranges::find(outputs, result, &Value::index);
  return output == outputs.end() ? nullptr : &job_.outputs[output - outputs.begin()];
}

Dims LaneBatch::matrix_dims(const Shape& shape) const {
  const bool is_list = shape.rank() == box_.rank() + 1;
  return {is_list ? 1 : shape.dim(box_.rank()), shape.dims().back()};
}

void LaneBatch::for_each_element(const Shape& shape, const Index& lanes,
                                 ElementVisitor body) const {
  Builder& builder = job_.builder();
  const Dims dims = matrix_dims(shape);
  for_each_index(builder, 0, lanes, [&](const Index& lane) {
    Point point = unflatten(builder, smaller_of(builder, first_ + lane, count_ - 1), box_.dims);
    for (int64_t axis = 0; axis < box_.rank(); ++axis) point[axis] = point[axis] + box_.start[axis];
    point.resize(shape.rank());
    for_each_index(builder, 0, dims[0], [&](const Index& row) {
      point[box_.rank()] = row;
      for_each_vector(builder, dims[1], tuning::kShortAxis, [&](const Index& columns) {
        point.back() = columns;
        body(point, lane, row, columns);
      });
    });
  });
}

LaneMatrix LaneBatch::load(int operand, bool is_adjoint) const {
  const Value source = node().operands[operand];
  Dims dims = matrix_dims(source.shape());
  if (is_adjoint) std::ranges::reverse(dims);
  LaneMatrix copy = matrix(source.type(), dims[0], dims[1]);
  const auto visit = [&](const Point& point, const Index& lane, const Index& i, const Index& j) {
    const Element element = job_.evaluator()(source, point);
    if (is_adjoint) return copy.write_lane(lane, j, i, conjugated(element));
    copy.write_lane(lane, i, j, element);
  };
  for_each_element(source.shape(), lanes_, visit);
  return copy;
}

void LaneBatch::store(int result, const LaneMatrix& source, bool is_adjoint) const {
  Storage* output = output_of(result);
  if (output == nullptr) return;
  Builder& builder = job_.builder();
  const auto visit = [&](const Point& point, const Index& lane, const Index& i, const Index& j) {
    output->write(
        builder, point,
        is_adjoint ? conjugated(source.read_lane(lane, j, i)) : source.read_lane(lane, i, j));
  };
  for_each_element(node().shapes[result], smaller_of(builder, count_ - first_, lanes_), visit);
}

kernel::Value position_of_largest(Builder& builder, const Index& begin, const Index& end,
                                  FunctionRef<kernel::Value(const Index&)> key) {
  const kernel::Value first = key(begin);
  const kernel::Variable largest(first);
  const kernel::Variable position(splat(begin.emit(builder, Scalar::S32), first.lanes()));
  for_each_index(builder, begin + 1, end, [&](const Index& i) {
    const kernel::Value candidate = key(i);
    const kernel::Value so_far = largest.get();
    position.set(select(candidate > so_far, i.emit(builder, Scalar::S32), position.get()));
    largest.set(max(candidate, so_far));
  });
  return position.get();
}

void for_each_choice(kernel::Value choices, const Index& begin, const Index& end,
                     FunctionRef<void(const Index&, kernel::Value)> body) {
  Builder& builder = choices.builder();
  for_each_index(builder, begin, end, [&](const Index& i) {
    const kernel::Value is_chosen = equal(choices, i.emit(builder, Scalar::S32));
    builder.if_then(any(is_chosen), [&] { body(i, is_chosen); });
  });
}

}  // namespace tenfold::cpu
