// QR factorisation by Householder reflections, with LAPACK's choice of signs.

#include "cpu/emit/decompose/householder.h"

#include <algorithm>

namespace tenfold::cpu {
namespace {

using kernel::Builder;

/// Turns a column into the vector of the reflector that clears it below the diagonal, and returns
/// tau. The diagonal gets the real number that the reflection leaves there.
Element make_reflector(const LaneMatrix& a, const Index& step) {
  Builder& builder = a.builder();
  const ColumnNorm norm = column_norm(a, step, step);
  const Element head = a.read(step, step);
  const Element alpha = head * norm.scale.to_unit;
  const kernel::Value beta = copy_sign(norm.scaled, -alpha.re);
  const Element gap = alpha - real_like(alpha, beta);
  // The gap is at least as long as the scaled column, so its square is safe.
  const kernel::Value gap_squared = squared_magnitude(gap);
  const Element inverse_gap = conjugated(gap).map(
      [&](kernel::Value part) { return select(equal(gap_squared, 0), 0, part / gap_squared); });

  // As in LAPACK, tau is 0 if the diagonal entry is real and all below it are already zero.
  const kernel::Variable is_clear(equal(head.is_complex() ? head.im : a.number(0).re, 0));
  for_each_index(builder, step + 1, a.rows(), [&](const Index& row) {
    const Element x = a.read(row, step);
    is_clear.set(is_clear.get() & is_zero(x));
    a.write(row, step, x * norm.scale.to_unit * inverse_gap);
  });
  a.write(step, step, select(is_clear.get(), head, real_like(head, beta * norm.scale.back)));
  const Element tau = gap.map([&](kernel::Value part) { return -part / beta; });
  return select(is_clear.get(), a.number(0), tau);
}

/// Multiplies the columns of `target`, from `first_column` on, by I - tau v v^H.
void reflect(const LaneMatrix& vectors, const Index& step, const Element& tau,
             const LaneMatrix& target, const Index& first_column) {
  Builder& builder = target.builder();
  for_each_index(builder, first_column, target.columns(), [&](const Index& column) {
    const Element head = target.read(step, column);
    const ElementVariable sum(head);
    for_each_index(builder, step + 1, target.rows(), [&](const Index& row) {
      const Element v = conjugated(vectors.read(row, step));
      sum.set(multiply_add(v, target.read(row, column), sum.get()));
    });
    const Element weight = negated(tau) * sum.get();
    target.write(step, column, head + weight);
    for_each_index(builder, step + 1, target.rows(), [&](const Index& row) {
      const Element v = vectors.read(row, step);
      target.write(row, column, multiply_add(v, weight, target.read(row, column)));
    });
  });
}

}  // namespace

ColumnNorm column_norm(const LaneMatrix& a, const Index& first_row, const Index& column) {
  const kernel::Variable largest(a.number(0).re);
  for_each_index(a.builder(), first_row, a.rows(), [&](const Index& row) {
    largest.set(largest_part(a.read(row, column), largest.get()));
  });
  const Scale scale(largest.get());
  const kernel::Variable sum(a.number(0).re);
  for_each_index(a.builder(), first_row, a.rows(), [&](const Index& row) {
    sum.set(sum.get() + squared_magnitude(a.read(row, column) * scale.to_unit));
  });
  return {scale, sqrt(sum.get())};
}

LaneMatrix factor_qr(const LaneBatch& batch, const LaneMatrix& a) {
  LaneMatrix taus = batch.matrix(a.type(), 1, std::min(a.rows(), a.columns()));
  for_each_index(a.builder(), 0, taus.columns(), [&](const Index& step) {
    const Element tau = make_reflector(a, step);
    taus.write(0, step, tau);
    reflect(a, step, conjugated(tau), a, step + 1);
  });
  return taus;
}

// Backward accumulation: applied last to first, reflector k changes only the columns from k on.
LaneMatrix multiply_reflectors(const LaneBatch& batch, const LaneMatrix& vectors,
                               const LaneMatrix& taus, int64_t columns) {
  LaneMatrix q = batch.matrix(vectors.type(), vectors.rows(), columns);
  q.fill_identity();
  for_each_index(q.builder(), 0, taus.columns(), [&](const Index& done) {
    const Index step = taus.columns() - 1 - done;
    reflect(vectors, step, taus.read(0, step), q, step);
  });
  return q;
}

void emit_qr(const Job& job) {
  LaneBatch::for_each(job, [](const LaneBatch& batch) {
    const LaneMatrix a = batch.load(0);
    batch.store(1, factor_qr(batch, a));
    batch.store(0, a);
  });
}

void emit_householder_product(const Job& job) {
  LaneBatch::for_each(job, [](const LaneBatch& batch) {
    const LaneMatrix vectors = batch.load(0);
    batch.store(0, multiply_reflectors(batch, vectors, batch.load(1), vectors.columns()));
  });
}

}  // namespace tenfold::cpu
