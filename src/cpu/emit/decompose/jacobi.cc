// Eigenvalues and singular values by Jacobi's method: sweeps of plane rotations, each of which
// diagonalises one 2 by 2 Hermitian block. Every lane takes the same path, and one that has
// converged rotates by exactly nothing, so no matrix depends on its neighbours.

#include <cmath>
#include <optional>

#include "cpu/emit/decompose/householder.h"
#include "ir/element_type.h"

namespace tenfold::cpu {
namespace {

using kernel::Builder;

/// Convergence is quadratic and takes about ten sweeps. The limit only makes sure of an end.
constexpr int64_t kMaxSweeps = 60;

/// Scales a matrix so that its largest entry is about 1. One that is not finite becomes all NaN.
class Normalization {
 public:
  explicit Normalization(const LaneMatrix& a) {
    const kernel::Variable largest(a.number(0).re);
    const kernel::Variable poison(a.number(0).re);
    a.for_each_entry([&](const Index& row, const Index& column) {
      const Element x = a.read(row, column);
      largest.set(largest_part(x, largest.get()));
      // NOLINTNEXTLINE(misc-redundant-expression): NaN exactly if x is not finite.
      poison.set(poison.get() + squared_magnitude(x - x));
    });
    const Scale scale(largest.get());
    back_ = scale.back;
    poison_ = poison.get();
    a.fill([&](const Index& row, const Index& column) {
      return poisoned(a.read(row, column) * scale.to_unit);
    });
  }

  kernel::Value undo(kernel::Value x) const { return x * back_; }
  /// NaN if the matrix was not finite. It also drops the sign of a zero, as any rotation would.
  Element poisoned(const Element& x) const {
    return x.map([&](kernel::Value part) { return part + poison_; });
  }

 private:
  kernel::Value back_;
  /// Zero or NaN.
  kernel::Value poison_;
};

/// The Hermitian matrix {{first, coupling}, {conj(coupling), second}}, of a normalised matrix.
struct Block {
  kernel::Value first;
  kernel::Value second;
  Element coupling;

  /// Whether the off-diagonal entry still needs a rotation: it exceeds both `tolerance` times the
  /// geometric mean of the diagonal, and an absolute floor of epsilon^2.
  kernel::Value is_coupled(double tolerance, double epsilon) const {
    const kernel::Value bound = abs(first * second) * (tolerance * tolerance);
    return squared_magnitude(coupling) > max(bound, std::pow(epsilon, 4));
  }
};

/// The smaller rotation {{c, s}, {-conj(s), c}} that diagonalises a block, in the coupled lanes.
class Rotation {
 public:
  Rotation(const Block& block, kernel::Value is_coupled) {
    const Element coupling =
        block.coupling.map([&](kernel::Value part) { return select(is_coupled, part, 0); });
    const kernel::Value square = squared_magnitude(coupling);
    const kernel::Value half_gap = select(is_coupled, (block.second - block.first) * 0.5, 1);
    // The tangent is the coupling over this.
    const kernel::Value run = abs(half_gap) + sqrt(multiply_add(half_gap, half_gap, square));
    const kernel::Value length = sqrt(multiply_add(run, run, square));
    sine_ = coupling * (1 / copy_sign(length, half_gap));
    versine_ = square / (length * (length + run));
    shift_ = square / copy_sign(run, half_gap);
  }

  /// What the second diagonal entry gains and the first loses.
  kernel::Value shift() const { return shift_; }

  /// Rotates columns p and q in one row. Subtracting (1 - c) x from x keeps vectors closer to unit
  /// length than multiplying by a rounded c would.
  void apply(const LaneMatrix& a, const Index& row, const Index& p, const Index& q) const {
    const Element x = a.read(row, p);
    const Element y = a.read(row, q);
    a.write(row, p, x - multiply_add(conjugated(sine_), y, x * versine_));
    a.write(row, q, y - multiply_add(negated(sine_), x, y * versine_));
  }

  void apply(const LaneMatrix& a, const Index& p, const Index& q) const {
    for_each_index(a.builder(), 0, a.rows(), [&](const Index& row) { apply(a, row, p, q); });
  }

