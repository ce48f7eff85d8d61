// Solves and factorisations, of matrices that are well conditioned.

#include <algorithm>
#include <cmath>

#include "programs/steps.h"
#include "support/numbers.h"
#include "support/seeded.h"

namespace tenfold::fuzz {
namespace {

using enum ElementType;

Value square_matrices(Scope& s, int64_t longest) {
  const auto side = static_cast<int64_t>(std::sqrt(s.most_elements()));
  const int64_t most = std::min(side, longest);
  const int64_t size = s.choose.one_in(4) ? s.choose.between(1, most) : any_size(s.choose, most);
  const int64_t most_matrices =
      std::clamp<int64_t>(s.most_elements() / (size * size * size), 1, 70);
  const Dims batch = any_dims(s.choose, most_matrices, s.choose.below(3));
  const Shape shape(s.choose.among({F32, F64, C64, C128}), joined(batch, {size, size}));
  return s.argument({test::SeededInputs(s.choose.below(1000)).dominant_diagonal(shape), kWild})
      .value;
}

/// Square, tall or wide.
Value any_matrices(Scope& s, int64_t longest) {
  const Value a = square_matrices(s, longest);
  if (!s.choose.one_in(2)) return a;
  const int64_t axis = a.rank() - 1 - s.choose.below(2);
  return s.b.slice_axis(a, axis, 0, s.choose.between(1, a.dims()[axis]));
}

/// x diag(values) y, of as many columns of x and rows of y as there are values. Vectors are unique
/// only up to a phase, which this removes.
Value recomposed(GraphBuilder& b, Value x, Value values, Value y) {
  const int64_t rows = x.rank() - 2;
  const int64_t count = values.dims().back();
  const Dims batch = sequence(rows);
  x = b.slice_axis(x, rows + 1, 0, count);
  const Value scales =
      b.broadcast(b.convert(values, x.type()), x.dims(), joined(batch, {rows + 1}));
  return b.op(Op::Dot, {b.op(Op::Multiply, {x, scales}), b.slice_axis(y, rows, 0, count)},
              {{Attr::LhsBatch, batch},
               {Attr::RhsBatch, batch},
               {Attr::LhsContracting, Dims{rows + 1}},
               {Attr::RhsContracting, Dims{rows}}});
}

Value adjoint(GraphBuilder& b, Value a) {
  a = b.transpose(a, joined(sequence(a.rank() - 2), {a.rank() - 1, a.rank() - 2}));
  if (!is_complex(a.type())) return a;
  return b.op(Op::Complex, {b.op(Op::Real, {a}), b.op(Op::Negate, {b.op(Op::Imag, {a})})});
}

Values triangular_solve(Scope& s) {
  Value a = square_matrices(s, 130);
  const bool is_left = s.choose.one_in(2);
  const bool has_unit_diagonal = s.choose.one_in(4);
  if (has_unit_diagonal)
    a = s.b.op(Op::Multiply, {a, s.b.full_like(a, 0.25 / static_cast<double>(a.dims().back()))});
  Dims dims = a.dims();
  dims[dims.size() - (is_left ? 1 : 2)] = any_size(s.choose, s.choose.among({3, 40}));
  const Value sides = s.finite(s.array({a.type(), dims})).value;
  return add_maybe_in_loop(s, Op::TriangularSolve, {a, sides},
                           {{Attr::LeftSide, is_left},
                            {Attr::Lower, s.choose.one_in(2)},
                            {Attr::UnitDiagonal, has_unit_diagonal},
                            {Attr::Transposition, s.choose.below(3)}});
}

Values cholesky(Scope& s) {
  const Value a = square_matrices(s, 130);
  return add_maybe_in_loop(s, Op::Cholesky, {a}, {{Attr::Lower, s.choose.one_in(2)}});
}

/// The rows are moved, so that the pivots are not on the diagonal.
Values lu(Scope& s) {
  const Value a = any_matrices(s, 70);
  const int64_t axis = a.rank() - 2;
  const int64_t rows = a.dims()[axis];
  const int64_t cut = s.choose.below(rows);
  const Value top = s.b.reverse(s.b.slice_axis(a, axis, 0, cut), {axis});
  const Value moved = s.b.concatenate({s.b.slice_axis(a, axis, cut, rows), top}, axis);
  return add_maybe_in_loop(s, Op::Lu, {moved}, {});
}

Values qr(Scope& s) {
  const Value a = any_matrices(s, 40);
  Values results = add_maybe_in_loop(s, Op::Qr, {a}, {});
  if (a.dims().back() <= a.dims()[a.rank() - 2])
    results.push_back(s.b.op(Op::HouseholderProduct, results));
  return results;
}

Values eigh(Scope& s) {
  const Value a = square_matrices(s, 40);
  const Values results = add_maybe_in_loop(s, Op::Eigh, {a}, {{Attr::Lower, s.choose.one_in(2)}});
  if (s.choose.one_in(3)) return {results[1]};
  return {results[1], recomposed(s.b, results[0], results[1], adjoint(s.b, results[0]))};
}

Values svd(Scope& s) {
  const Value a = any_matrices(s, 40);
  if (s.choose.one_in(3)) return add_maybe_in_loop(s, Op::Svd, {a}, {});
  const Values results = add_maybe_in_loop(
      s, Op::Svd, {a}, {{Attr::WithVectors, true}, {Attr::FullMatrices, s.choose.one_in(2)}});
  return {results[0], recomposed(s.b, results[1], results[0], results[2])};
}

void matrix_algorithm(Scope& s) {
  if (!s.is_entry()) return;
  const auto add =
      s.choose.among({triangular_solve, triangular_solve, cholesky, lu, qr, eigh, svd});
  for (const Value result : add(s))
    s.keep_approximate(result, is_inexact(result.type()) ? kOfAlgorithm : test::Tolerance());
}

constexpr Step kSteps[] = {{matrix_algorithm, 3}};

}  // namespace

std::span<const Step> matrix_steps() {
  return kSteps;
}

}  // namespace tenfold::fuzz
