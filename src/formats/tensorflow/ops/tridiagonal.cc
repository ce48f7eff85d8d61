// Products and solves with tridiagonal matrices. Element i of each diagonal is in row i, so the
// first below and the last above lie outside the matrix and are never read.

#include <limits>

#include "formats/tensorflow/ops/arrays.h"
#include "support/numbers.h"

namespace tenfold::tensorflow {
namespace {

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

// Adds rows of zeros at either end, or removes rows for a negative count.
Expr with_rows(const Expr& x, int64_t before, int64_t after) {
  return pad(x, 0, {before, 0, 0}, {after, 0, 0});
}

Expr scaled(const Expr& factors, const Expr& rows) {
  return broadcast(factors, rows.dims()) * rows;
}

Results lower_product(const Operation& op) {
  const Expr b = rows_first(op, 3);
  const Dims dims = op.input(3).dims();
  const auto diagonal = [&](int64_t index) { return diagonals(op, index, 1, dims)[0]; };
  const Expr above = diagonal(0);
  const Expr below = diagonal(2);
  const Expr middle = scaled(diagonal(1), b);
  if (b.dims()[0] == 0) return op.input(3);
  const Expr from_next = scaled(with_rows(above, 0, -1), with_rows(b, -1, 0));
  const Expr from_last = scaled(with_rows(below, -1, 0), with_rows(b, 0, -1));
  return batch_first(middle + with_rows(from_next, 0, 1) + with_rows(from_last, 1, 0), dims);
}

// Gets a row of each array, updates the state, and returns what replaces those rows.
using Step = std::function<Exprs(const Exprs& rows, Exprs& state)>;

// Rewrites arrays in a loop over their rows.
Exprs sweep(const Exprs& arrays, const Exprs& initial, bool backwards, const Step& step) {
  const int64_t count = arrays[0].dims()[0];
  const int64_t array_count = std::ssize(arrays);
  const auto part = [](const Expr& all, size_t size) {
    Exprs items;
    while (items.size() < size) items.push_back(all[std::ssize(items)]);
    return items;
  };
  const auto bundle = [](const Input& counter, const Exprs& written, const Exprs& state) {
    return tuple({counter, tuple(as_inputs(written)), tuple(as_inputs(state))});
  };
  const auto body = [&](const Expr& all) {
    const Expr row = backwards ? count - 1 - all[0] : all[0];
    Exprs written = part(all[1], arrays.size());
    Exprs state = part(all[2], initial.size());
    Exprs rows;
    for (const Expr& x : written) {
      rows.push_back(dynamic_slice(x, {row, 0, 0}, {1, x.dims()[1], x.dims()[2]}));
    }
    rows = step(rows, state);
    for (int64_t i = 0; i < array_count; ++i) {
      written[i] = dynamic_update_slice(written[i], rows[i], {row, 0, 0});
    }
    return bundle(all[0] + 1, written, state);
  };
  const auto is_unfinished = [&](const Expr& all) { return all[0] < count; };
  const Expr last = while_loop(bundle(int64_t{0}, arrays, initial), is_unfinished, body);
  return part(last[1], arrays.size());
}

// An equation is three consecutive coefficients and its right-hand side. That in `current` and the
// next one start in the same column. One is finished, and the other loses its first coefficient.
Exprs eliminate(const Exprs& next, Exprs& current, bool with_pivoting) {
  Exprs pivot = current;
  Exprs other = next;
  for (size_t i = 0; with_pivoting && i < next.size(); ++i) {
    const Expr is_swap = broadcast(abs(next[0]) > abs(current[0]), next[i].dims());
    pivot[i] = select(is_swap, next[i], current[i]);
    other[i] = select(is_swap, current[i], next[i]);
  }
  const Expr factor = other[0] / pivot[0];
  const auto rest = [&](int64_t i) { return other[i] - scaled(factor, pivot[i]); };
  current = {rest(1), rest(2), full_like(factor, 0), rest(3)};
  return pivot;
}

// `known` has the next two unknowns.
Exprs substitute(const Exprs& equation, Exprs& known) {
  const Expr rest = equation[3] - scaled(equation[1], known[0]) - scaled(equation[2], known[1]);
  known = {rest / broadcast(equation[0], rest.dims()), known[0]};
  return {equation[0], equation[1], equation[2], known[0]};
}

// Gaussian elimination, on the whole batch at once. A zero pivot makes its system's solution NaN.
Results lower_solve(const Operation& op) {
  if (op.attr.flag("perturb_singular")) refuse("perturb_singular cannot be compiled");
  const Expr b = rows_first(op, 1);
  const Dims dims = op.input(1).dims();
  const Exprs given = diagonals(op, 0, 3, dims);
  if (b.shape().element_count() == 0) return op.input(1);

  const Expr above = with_rows(with_rows(given[0], 0, -1), 0, 1);
  const auto first = [&](const Expr& x) { return with_rows(x, 0, 1 - b.dims()[0]); };
  const auto later = [](const Expr& x) { return with_rows(x, -1, 1); };
  const bool with_pivoting = op.attr.flag("partial_pivoting", true);
  const Exprs upper = sweep(
      {later(given[2]), later(given[1]), later(above), later(b)},
      {first(given[1]), first(above), full_like(first(above), 0), first(b)}, false,
      [&](const Exprs& next, Exprs& current) { return eliminate(next, current, with_pivoting); });
  const Expr zeros = full_like(first(b), 0);
  const Expr x = sweep(upper, {zeros, zeros}, true, substitute)[3];

  const Expr is_singular = reduce_with(op, Op::Or, upper[0] == 0, {0});
  const double nan = std::numeric_limits<double>::quiet_NaN();
  return batch_first(select(broadcast(is_singular, x.dims()), nan, x), dims);
}

constexpr OpRow kOps[] = {
    {"TridiagonalMatMul", lower_product},
    {"TridiagonalSolve", lower_solve},
};

}  // namespace

OpRows tridiagonal_ops() {
  return kOps;
}

}  // namespace tenfold::tensorflow
