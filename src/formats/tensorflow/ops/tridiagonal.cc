// Products and solves with tridiagonal matrices. Element i of each diagonal is in row i, so the
// first below and the last above lie outside the matrix and are never read.

#include <limits>

#include "algorithms/tridiagonal.h"
#include "formats/tensorflow/ops/arrays.h"
#include "support/numbers.h"

namespace tenfold::tensorflow {
namespace {

using algorithms::scale_rows;
using algorithms::solve_tridiagonal;
using algorithms::with_rows;

// Input `index` has right-hand sides. They are returned with the axes row, batch and column.
Expr rows_first(const Operation& op, int64_t index) {
  const Expr b = op.input(index);
  const Dims& dims = b.dims();
  require(dims.size() >= 2, "the right-hand sides are {}, but must have rank 2 or more",
          shown_dims(dims));
  const int64_t count = product(Dims(dims.begin(), dims.end() - 2));
  return transpose(reshape(b, {count, dims.end()[-2], dims.back()}), {1, 0, 2});
}

Expr batch_first(const Expr& x, const Dims& dims) {
  return reshape(transpose(x, {1, 0, 2}), dims);
}

// The `count` diagonals in input `index`, each with the axes row, batch and a column of one.
Exprs diagonals(const Operation& op, int64_t index, int64_t count, const Dims& right_sides) {
  Dims needed = right_sides;
  needed.back() = needed.end()[-2];
  needed.end()[-2] = count;
  require(op.input(index).dims() == needed, "input {} is {}, but must be {}", index,
          shown_dims(op.input(index).dims()), shown_dims(needed));
  const Expr all = rows_first(op, index);
  Exprs each;
  for (int64_t i = 0; i < count; ++i) {
    const Expr one = slice(all, {i, 0, 0}, {i + 1, all.dims()[1], all.dims()[2]});
    each.push_back(transpose(one, {2, 1, 0}));
  }
  return each;
}

Results lower_product(const Operation& op) {
  const Expr b = rows_first(op, 3);
  const Dims dims = op.input(3).dims();
  const auto diagonal = [&](int64_t index) { return diagonals(op, index, 1, dims)[0]; };
  const Expr above = diagonal(0);
  const Expr below = diagonal(2);
  const Expr middle = scale_rows(diagonal(1), b);
  if (b.dims()[0] == 0) return op.input(3);
  const Expr from_next = scale_rows(with_rows(above, 0, -1), with_rows(b, -1, 0));
  const Expr from_last = scale_rows(with_rows(below, -1, 0), with_rows(b, 0, -1));
  return batch_first(middle + with_rows(from_next, 0, 1) + with_rows(from_last, 1, 0), dims);
}

// A zero pivot makes its system's solution NaN.
Results lower_tridiagonal_solve(const Operation& op) {
  if (op.attr.flag("perturb_singular")) refuse("perturb_singular cannot be compiled");
  const Expr b = rows_first(op, 1);
  const Dims dims = op.input(1).dims();
  const Exprs given = diagonals(op, 0, 3, dims);
  if (b.shape().element_count() == 0) return op.input(1);

  const Exprs upper =
      solve_tridiagonal(given[2], given[1], given[0], b, op.attr.flag("partial_pivoting", true));
  const Expr& x = upper[3];
  const Expr is_singular = reduce_with(op, Op::Or, upper[0] == 0, {0});
  const double nan = std::numeric_limits<double>::quiet_NaN();
  return batch_first(select(broadcast(is_singular, x.dims()), nan, x), dims);
}

constexpr OpRow kTridiagonalOps[] = {
    {"TridiagonalMatMul", lower_product},
    {"TridiagonalSolve", lower_tridiagonal_solve},
};

}  // namespace

OpRows tridiagonal_ops() {
  return kTridiagonalOps;
}

}  // namespace tenfold::tensorflow
