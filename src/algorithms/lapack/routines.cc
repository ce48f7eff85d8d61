// What each of jaxlib's handlers gives, in our own ops. The first results are the operands that
// LAPACK overwrites.

#include "algorithms/lapack/routines.h"

#include <algorithm>

#include "algorithms/eig.h"
#include "algorithms/lapack/column_loops.h"
#include "algorithms/tridiagonal.h"
#include "support/fail.h"
#include "support/numbers.h"

namespace tenfold::lapack {
namespace {

using namespace algorithms;

// LAPACK's `info`: the position of the first fault, counted from 1, or 0 if there is none.
Expr first_fault(const Expr& is_fault) {
  const Expr position = first_true(is_fault, 1);
  return select(position == is_fault.dims()[1], 0, position + 1);
}

// The other triangle keeps the input. Our op does not tell at which leading minor it failed, so
// `info` names the last, which is then not positive definite either.
Exprs potrf(Call& call) {
  call.expect_operands(1);
  const Expr a = call.matrix(0);
  const bool lower = call.letter("uplo", "LU") == 'L';
  const Expr factor = cholesky(a, lower);
  const Expr row = positions(a, 1);
  const Expr column = positions(a, 2);
  const Expr fault = first_fault(is_nan(diagonal(factor)));
  return {select(lower ? row >= column : row <= column, factor, a),
          select(fault == 0, fault, a.dims()[1])};
}

Exprs getrf(Call& call) {
  call.expect_operands(1);
  const Expr factors = lu(call.matrix(0));
  return {factors[0], factors[1] + 1, first_fault(diagonal(factors[0]) == 0)};
}

Exprs geqrf(Call& call) {
  call.expect_operands(1);
  const Expr factors = qr(call.matrix(0));
  return {factors[0], factors[1]};
}

Exprs geqp3(Call& call) {
  call.expect_operands(2);
  const Expr a = call.matrix(0);
  const Expr leading = call.vector(1, ElementType::S32);
  if (leading.dims()[1] != a.dims()[2]) {
    fail(Code::InvalidArgument, {}, "has {} pivots, but needs one for each of {} columns",
         leading.dims()[1], a.dims()[2]);
  }
  const Expr pivoted = pivot_columns(a, leading != 0);
  const Expr factors = qr(pivoted[0]);
  return {factors[0], pivoted[1], factors[1]};
}

Exprs orgqr(Call& call) {
  call.expect_operands(2);
  const Expr reflectors = call.matrix(0);
  return {householder_product(reflectors, call.vector(1))};
}

Exprs ormqr(Call& call) {
  call.expect_operands(3);
  const Expr reflectors = call.matrix(0);
  const Expr taus = call.vector(1);
  const Expr c = call.matrix(2);
  const bool left = call.flag("left");
  const bool is_adjoint = call.flag("transpose");
  const int64_t order = c.dims()[left ? 1 : 2];
  const int64_t count = taus.dims()[1];
  if (reflectors.dims()[1] != order || count > std::min(order, reflectors.dims()[2])) {
    fail(Code::InvalidArgument, {},
         "has {} reflectors of length {} and {} factors, but needs the length {} and a reflector "
         "for each factor",
         std::min(reflectors.dims()[1], reflectors.dims()[2]), reflectors.dims()[1], count, order);
  }
  if (left) return {apply_reflectors(reflectors, taus, c, is_adjoint)};
  return {adjoint(apply_reflectors(reflectors, taus, adjoint(c), !is_adjoint))};
}

Exprs syevd(Call& call) {
  call.expect_operands(1);
  const Expr a = call.matrix(0);
  const bool with_vectors = call.letter("mode", "NV") == 'V';
  const Expr factors = eigh(a, call.letter("uplo", "LU") == 'L');
  return {with_vectors ? factors[0] : a, factors[1], first_fault(is_nan(factors[1]))};
}

// The eigenvalues of real matrices are given as their two parts, but the vectors whole.
Exprs geev(Call& call) {
  call.expect_operands(1);
  const Expr a = call.matrix(0);
  if (a.dims()[1] != a.dims()[2]) {
    fail(Code::InvalidArgument, {}, "the matrices are {} by {}, but must be square", a.dims()[1],
         a.dims()[2]);
  }
  const auto [values, right, left] = eig(a, {.right = call.letter("compute_right", "NV") == 'V',
                                             .left = call.letter("compute_left", "NV") == 'V'});
  const Expr unwritten = full(a, a.shape().with_type(values.type()), 0);
  return joined(is_complex(a.type()) ? Exprs{values} : Exprs{real(values), imag(values)},
                {left.value_or(unwritten), right.value_or(unwritten), first_fault(is_nan(values))});
}

Exprs gesdd(Call& call) {
  call.expect_operands(1);
  const Expr a = call.matrix(0);
  const char mode = call.letter("mode", "ANS");
  if (mode == 'N') {
    const Expr values = singular_values(a);
    return {a, values, call.unwritten_matrix(2), call.unwritten_matrix(3),
            first_fault(is_nan(values))};
  }
  const Expr factors = svd(a, mode == 'A');
  return {a, factors[0], factors[1], factors[2], first_fault(is_nan(factors[0]))};
}

// Older versions of JAX pass a factor for the right-hand sides.
Exprs trsm(Call& call) {
  const bool is_scaled = call.operand_count() == 3;
  if (!is_scaled) call.expect_operands(2);
  const Expr a = call.matrix(0);
  const Expr b = is_scaled ? call.matrix(1) * call.scalar(2) : call.matrix(1);
  TriangularSolveOptions options{.left_side = call.letter("side", "LR") == 'L',
                                 .lower = call.letter("uplo", "LU") == 'L',
                                 .unit_diagonal = call.letter("diag", "NU") == 'U'};
  const char transposition = call.letter("trans_x", "NTC");
  if (transposition == 'T') options.transpose_a = Transposition::Transpose;
  if (transposition == 'C') options.transpose_a = Transposition::Adjoint;
  return {triangular_solve(a, b, options)};
}

// The diagonals become those of U, whose second above the main one goes where the one below was.
Exprs gtsv(Call& call) {
  call.expect_operands(4);
  const Expr b = call.matrix(3);
  const int64_t batch = b.dims()[0];
  const int64_t order = b.dims()[1];
  Exprs given;
  for (size_t i = 0; i < 3; ++i) {
    given.push_back(call.vector(i));
    if (given[i].dims()[1] == order) continue;
    fail(Code::InvalidArgument, {}, "diagonal {} has the length {}, but must have {}", i,
         given[i].dims()[1], order);
  }
  if (order == 0) return {given[0], given[1], given[2], b, first_fault(given[1] == 0)};

  const auto to_rows = [&](const Expr& x) { return broadcast(x, {order, batch, 1}, {1, 0}); };
  const auto from_rows = [&](const Expr& x) {
    return reshape(transpose(x, {1, 0, 2}), {batch, order});
  };
  const Exprs upper = solve_tridiagonal(to_rows(given[0]), to_rows(given[1]), to_rows(given[2]),
                                        transpose(b, {1, 0, 2}), true);
  const Expr pivots = from_rows(upper[0]);
  return {from_rows(with_rows(upper[2], 1, -1)), pivots, from_rows(upper[1]),
          transpose(upper[3], {1, 0, 2}), first_fault(pivots == 0)};
}

struct Row {
  std::string_view real_name;
  std::string_view complex_name;
  Exprs (*build)(Call& call);
};

constexpr Row kRows[] = {
    {"geev", "geev", geev},    {"geqp3", "geqp3", geqp3}, {"geqrf", "geqrf", geqrf},
    {"gesdd", "gesdd", gesdd}, {"gesvd", "gesvd", gesdd}, {"getrf", "getrf", getrf},
    {"gtsv", "gtsv", gtsv},    {"orgqr", "ungqr", orgqr}, {"ormqr", "unmqr", ormqr},
    {"potrf", "potrf", potrf}, {"syevd", "heevd", syevd}, {"trsm", "trsm", trsm},
};

}  // namespace

std::optional<Routine> find_routine(std::string_view target) {
  if (!target.starts_with("lapack_")) return {};
  for (const Row& row : kRows) {
    const auto is = [&](char type, std::string_view name) {
      return target == text("lapack_{}{}_ffi", type, name);
    };
    if (is('s', row.real_name)) return Routine{ElementType::F32, row.build};
    if (is('d', row.real_name)) return Routine{ElementType::F64, row.build};
    if (is('c', row.complex_name)) return Routine{ElementType::C64, row.build};
    if (is('z', row.complex_name)) return Routine{ElementType::C128, row.build};
  }
  return {};
}

}  // namespace tenfold::lapack
