// Reductions over the rows that share a segment id.

#include "algorithms/arrays.h"
#include "formats/tensorflow/ops/indexing.h"
#include "ir/element_type.h"
#include "ir/elements.h"
#include "ir/patterns.h"
#include "support/numbers.h"

namespace tenfold::tensorflow {
namespace {

using enum Combine;

Literal identity_for(Combine combine, ElementType type) {
  if (combine != Minimum && combine != Maximum)
    return Literal::full(Shape::scalar(type), combine == Multiply ? 1 : 0);
  const std::optional<Literal> identity =
      identity_of(combine == Minimum ? Op::Minimum : Op::Maximum, type);
  if (!identity) reject("cannot order values of type {}", tenfold::to_string(type));
  return *identity;
}

/// Unsorted minima and maxima start from the finite value next to infinity.
Literal finite_identity_for(Combine combine, ElementType type) {
  Literal identity = identity_for(combine, type);
  if (is_float(type) && (combine == Minimum || combine == Maximum))
    set_element_bits(identity, 0, element_bits(identity, 0) - 1);
  return identity;
}

/// Rows whose id is out of range are dropped. Narrow floats give f32.
Expr reduce_segments(const Operation& op, const Expr& data, const Expr& ids, int64_t count,
                     Combine combine, const Literal& initial) {
  const int64_t rank = ids.shape().rank();
  require(rank <= data.shape().rank() && dims_before(data.dims(), rank) == ids.dims(),
          "the data is {}, but must start with the shape of the segment ids, {}",
          data.shape().to_string(), shown_dims(ids.dims()));
  const Dims dims = with_new_axis(dims_from(data.dims(), rank), 0, count);
  const Expr start = broadcast(widened(op.builder().constant(initial)), dims);
  return scatter_rows(start, ids, widened(data), combine);
}

Expr sum_segments(const Operation& op, const Expr& data, const Expr& ids, int64_t count) {
  return reduce_segments(op, data, ids, count, Add, identity_for(Add, data.type()));
}

/// For each element of `reduced`, how many rows its segment has.
Expr segment_sizes(const Operation& op, const Expr& ids, const Expr& reduced) {
  const Expr ones = op.builder().full(ids.shape().with_type(ElementType::S32), 1);
  return broadcast(sum_segments(op, ones, ids, reduced.dims()[0]), reduced.dims(), {0});
}

int64_t segment_count_input(const Operation& op, int64_t index) {
  const int64_t count = op.integer(index);
  require(count >= 0, "the number of segments is {}, but must not be negative", count);
  return count;
}

template <Combine combine>
Results lower_unsorted_segments(const Operation& op) {
  const Expr data = op.input(0);
  const Expr ids = op.input(1);
  const int64_t count = segment_count_input(op, 2);
  const Expr reduced =
      reduce_segments(op, data, ids, count, combine, finite_identity_for(combine, data.type()));
  if (data.shape().element_count() > 0)
    op.check(convert(ids, ElementType::S64) < count,
             text("a segment id is out of range [0, {})", count));
  return convert(reduced, data.type());
}

/// Sorted ids give one more segment than the last of them.
int64_t implied_segment_count(const Operation& op, const Expr& ids) {
  const std::optional<Literal> known = op.known(ids);
  if (!known) refuse("the size of the result depends on the segment ids, which are not constants");
  const int64_t last = ids.dims()[0] == 0 ? -1 : element_as_integer(*known, ids.dims()[0] - 1);
  require(last < INT64_MAX, "the segment id {} is too large", last);
  return std::max<int64_t>(last + 1, 0);
}

void check_sorted_ids(const Operation& op, const Expr& ids, int64_t count) {
  op.check(is_index_below(ids, count), text("a segment id is out of range [0, {})", count));
  const int64_t size = ids.dims()[0];
  if (size < 2) return;
  op.check(slice_along(ids, 0, 0, size - 1) <= slice_along(ids, 0, 1, size),
           "segment ids are not increasing");
}

enum class Scale : uint8_t { None, Mean, RootOfSize };

/// Divides each row, which stands for a segment, by what follows from the segment's size.
Expr scaled(const Operation& op, const Expr& x, const Expr& ids, Scale scale) {
  if (scale == Scale::None) return x;
  const Expr sizes = convert(maximum(segment_sizes(op, ids, x), 1), x.type());
  return x / (scale == Scale::Mean ? sizes : sqrt(sizes));
}

template <Combine combine, Scale scale = Scale::None>
Results lower_sorted_segments(const Operation& op) {
  const Expr data = op.input(0);
  const Expr ids = op.input_of_rank(1, 1);
  const int64_t count = implied_segment_count(op, ids);
  check_sorted_ids(op, ids, count);
  Expr reduced = reduce_segments(op, data, ids, count, combine, identity_for(combine, data.type()));
  if (combine == Minimum || combine == Maximum)
    reduced = select(segment_sizes(op, ids, reduced) > 0, reduced, 0);
  return convert(scaled(op, reduced, ids, scale), data.type());
}

template <Scale scale>
Results lower_sparse_segments(const Operation& op) {
  const Expr data = input_of_least_rank(op, 0, 1);
  const Expr rows = op.input_of_rank(1, 1);
  const Expr ids = op.input_of_rank(2, 1);
  const int64_t count =
      op.input_count() > 3 ? segment_count_input(op, 3) : implied_segment_count(op, ids);
  check_sorted_ids(op, ids, count);
  check_indices(op, rows, data.dims()[0]);
  const Expr sums = sum_segments(op, algorithms::take(data, rows, 0), ids, count);
  return convert(scaled(op, sums, ids, scale), data.type());
}

template <Scale scale>
Results lower_sparse_segments_grad(const Operation& op) {
  const Expr gradient = input_of_least_rank(op, 0, 1);
  const Expr rows = op.input_of_rank(1, 1);
  const Expr ids = op.input_of_rank(2, 1);
  const int64_t count = segment_count_input(op, 3);
  check_indices(op, ids, gradient.dims()[0]);
  check_indices(op, rows, count);
  const Expr shares = algorithms::take(scaled(op, widened(gradient), ids, scale), ids, 0);
  return convert(sum_segments(op, shares, rows, count), gradient.type());
}

constexpr OpRow kSegmentOps[] = {
    {"UnsortedSegmentSum SegmentSumV2", lower_unsorted_segments<Add>},
    {"UnsortedSegmentProd SegmentProdV2", lower_unsorted_segments<Multiply>},
    {"UnsortedSegmentMin SegmentMinV2", lower_unsorted_segments<Minimum>},
    {"UnsortedSegmentMax SegmentMaxV2", lower_unsorted_segments<Maximum>},
    {"SegmentSum", lower_sorted_segments<Add>},
    {"SegmentMean", lower_sorted_segments<Add, Scale::Mean>},
    {"SegmentProd", lower_sorted_segments<Multiply>},
    {"SegmentMin", lower_sorted_segments<Minimum>},
    {"SegmentMax", lower_sorted_segments<Maximum>},
    {"SparseSegmentSum SparseSegmentSumWithNumSegments", lower_sparse_segments<Scale::None>},
    {"SparseSegmentMean SparseSegmentMeanWithNumSegments", lower_sparse_segments<Scale::Mean>},
    {"SparseSegmentSqrtN SparseSegmentSqrtNWithNumSegments",
     lower_sparse_segments<Scale::RootOfSize>},
    {"SparseSegmentSumGrad", lower_sparse_segments_grad<Scale::None>},
    {"SparseSegmentMeanGrad", lower_sparse_segments_grad<Scale::Mean>},
    {"SparseSegmentSqrtNGrad", lower_sparse_segments_grad<Scale::RootOfSize>},
};

}  // namespace

OpRows segment_ops() {
  return kSegmentOps;
}

}  // namespace tenfold::tensorflow