 private:
  Element sine_;
  /// 1 - c.
  kernel::Value versine_;
  kernel::Value shift_;
};

/// Cyclic sweeps over all pairs p < q, until `decouple` finds no lane coupled in a whole sweep.
void sweep(Builder& builder, int64_t order,
           FunctionRef<kernel::Value(const Index& p, const Index& q)> decouple) {
  const kernel::Variable sweeps(builder.index(0));
  builder.loop([&] {
    const kernel::Variable has_rotated(builder.constant(kernel::Scalar::Bool, 0));
    for_each_index(builder, 0, order - 1, [&](const Index& p) {
      for_each_index(builder, p + 1, order, [&](const Index& q) {
        const kernel::Value was_coupled = decouple(p, q);
        has_rotated.set(has_rotated.get() | was_coupled);
      });
    });
    sweeps.set(sweeps.get() + 1);
    builder.break_if(~has_rotated.get() | (sweeps.get() >= kMaxSweeps));
  });
}

/// The product of all rotations, if it is wanted.
using Basis = std::optional<LaneMatrix>;

Basis start_basis(const LaneBatch& batch, int result, const LaneMatrix& a,
                  const Normalization& normalization) {
  if (!batch.is_wanted(result)) return {};
  LaneMatrix basis = batch.matrix(a.type(), a.columns(), a.columns());
  basis.fill([&](const Index& row, const Index& column) {
    const kernel::Value is_diagonal = (row - column).emit_is_within(a.builder(), 0, 0);
    return normalization.poisoned(select(is_diagonal, a.number(1), a.number(0)));
  });
  return basis;
}

/// Selection sort, which moves few columns. `swap` moves whatever goes with the values.
void sort_values(const LaneMatrix& values, bool is_descending,
                 FunctionRef<void(kernel::Value condition, const Index&, const Index&)> swap) {
  const int64_t count = values.columns();
  for_each_index(values.builder(), 0, count - 1, [&](const Index& i) {
    const kernel::Value next = position_of_largest(values.builder(), i, count, [&](const Index& j) {
      return is_descending ? values.read(0, j).re : -values.read(0, j).re;
    });
    for_each_choice(next, i + 1, count, [&](const Index& j, kernel::Value is_chosen) {
      values.swap_columns_if(is_chosen, i, j);
      swap(is_chosen, i, j);
    });
  });
}

/// Makes a Hermitian matrix of the lower triangle.
void mirror_lower_triangle(const LaneMatrix& a) {
  for_each_index(a.builder(), 0, a.columns(), [&](const Index& j) {
    const Element diagonal = a.read(j, j);
    a.write(j, j, real_like(diagonal, diagonal.re));
    for_each_index(a.builder(), j + 1, a.rows(),
                   [&](const Index& i) { a.write(j, i, conjugated(a.read(i, j))); });
  });
}

/// Two-sided Jacobi, for a Hermitian matrix.
void diagonalize(const LaneMatrix& a, const Basis& basis) {
  Builder& builder = a.builder();
  const double epsilon = epsilon_of(a.type());
  sweep(builder, a.rows(), [&](const Index& p, const Index& q) {
    const Block block{a.read(p, p).re, a.read(q, q).re, a.read(p, q)};
    const kernel::Value is_coupled = block.is_coupled(epsilon / 2, epsilon);
    builder.if_then(any(is_coupled), [&] {
      const Rotation rotation(block, is_coupled);
      for_each_index(builder, 0, a.rows(), [&](const Index& k) {
        rotation.apply(a, k, p, q);
        a.write(p, k, conjugated(a.read(k, p)));
        a.write(q, k, conjugated(a.read(k, q)));
        if (basis) rotation.apply(*basis, k, p, q);
      });
      a.write(p, p, real_like(block.coupling, block.first - rotation.shift()));
      a.write(q, q, real_like(block.coupling, block.second + rotation.shift()));
    });
    a.write(p, q, a.number(0));
    a.write(q, p, a.number(0));
    return any(is_coupled);
  });
}

void find_eigenvalues(const LaneBatch& batch) {
  const LaneMatrix a = batch.load(0, !batch.node().attributes.flag(Attr::Lower));
  mirror_lower_triangle(a);
  const Normalization normalization(a);
  const Basis basis = start_basis(batch, 0, a, normalization);
  diagonalize(a, basis);

  const LaneMatrix values = batch.matrix(real_type(a.type()), 1, a.columns());
  values.fill(
      [&](const Index&, const Index& i) { return Element{normalization.undo(a.read(i, i).re)}; });
  sort_values(values, false, [&](kernel::Value condition, const Index& i, const Index& j) {
    if (basis) basis->swap_columns_if(condition, i, j);
  });
  if (basis) batch.store(0, *basis);
  batch.store(1, values);
}

/// The inner products of two columns.
Block gram_block(const LaneMatrix& a, const Index& p, const Index& q) {
  const kernel::Variable first(a.number(0).re);
  const kernel::Variable second(a.number(0).re);
  const ElementVariable coupling(a.number(0));
  for_each_index(a.builder(), 0, a.rows(), [&](const Index& row) {
    const Element x = a.read(row, p);
    const Element y = a.read(row, q);
    first.set(multiply_add(conjugated(x), x, real_like(x, first.get())).re);
    second.set(multiply_add(conjugated(y), y, real_like(y, second.get())).re);
    coupling.set(multiply_add(conjugated(x), y, coupling.get()));
  });
  return {first.get(), second.get(), coupling.get()};
}

/// One-sided Jacobi (Hestenes): rotating columns diagonalises A^H A without forming it.
void orthogonalize_columns(const LaneMatrix& a, const Basis& basis) {
  const double epsilon = epsilon_of(a.type());
  const double rounding_of_sums = epsilon * std::sqrt(static_cast<double>(a.rows()));
  sweep(a.builder(), a.columns(), [&](const Index& p, const Index& q) {
    const Block block = gram_block(a, p, q);
    const kernel::Value is_coupled = block.is_coupled(rounding_of_sums, epsilon);
    a.builder().if_then(any(is_coupled), [&] {
      const Rotation rotation(block, is_coupled);
      rotation.apply(a, p, q);
      if (basis) rotation.apply(*basis, p, q);
    });
    return any(is_coupled);
  });
}

/// Orthonormal vectors along the columns of `a`, which are orthogonal and longest first. Unlike
/// dividing by lengths, QR also finds vectors for columns that are zero, noise or missing.
LaneMatrix directions_of(const LaneBatch& batch, const LaneMatrix& a, int64_t count,
                         const Normalization& normalization) {
  LaneMatrix q = multiply_reflectors(batch, a, factor_qr(batch, a), count);
  for_each_index(a.builder(), 0, a.columns(), [&](const Index& column) {
    const kernel::Value sign = copy_sign(a.number(1).re, a.read(column, column).re);
    for_each_index(a.builder(), 0, a.rows(), [&](const Index& row) {
      q.write(row, column, normalization.poisoned(q.read(row, column) * sign));
    });
  });
  return q;
}

// A wide matrix is factored as its adjoint, which swaps U and V.
void find_singular_values(const LaneBatch& batch) {
  const Node& node = batch.node();
  const Shape& shape = node.operands[0].shape();
  const bool is_wide = shape.dim(shape.rank() - 2) < shape.dims().back();
  const int left_result = is_wide ? 2 : 1;
  const int right_result = is_wide ? 1 : 2;

  const LaneMatrix a = batch.load(0, is_wide);
  const Normalization normalization(a);
  const Basis basis = start_basis(batch, right_result, a, normalization);
  orthogonalize_columns(a, basis);

  const LaneMatrix values = batch.matrix(real_type(a.type()), 1, a.columns());
  values.fill([&](const Index&, const Index& column) {
    const ColumnNorm norm = column_norm(a, 0, column);
    return Element{norm.scaled * norm.scale.back};
  });
  sort_values(values, true, [&](kernel::Value condition, const Index& i, const Index& j) {
    if (batch.is_wanted(left_result)) a.swap_columns_if(condition, i, j);
    if (basis) basis->swap_columns_if(condition, i, j);
  });
  values.fill([&](const Index&, const Index& i) {
    return Element{normalization.undo(values.read(0, i).re)};
  });
  batch.store(0, values);
  if (basis) batch.store(right_result, *basis, !is_wide);
  if (!batch.is_wanted(left_result)) return;
  const int64_t count = node.attributes.flag(Attr::FullMatrices) ? a.rows() : a.columns();
  batch.store(left_result, directions_of(batch, a, count, normalization), is_wide);
}

}  // namespace

void emit_eigh(const Job& job) {
  LaneBatch::for_each(job, [](const LaneBatch& batch) { find_eigenvalues(batch); });
}

void emit_svd(const Job& job) {
  LaneBatch::for_each(job, [](const LaneBatch& batch) { find_singular_values(batch); });
}

}  // namespace tenfold::cpu
