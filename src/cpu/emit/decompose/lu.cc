// Gaussian elimination with partial pivoting.

#include <algorithm>

#include "cpu/emit/decompose/batch.h"

namespace tenfold::cpu {
namespace {

using kernel::Builder;

kernel::Value choose_pivot(const LaneMatrix& a, const Index& step) {
  return position_of_largest(a.builder(), step, a.rows(), [&](const Index& row) {
    const Element x = a.read(row, step);
    return x.is_complex() ? abs(x.re) + abs(x.im) : abs(x.re);
  });
}

void eliminate_below(const LaneMatrix& a, const Index& step) {
  Builder& builder = a.builder();
  const Element pivot = a.read(step, step);
  const Element divisor = select(is_zero(pivot), a.number(1), pivot);
  for_each_index(builder, step + 1, a.rows(),
                 [&](const Index& row) { a.write(row, step, a.read(row, step) / divisor); });
  for_each_index(builder, step + 1, a.columns(), [&](const Index& column) {
    const Element factor = negated(a.read(step, column));
    for_each_index(builder, step + 1, a.rows(), [&](const Index& row) {
      a.write(row, column, multiply_add(a.read(row, step), factor, a.read(row, column)));
    });
  });
}

void factor(const LaneBatch& batch) {
  const LaneMatrix a = batch.load(0);
  Builder& builder = a.builder();
  const LaneMatrix pivots = batch.matrix(ElementType::S32, 1, std::min(a.rows(), a.columns()));
  const LaneMatrix permutation = batch.matrix(ElementType::S32, 1, a.rows());
  permutation.fill(
      [&](const Index&, const Index& i) { return Element{i.emit(builder, kernel::Scalar::S32)}; });

  for_each_index(builder, 0, pivots.columns(), [&](const Index& step) {
    const kernel::Value pivot = choose_pivot(a, step);
    pivots.write(0, step, {pivot});
    for_each_choice(pivot, step + 1, a.rows(), [&](const Index& row, kernel::Value is_chosen) {
      a.swap_rows_if(is_chosen, step, row);
      permutation.swap_columns_if(is_chosen, step, row);
    });
    eliminate_below(a, step);
  });
  batch.store(0, a);
  batch.store(1, pivots);
  batch.store(2, permutation);
}

}  // namespace

void emit_lu(const Job& job) {
  LaneBatch::for_each(job, [](const LaneBatch& batch) { factor(batch); });
}

}  // namespace tenfold::cpu
