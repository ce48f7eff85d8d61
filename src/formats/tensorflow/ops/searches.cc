// Ranking, searching and counting.

#include <algorithm>

#include "algorithms/arrays.h"
#include "algorithms/sorted_search.h"
#include "formats/tensorflow/ops/elementwise.h"
#include "formats/tensorflow/ops/indexing.h"
#include "ir/element_type.h"

namespace tenfold::tensorflow {
namespace {

using enum ElementType;
using algorithms::search_sorted;
using algorithms::Side;

/// For a matrix of indices, each of which picks a column in its own row.
IndexAxes within_rows() {
  return {.collapsed = {1},
          .index_map = {1},
          .operand_batch = {0},
          .index_batch = {0},
          .index_vector = 2};
}

Expr as_row(const Expr& x) {
  return reshape(x, {1, x.shape().element_count()});
}

/// The values and their positions.
Exprs best_of_lines(const Operation& op, int64_t count, bool largest) {
  const Expr x = op.input(0);
  require(x.shape().rank() > 0, "the input is a scalar, but must have at least one axis");
  require(count >= 0, "Need k >= 0, got {}", count);
  require(x.dims().back() >= count, "input must have at least {} columns, but has {}", count,
          x.dims().back());
  // Adding 0 makes the two zeros tie, but loses their signs, so the values are read from `x`.
  const Expr best = top_k(is_float(x.type()) ? x + 0 : x, count, largest);
  const int64_t last = x.shape().rank() - 1;
  return {is_float(x.type()) ? algorithms::take(x, best[1], last, last) : best[0], best[1]};
}

Results largest(const Operation& op) {
  const Exprs best = best_of_lines(op, op.integer(1), true);
  return Exprs{best[0], convert(best[1], op.attr.type("index_type", S32))};
}

Results nth_element(const Operation& op) {
  const int64_t n = op.integer(1);
  require(n >= 0 && n < INT32_MAX, "n is {}, but must be a position in the last axis", n);
  const Expr best = best_of_lines(op, n + 1, op.attr.flag("reverse"))[0];
  Dims dims = best.dims();
  Dims starts(dims.size());
  starts.back() = n;
  dims.pop_back();
  return reshape(slice(best, starts, best.dims()), dims);
}

/// False for a target out of range, and for a row that is not all finite.
Results in_top_k(const Operation& op) {
  const Expr scores = op.input_of_rank(0, 2);
  const Expr targets = op.input_of_rank(1, 1);
  const int64_t rows = scores.dims()[0];
  require(targets.dims()[0] == rows, "there are {} targets for {} rows of predictions",
          targets.dims()[0], rows);
  const Expr k = op.node().op == "InTopK" ? op.builder().constant(op.attr.integer("k"))
                                          : op.input_of_rank(2, 0);
  const Expr is_known = is_index_below(targets, scores.dims()[1]);
  if (scores.shape().element_count() == 0) return is_known;

  const Expr own = algorithms::take(scores, targets, 1, 1);
  const Expr better = sum(op, convert(scores > broadcast(own, scores.dims(), {0}), S32), {1});
  return is_known & reduce_with(op, Op::And, is_finite(scores), {1}) &
         (convert(better, S64) < convert(k, S64));
}

template <Side Which>
Results bound(const Operation& op) {
  const Expr rows = op.input_of_rank(0, 2);
  const Expr values = op.input_of_rank(1, 2);
  require(rows.dims()[0] == values.dims()[0], "there are {} sorted rows for {} rows of values",
          rows.dims()[0], values.dims()[0]);
  return convert(search_sorted(rows, values, Which), op.attr.type("out_type", S32));
}

Results bucketize(const Operation& op) {
  const Expr x = op.input(0);
  const std::vector<double>& boundaries = op.attr["boundaries"].reals;
  require(std::ranges::is_sorted(boundaries), "Expected sorted boundaries");
  const ElementType type = x.type() == F64 ? F64 : F32;
  const Expr row = op.builder().constant(boundaries);
  return search_sorted(convert(row, type), convert(x, type), Side::Right);
}

/// Row by row, combines each weight into its bin. Bins out of range are left out.
Expr fill_bins(const Operation& op, const Expr& bins, const Expr& weights, int64_t size,
               const BinaryFunction& combine = std::plus{}) {
  Expr zeros = op.builder().full({weights.type(), {bins.dims()[0], size}}, 0);
  if (size == 0) return zeros;
  return scatter(zeros, bins, weights, within_rows(), combine);
}

/// Of a matrix of bins.
Expr count_bins(const Operation& op, const Expr& bins) {
  const int64_t size = op.integer(1);
  require(size >= 0, "size ({}) must be non-negative", size);
  const Expr weights = op.input(2);
  const bool has_weights = weights.shape().element_count() > 0;
  require(!has_weights || weights.dims() == op.input(0).dims(),
          "the weights are {}, but must be empty or have the input's shape {}",
          weights.shape().to_string(), shown_dims(op.input(0).dims()));
  op.check(bins >= 0, "the input must be non-negative");

  const Expr ones = op.builder().full({accumulator_type(weights.type()), bins.dims()}, 1);
  const Expr totals =
      op.attr.flag("binary_output")
          ? fill_bins(op, bins, ones, size, [](const Expr&, const Expr& one) { return one; })
          : fill_bins(op, bins, has_weights ? reshape(widened(weights), bins.dims()) : ones, size);
  return convert(totals, weights.type());
}

Results bincount(const Operation& op) {
  const Expr totals = count_bins(op, as_row(op.input(0)));
  return reshape(totals, {totals.dims()[1]});
}

Results dense_bincount(const Operation& op) {
  const Expr bins = op.input(0);
  require(bins.shape().rank() <= 2, "the input is {}, but must have at most rank 2",
          bins.shape().to_string());
  return bins.shape().rank() == 2 ? count_bins(op, bins) : bincount(op);
}

Results histogram(const Operation& op) {
  const Expr x = as_row(op.input(0));
  const Expr range = op.input(1);
  const int64_t size = op.integer(2);
  require(range.dims() == Dims{2}, "value_range is {}, but must be a vector of 2 elements",
          range.shape().to_string());
  require(size > 0, "nbins should be a positive number, but is {}", size);
  const Expr low = reshape(slice(range, {0}, {1}), {});
  const Expr high = reshape(slice(range, {1}, {2}), {});
  op.check(low < high, "value_range should satisfy value_range[0] < value_range[1]");
  if (is_float(x.type())) op.check(~is_nan(x), "Histogram values must not contain NaN");

  const Expr width = convert(high, F64) / size - convert(low, F64) / size;
  const Expr bins = convert(minimum(convert(maximum(x, low) - low, F64) / width, size - 1), S32);
  const Expr ones = op.builder().full({op.attr.type("dtype", S32), bins.dims()}, 1);
  return reshape(fill_bins(op, bins, ones, size), {size});
}

constexpr OpRow kSearchOps[] = {
    {"Bincount", bincount},
    {"Bucketize", bucketize},
    {"DenseBincount", dense_bincount},
    {"HistogramFixedWidth", histogram},
    {"InTopK InTopKV2", in_top_k},
    {"LowerBound", bound<Side::Left>},
    {"NthElement", nth_element},
    {"TopKV2", largest, "values indices"},
    {"UpperBound", bound<Side::Right>},
};

}  // namespace

OpRows search_ops() {
  return kSearchOps;
}

}  // namespace tenfold::tensorflow
