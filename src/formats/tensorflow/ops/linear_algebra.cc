// Factorisations and solves, of each matrix in the last two axes.

#include <algorithm>
#include <limits>

#include "algorithms/arrays.h"
#include "algorithms/eig.h"
#include "algorithms/linear_systems.h"
#include "formats/tensorflow/import/importer.h"
#include "formats/tensorflow/ops/arrays.h"
#include "formats/tensorflow/ops/elementwise.h"
#include "ir/element_type.h"
#include "support/numbers.h"

namespace tenfold::tensorflow {
namespace {

using enum ElementType;
using algorithms::adjoint;
using algorithms::batch_dims;
using algorithms::broadcast_leading;
using algorithms::diagonal;

int64_t batch_rank(const Expr& a) {
  return a.shape().rank() - 2;
}

int64_t height(const Expr& a) {
  return a.dims()[batch_rank(a)];
}

int64_t width(const Expr& a) {
  return a.dims().back();
}

// Narrow floats are widened.
Expr matrices(const Operation& op, int64_t index) {
  const Expr a = op.input(index);
  require(a.shape().rank() >= 2, "input {} is {}, but must have rank 2 or more", index,
          a.shape().to_string());
  return widened(a);
}

Expr square_matrices(const Operation& op) {
  Expr a = matrices(op, 0);
  require(height(a) == width(a), "the matrices are {}, but must be square", shown_dims(a.dims()));
  return a;
}

Expr right_sides(const Operation& op, const Expr& a) {
  Expr b = matrices(op, 1);
  require(batch_dims(a) == batch_dims(b) && height(a) == height(b),
          "the matrices are {} and the right-hand sides {}, but only the last sizes may differ",
          shown_dims(a.dims()), shown_dims(b.dims()));
  return b;
}

// In the type that the op was given.
Expr narrowed(const Operation& op, const Expr& x) {
  return convert(x, op.input(0).type());
}

// What stands for an output that was not asked for.
Expr omitted(const Operation& op) {
  return op.builder().full(Shape::scalar(op.input(0).type()), 0);
}

Expr times(const Expr& a, const Expr& b) {
  const int64_t rows = batch_rank(a);
  return dot_general(
      a, b,
      {{rows + 1}, {rows}, sequence(rows), sequence(rows), Precision::Highest, Precision::Highest});
}

// The top left corner, padded with zeros where it is larger.
Expr corner(const Expr& a, int64_t rows, int64_t columns) {
  const Dims growth = joined(Dims(batch_rank(a), 0), {rows - height(a), columns - width(a)});
  return pad(a, 0, Dims(growth.size(), 0), growth);
}

// For each element, how far to the right of the diagonal it is.
Expr offsets(const Operation& op, const Expr& a) {
  const Shape shape = a.shape().with_type(S32);
  return op.builder().iota(shape, batch_rank(a) + 1) - op.builder().iota(shape, batch_rank(a));
}

// The tuple that `lu` gives.
Expr invertible_lu(const Operation& op, const Expr& a) {
  Expr factors = lu(a);
  op.check(abs(diagonal(factors[0])) > 0, "Input matrix is not invertible");
  return factors;
}

Results lower_cholesky(const Operation& op) {
  return narrowed(op, cholesky(square_matrices(op)));
}

Results lower_lu(const Operation& op) {
  const Expr factors = invertible_lu(op, square_matrices(op));
  return Exprs{narrowed(op, factors[0]), convert(factors[2], op.attr.type("output_idx_type", S32))};
}

Results lower_triangular_solve(const Operation& op) {
  const Expr a = square_matrices(op);
  const Expr b = matrices(op, 1);
  const Dims batch = broadcast_dims(batch_dims(a), batch_dims(b));
  const auto spread = [&](const Expr& x) {
    return broadcast(x, joined(batch, {height(x), width(x)}));
  };
  const TriangularSolveOptions options = {
      .lower = op.attr.flag("lower", true),
      .transpose_a = op.attr.flag("adjoint") ? Transposition::Adjoint : Transposition::None};
  return narrowed(op, triangular_solve(spread(a), spread(b), options));
}

Results lower_solve(const Operation& op) {
  const Expr a = square_matrices(op);
  const Expr b = right_sides(op, a);
  if (b.shape().element_count() == 0) return op.input(1);
  const Expr factors = invertible_lu(op, op.attr.flag("adjoint") ? adjoint(a) : a);
  return narrowed(op, algorithms::solve(factors, b));
}

Results lower_inverse(const Operation& op) {
  const Expr a = square_matrices(op);
  const Expr factors = invertible_lu(op, op.attr.flag("adjoint") ? adjoint(a) : a);
  return narrowed(op, algorithms::inverse(factors));
}

Results lower_log_determinant(const Operation& op) {
  const auto [sign, logarithm] = algorithms::log_determinant(lu(square_matrices(op)));
  return Exprs{narrowed(op, sign), narrowed(op, logarithm)};
}

Results lower_determinant(const Operation& op) {
  return narrowed(op, algorithms::determinant(lu(square_matrices(op))));
}

Results lower_qr(const Operation& op) {
  const Expr a = matrices(op, 0);
  const int64_t inner = op.attr.flag("full_matrices") ? height(a) : std::min(height(a), width(a));
  const Expr factors = qr(a);
  const Expr q = householder_product(corner(factors[0], height(a), inner), factors[1]);
  const Expr top = corner(factors[0], inner, width(a));
  return Exprs{narrowed(op, q), narrowed(op, select(offsets(op, top) >= 0, top, 0))};
}

Results lower_svd(const Operation& op) {
  const Expr a = matrices(op, 0);
  if (!op.attr.flag("compute_uv", true)) {
    return Exprs{narrowed(op, singular_values(a)), omitted(op), omitted(op)};
  }
  const Expr parts = svd(a, op.attr.flag("full_matrices"));
  return Exprs{narrowed(op, parts[0]), narrowed(op, parts[1]), narrowed(op, adjoint(parts[2]))};
}

Results lower_eigenvalues(const Operation& op) {
  const Expr a = square_matrices(op);
  if (width(a) > 1) {
    op.check(~is_nan(a) | (offsets(op, a) > 0),
             "Self-adjoint eigen decomposition was not successful: the input has a NaN");
  }
  const Expr parts = eigh(a);
  return Exprs{narrowed(op, parts[1]),
               op.attr.flag("compute_v", true) ? narrowed(op, parts[0]) : omitted(op)};
}

// TensorFlow's manual promises sorted eigenvalues. Its kernel gives complex matrices' by ascending
// magnitude, and real ones' in no order.
Results lower_eig(const Operation& op) {
  if (op.importer().request().has_host) refuse("is faster in TensorFlow's own kernel");
  const Expr a = square_matrices(op);
  const ElementType type = op.attr.type("Tout");
  const int64_t axis = batch_rank(a);
  const algorithms::Eigensystem system = algorithms::eig(a, {op.attr.flag("compute_v", true)});
  op.check(~is_nan(system.values),
           "Eigen decomposition was not successful. The input might not be valid.");
  const Expr sorted =
      sort(tuple({abs(system.values), system.values, algorithms::positions(system.values, axis)}),
           axis, [](const Expr& x, const Expr& y) { return x[0] < y[0]; });
  const Expr vectors =
      system.right ? algorithms::take(*system.right, sorted[2], axis + 1, axis) : omitted(op);
  return Exprs{convert(sorted[1], type), convert(vectors, type)};
}

// Solves (gram + regularizer I) x = b.
Expr solve_normal_equations(const Operation& op, const Expr& gram, const Expr& regularizer,
                            const Expr& b) {
  const Expr shifted = select(offsets(op, gram) == 0, gram + convert(regularizer, b.type()), gram);
  const Expr factor = cholesky(shifted);
  const int64_t rows = batch_rank(gram);
  const Expr is_finite_input = reduce_with(op, Op::And, is_finite(abs(diagonal(gram))), {rows});
  const Expr has_failed = reduce_with(op, Op::Or, is_nan(diagonal(factor)), {rows});
  op.check(~(has_failed & is_finite_input),
           "Input matrix was rank deficient or ill-conditioned. Use fast=False or a larger "
           "l2_regularizer");
  return triangular_solve(factor, triangular_solve(factor, b),
                          {.transpose_a = Transposition::Adjoint});
}

// The shortest solution. Singular values that are lost in the rounding of the largest count as
// zero.
Expr solve_by_singular_values(const Operation& op, const Expr& a, const Expr& b) {
  const Expr parts = svd(a);
  const Expr values = parts[0];
  const double epsilon = values.type() == F32 ? std::numeric_limits<float>::epsilon()
                                              : std::numeric_limits<double>::epsilon();
  const Expr largest = reduce_with(op, Op::Maximum, values, {batch_rank(a)});
  const Expr noise = broadcast_leading(largest * width(values) * epsilon, values.dims());
  const Expr inverses = convert(select(values > noise, 1 / values, 0), a.type());
  const Expr projected = times(adjoint(parts[1]), b);
  return times(adjoint(parts[2]), projected * broadcast_leading(inverses, projected.dims()));
}

Results lower_least_squares(const Operation& op) {
  const Expr a = matrices(op, 0);
  const Expr b = right_sides(op, a);
  const Expr regularizer = op.input_of_rank(2, 0);
  op.check(regularizer >= 0, "l2_regularizer must be >= 0");
  if (!op.attr.flag("fast", true)) return narrowed(op, solve_by_singular_values(op, a, b));
  const Expr flipped = adjoint(a);
  if (height(a) < width(a)) {
    const Expr weights = solve_normal_equations(op, times(a, flipped), regularizer, b);
    return narrowed(op, times(flipped, weights));
  }
  return narrowed(op,
                  solve_normal_equations(op, times(flipped, a), regularizer, times(flipped, b)));
}

constexpr OpRow kLinearAlgebraOps[] = {
    {"Cholesky", lower_cholesky},
    {"Eig", lower_eig, "e v"},
    {"LogMatrixDeterminant", lower_log_determinant, "sign log_abs_determinant"},
    {"Lu", lower_lu, "lu p"},
    {"MatrixDeterminant", lower_determinant},
    {"MatrixInverse", lower_inverse},
    {"MatrixSolve", lower_solve},
    {"MatrixSolveLs", lower_least_squares},
    {"MatrixTriangularSolve", lower_triangular_solve},
    {"Qr", lower_qr, "q r"},
    {"SelfAdjointEigV2", lower_eigenvalues, "e v"},
    {"Svd", lower_svd, "s u v"},
};

}  // namespace

OpRows linear_algebra_ops() {
  return kLinearAlgebraOps;
}

}  // namespace tenfold::tensorflow
