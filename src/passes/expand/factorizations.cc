// Small factorisations and solves, unrolled into elementwise ops that run across the batch.

#include <algorithm>
#include <limits>

#include "ir/element_type.h"
#include "passes/arrays.h"
#include "passes/rules.h"
#include "support/numbers.h"

namespace tenfold::passes {
namespace {

// The number of nodes grows with the cube of the order.
constexpr int64_t kMaxUnrolledOrder = 8;
// Pivoting adds two selects to every product.
constexpr int64_t kMaxUnrolledLuOrder = 4;

using Matrix = std::vector<Values>;

// One entry of every matrix in the batch.
Value entry(Rewriter& b, Value matrices, int64_t row, int64_t column, bool transposed) {
  const int64_t row_axis = matrices.rank() - 2;
  if (transposed) std::swap(row, column);
  Dims starts(row_axis, 0);
  const Dims batch = pick(matrices.dims(), sequence(row_axis));
  const Value slice =
      b.slice(matrices, joined(starts, {row, column}), joined(batch, {row + 1, column + 1}));
  return b.reshape(slice, batch);
}

Value conjugate(Rewriter& b, Value x) {
  if (!is_complex(x.type())) return x;
  return b.op(Op::Complex, {b.op(Op::Real, {x}), b.op(Op::Negate, {b.op(Op::Imag, {x})})});
}

Value subtract_product(Rewriter& b, Value total, Value x, Value y) {
  return b.op(Op::Subtract, {total, b.op(Op::Multiply, {x, y})});
}

Value divide_by_real(Rewriter& b, Value x, Value divisor) {
  if (!is_complex(x.type())) return b.op(Op::Divide, {x, divisor});
  return b.op(Op::Complex, {b.op(Op::Divide, {b.op(Op::Real, {x}), divisor}),
                            b.op(Op::Divide, {b.op(Op::Imag, {x}), divisor})});
}

Value not_a_number(Rewriter& b, const Shape& shape) {
  const Value nan =
      b.full(shape.with_type(real_type(shape.type())), std::numeric_limits<double>::quiet_NaN());
  return is_complex(shape.type()) ? b.op(Op::Complex, {nan, nan}) : nan;
}

// Fills in the lower triangle of `factor`, column by column, and returns whether every pivot was
// positive.
Value factor_lower(Rewriter& b, Value a, bool transposed, Matrix& factor) {
  const int64_t order = std::ssize(factor);
  Value definite;
  for (int64_t j = 0; j < order; ++j) {
    const auto remainder = [&](int64_t i) {
      Value total = entry(b, a, i, j, transposed);
      for (int64_t k = 0; k < j; ++k) {
        total = subtract_product(b, total, factor[i][k], conjugate(b, factor[j][k]));
      }
      return total;
    };
    const Value pivot = is_complex(a.type()) ? b.op(Op::Real, {remainder(j)}) : remainder(j);
    const Value positive = b.compare(Comparison::Gt, pivot, b.full_like(pivot, 0));
    definite = definite ? b.op(Op::And, {definite, positive}) : positive;
    const Value root = b.op(Op::Sqrt, {pivot});
    factor[j][j] = b.convert(root, a.type());
    for (int64_t i = j + 1; i < order; ++i) factor[i][j] = divide_by_real(b, remainder(i), root);
  }
  return definite;
}

// The upper factor of a matrix is the transpose of the lower factor of its transpose.
Replacement unroll_cholesky(Rewriter& b, const Node& node) {
  const int64_t order = node.shape().dims().back();
  if (order > kMaxUnrolledOrder) return {};
  const bool lower = node.attributes.flag(Attr::Lower);
  const Value a = b.convert(node.operands[0], accumulator_type(node.shape().type()));
  Matrix factor(order, Values(order));
  const Value definite = factor_lower(b, a, !lower, factor);

  const Shape& batch = factor[0][0].shape();
  Values rows;
  for (int64_t i = 0; i < order; ++i) {
    Values row;
    for (int64_t j = 0; j < order; ++j) {
      const Value value = lower ? factor[i][j] : factor[j][i];
      row.push_back(value ? b.select(definite, value, not_a_number(b, batch)) : b.full(batch, 0));
    }
    rows.push_back(stack(b, row, batch.rank()));
  }
  return b.convert(stack(b, rows, batch.rank()), node.shape().type());
}

// Substitution on the rows of the right-hand side. From the right, X A = B is A' X' = B', so the
// unknowns are columns instead.
Replacement unroll_triangular_solve(Rewriter& b, const Node& node) {
  const Attributes& attributes = node.attributes;
  const int64_t order = node.operands[0].dims().back();
  if (order > kMaxUnrolledOrder) return {};
  const ElementType type = accumulator_type(node.shape().type());
  const Value a = b.convert(node.operands[0], type);
  const Value given = b.convert(node.operands[1], type);

  const bool left = attributes.flag(Attr::LeftSide);
  const auto transposition = attributes.choice<Transposition>(Attr::Transposition);
  const bool transposed = (transposition != Transposition::None) == left;
  const bool forward = attributes.flag(Attr::Lower) != transposed;
  const int64_t axis = given.rank() - (left ? 2 : 1);

  Values unknowns(order);
  for (int64_t step = 0; step < order; ++step) {
    const int64_t i = forward ? step : order - 1 - step;
    Value total = take(b, given, axis, i);
    const auto coefficient = [&](int64_t j) {
      Value value = entry(b, a, i, j, transposed);
      if (transposition == Transposition::Adjoint) value = conjugate(b, value);
      return b.broadcast(value, total.dims(), sequence(value.rank()));
    };
    for (int64_t earlier = 0; earlier < step; ++earlier) {
      const int64_t j = forward ? earlier : order - 1 - earlier;
      total = subtract_product(b, total, coefficient(j), unknowns[j]);
    }
    const bool unit = attributes.flag(Attr::UnitDiagonal);
    unknowns[i] = unit ? total : b.op(Op::Divide, {total, coefficient(i)});
  }
  return b.convert(stack(b, unknowns, axis), node.shape().type());
}

Value pivot_size(Rewriter& b, Value x) {
  if (!is_complex(x.type())) return b.op(Op::Abs, {x});
  return b.op(Op::Add, {pivot_size(b, b.op(Op::Real, {x})), pivot_size(b, b.op(Op::Imag, {x}))});
}

// Swaps the pivot's row with row `step`, and returns where it was.
Value raise_pivot(Rewriter& b, Matrix& rows, int64_t step) {
  const Shape positions = rows[0][0].shape().with_type(ElementType::S32);
  Value pivot = integers(b, positions, step);
  Value largest = pivot_size(b, rows[step][step]);
  for (int64_t i = step + 1; i < std::ssize(rows); ++i) {
    const Value size = pivot_size(b, rows[i][step]);
    const Value is_larger = b.compare(Comparison::Gt, size, largest);
    pivot = b.select(is_larger, integers(b, positions, i), pivot);
    largest = b.select(is_larger, size, largest);
  }
  const Values displaced = rows[step];
  for (int64_t i = step + 1; i < std::ssize(rows); ++i) {
    const Value is_pivot = b.compare(Comparison::Eq, pivot, integers(b, positions, i));
    for (size_t j = 0; j < displaced.size(); ++j) {
      rows[step][j] = b.select(is_pivot, rows[i][j], rows[step][j]);
      rows[i][j] = b.select(is_pivot, displaced[j], rows[i][j]);
    }
  }
  return pivot;
}

void eliminate_below(Rewriter& b, Matrix& rows, int64_t step, int64_t columns) {
  const Value pivot = rows[step][step];
  const Value is_zero = b.compare(Comparison::Eq, pivot, b.full_like(pivot, 0));
  const Value divisor = b.select(is_zero, b.full_like(pivot, 1), pivot);
  for (int64_t i = step + 1; i < std::ssize(rows); ++i) {
    rows[i][step] = b.op(Op::Divide, {rows[i][step], divisor});
    for (int64_t j = step + 1; j < columns; ++j) {
      rows[i][j] = subtract_product(b, rows[i][j], rows[i][step], rows[step][j]);
    }
  }
}

// Each row carries its index as an extra column, so the swaps build the permutation too.
Replacement unroll_lu(Rewriter& b, const Node& node) {
  const Value a = node.operands[0];
  const int64_t axis = a.rank() - 2;
  const int64_t height = a.dims()[axis];
  const int64_t width = a.dims().back();
  if (std::max(height, width) > kMaxUnrolledLuOrder) return {};
  Matrix rows(height);
  for (int64_t i = 0; i < height; ++i) {
    for (int64_t j = 0; j < width; ++j) rows[i].push_back(entry(b, a, i, j, false));
    rows[i].push_back(integers(b, rows[i][0].shape().with_type(ElementType::S32), i));
  }
  Values pivots;
  for (int64_t step = 0; step < std::min(height, width); ++step) {
    pivots.push_back(raise_pivot(b, rows, step));
    eliminate_below(b, rows, step, width);
  }
  Values factors;
  Values permutation;
  for (Values& row : rows) {
    permutation.push_back(row.back());
    row.pop_back();
    factors.push_back(stack(b, row, axis));
  }
  return Values{stack(b, factors, axis), stack(b, pivots, axis), stack(b, permutation, axis)};
}

constexpr Rule kFactorizationRules[] = {
    {"unroll-cholesky", Op::Cholesky, unroll_cholesky},
    {"unroll-lu", Op::Lu, unroll_lu},
    {"unroll-triangular-solve", Op::TriangularSolve, unroll_triangular_solve},
};

}  // namespace

Rules factorization_rules() {
  return kFactorizationRules;
}

}  // namespace tenfold::passes
