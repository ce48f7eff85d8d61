// Reading elements by index.

#include "algorithms/arrays.h"
#include "formats/tensorflow/ops/indexing.h"
#include "support/numbers.h"

namespace tenfold::tensorflow {
namespace {

int64_t batch_rank_of(const Operation& op) {
  const int64_t rank = op.input(1).shape().rank();
  const int64_t given = op.attr.integer("batch_dims", 0);
  require(given >= -rank && given <= rank, "batch_dims is {}, but must be in [{}, {}]", given,
          -rank, rank);
  return given < 0 ? given + rank : given;
}

Expr gathered(const Operation& op, const Expr& x, int64_t given_axis) {
  const Expr indices = op.input(1);
  const int64_t axis = normal_axis(given_axis, x.shape().rank());
  const int64_t batch_rank = batch_rank_of(op);
  require(batch_rank <= axis, "batch_dims is {}, but must not exceed the axis, {}", batch_rank,
          axis);
  require(dims_before(x.dims(), batch_rank) == dims_before(indices.dims(), batch_rank),
          "the array is {} and the indices are {}, but their first {} sizes must agree",
          x.shape().to_string(), indices.shape().to_string(), batch_rank);
  Expr result = algorithms::take(x, indices, axis, batch_rank);
  if (result.shape().element_count() > 0) check_indices(op, indices, x.dims()[axis]);
  return result;
}

Results lower_gather(const Operation& op) {
  return gathered(op, op.input(0), op.input_count() > 2 ? op.integer(2) : 0);
}

Results lower_resource_gather(const Operation& op) {
  return gathered(op, op.read_variable(0), batch_rank_of(op));
}

Expr gathered_at_positions(const Operation& op, const Expr& x) {
  const Expr positions = input_of_least_rank(op, 1, 1);
  const Expr is_within = are_coordinates_within(op, positions, x.dims());
  const int64_t batch_rank = positions.shape().rank() - 1;
  const int64_t depth = positions.dims().back();
  const Dims inner = dims_from(x.dims(), depth);
  const Dims dims = joined(dims_before(positions.dims(), batch_rank), inner);
  if (depth == 0) return broadcast(x, dims);
  if (!ignores_bad_indices(op)) check_coordinates(op, positions, x.dims());
  if (x.shape().element_count() == 0) return op.builder().full({x.type(), dims}, 0);

  const IndexAxes axes = {.window = sequence(std::ssize(inner), batch_rank),
                          .collapsed = sequence(depth),
                          .index_map = sequence(depth)};
  Expr result = gather(x, positions, axes, joined(Dims(depth, 1), inner));
  if (!ignores_bad_indices(op)) return result;
  const Expr exists = reduce_with(op, Op::And, is_within, {batch_rank});
  return select(broadcast(exists, dims, sequence(batch_rank)), result, 0);
}

Results lower_gather_nd(const Operation& op) {
  return gathered_at_positions(op, input_of_least_rank(op, 0, 1));
}

Results lower_resource_gather_nd(const Operation& op) {
  return gathered_at_positions(op, op.read_variable(0));
}

/// The largest index decides the result's size. The last row with an index wins.
Results lower_dynamic_stitch(const Operation& op) {
  const int64_t count = op.input_count() / 2;
  const int64_t index_rank = op.input(0).shape().rank();
  const Dims inner = dims_from(input_of_least_rank(op, count, index_rank).dims(), index_rank);
  Dims targets;
  std::vector<Input> pieces;
  for (int64_t i = 0; i < count; ++i) {
    const Dims indices = op.integers(i);
    const Expr data = op.input(count + i);
    const Dims expected = joined(op.input(i).dims(), inner);
    require(data.dims() == expected, "data[{}] has the shape {}, but must have {}", i,
            shown_dims(data.dims()), shown_dims(expected));
    targets.insert(targets.end(), indices.begin(), indices.end());
    pieces.emplace_back(reshape(data, with_new_axis(inner, 0, std::ssize(indices))));
  }
  int64_t size = 0;
  for (int64_t target : targets) {
    require(target >= 0 && target <= INT32_MAX, "the index {} is out of range", target);
    size = std::max(size, target + 1);
  }
  const Expr rows = concatenate(pieces, 0);
  const Expr zeros = op.builder().full({rows.type(), with_new_axis(inner, 0, size)}, 0);
  return scatter_rows(zeros, integer_array(op, ElementType::S32, targets), rows, Combine::Replace);
}

constexpr OpRow kGatherOps[] = {
    {"Gather GatherV2", lower_gather},
    {"ResourceGather", lower_resource_gather},
    {"GatherNd", lower_gather_nd},
    {"ResourceGatherNd", lower_resource_gather_nd},
    {"DynamicStitch ParallelDynamicStitch", lower_dynamic_stitch},
};

}  // namespace

OpRows gather_ops() {
  return kGatherOps;
}

}  // namespace tenfold::tensorflow
