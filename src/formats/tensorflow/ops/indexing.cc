#include "formats/tensorflow/ops/indexing.h"

#include "ir/element_type.h"
#include "support/numbers.h"

namespace tenfold::tensorflow {
namespace {

Expr combined(Combine combine, const Expr& old, const Expr& update) {
  const bool is_logical = old.type() == ElementType::Pred;
  switch (combine) {
    case Combine::Replace: break;
    case Combine::Add: return is_logical ? old | update : old + update;
    case Combine::Subtract: return is_logical ? old ^ update : old - update;
    case Combine::Multiply: return old * update;
    case Combine::Divide: return old / update;
    case Combine::Minimum: return is_logical ? old & update : minimum(old, update);
    case Combine::Maximum: return is_logical ? old | update : maximum(old, update);
  }
  return update;
}

int64_t coordinate_count(const Expr& positions, const Dims& dims) {
  const int64_t count = positions.dims().back();
  require(count <= std::ssize(dims),
          "each index has {} coordinates, but the array has the shape {}", count, shown_dims(dims));
  return count;
}

}  // namespace

Dims dims_before(const Dims& dims, int64_t axis) {
  return {dims.begin(), dims.begin() + axis};
}

Dims dims_from(const Dims& dims, int64_t axis) {
  return {dims.begin() + axis, dims.end()};
}

Dims with_size(Dims dims, int64_t axis, int64_t size) {
  dims[axis] = size;
  return dims;
}

Dims with_new_axis(Dims dims, int64_t axis, int64_t size) {
  dims.insert(dims.begin() + axis, size);
  return dims;
}

Expr input_of_least_rank(const Operation& op, int64_t index, int64_t rank) {
  Expr x = op.input(index);
  require(x.shape().rank() >= rank, "input {} is {}, but must have at least rank {}", index,
          x.shape().to_string(), rank);
  return x;
}

Dims integer_vector(const Operation& op, int64_t index) {
  op.input_of_rank(index, 1);
  return op.integers(index);
}

Expr slice_along(const Expr& x, int64_t axis, int64_t start, int64_t limit) {
  const Dims origin(x.shape().rank(), 0);
  return slice(x, with_size(origin, axis, start), with_size(x.dims(), axis, limit));
}

Expr pad_along(const Expr& x, int64_t axis, int64_t low, int64_t high) {
  const Dims none(x.shape().rank(), 0);
  return pad(x, 0, with_size(none, axis, low), with_size(none, axis, high));
}

Expr wrapped_index(const Expr& indices, int64_t size) {
  const Expr remainder = convert(indices, ElementType::S64) % size;
  return select(remainder < 0, remainder + size, remainder);
}

Expr are_coordinates_within(const Operation& op, const Expr& positions, const Dims& dims) {
  require(is_integer(positions.type()), "the indices are {}, but must be integers",
          positions.shape().to_string());
  const int64_t depth = coordinate_count(positions, dims);
  const Expr limits = integer_array(op, ElementType::S64, dims_before(dims, depth));
  const Expr wide = convert(positions, ElementType::S64);
  return (wide >= 0) & (wide < broadcast(limits, positions.dims()));
}

void check_indices(const Operation& op, const Expr& indices, int64_t size) {
  op.check(is_index_below(indices, size), text("an index is not in [0, {})", size));
}

void check_coordinates(const Operation& op, const Expr& positions, const Dims& dims) {
  op.check(are_coordinates_within(op, positions, dims),
           text("an index does not index into shape {}", shown_dims(dims)));
}

bool ignores_bad_indices(const Operation& op) {
  return op.attr.text("bad_indices_policy", "") == "IGNORE";
}

Expr scatter_at(const Expr& x, const Expr& positions, const Expr& updates, Combine combine) {
  const int64_t batch_rank = positions.shape().rank() - 1;
  const int64_t depth = coordinate_count(positions, x.dims());
  const Dims expected =
      joined(dims_before(positions.dims(), batch_rank), dims_from(x.dims(), depth));
  require(updates.dims() == expected, "the updates have the shape {}, but must have {}",
          shown_dims(updates.dims()), shown_dims(expected));
  if (x.shape().element_count() == 0 || updates.shape().element_count() == 0) return x;

  const IndexAxes axes = {.window = sequence(x.shape().rank() - depth, batch_rank),
                          .collapsed = sequence(depth),
                          .index_map = sequence(depth)};
  return scatter(x, positions, updates, axes, [&](const Expr& old, const Expr& update) {
    return combined(combine, old, update);
  });
}

Expr scatter_rows(const Expr& x, const Expr& rows, const Expr& updates, Combine combine) {
  return scatter_at(x, reshape(rows, joined(rows.dims(), {1})), updates, combine);
}

Results variable_outputs(const Operation& op) {
  return op.tensor(0).abstract.is_reference ? Results(op.tensor(0)) : Results();
}

}  // namespace tenfold::tensorflow
