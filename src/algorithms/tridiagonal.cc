#include "algorithms/tridiagonal.h"

#include "algorithms/arrays.h"
#include "ir/builder/trace.h"

namespace tenfold::algorithms {
namespace {

// Gets a row of each array, updates the state, and returns what replaces those rows.
using Step = std::function<Exprs(const Exprs& rows, Exprs& state)>;

// Rewrites arrays in a loop over their rows.
Exprs sweep(const Exprs& arrays, const Exprs& initial, bool backwards, const Step& step) {
  const int64_t count = arrays[0].dims()[0];
  const auto bundle = [](const Exprs& written, const Exprs& state) {
    return tuple({tuple({written.begin(), written.end()}), tuple({state.begin(), state.end()})});
  };
  const auto body = [&](const Expr& counter, const Expr& all) {
    const Expr row = backwards ? count - 1 - counter : counter;
    Exprs written = elements_of(all[0]);
    Exprs state = elements_of(all[1]);
    Exprs rows;
    for (const Expr& x : written) {
      rows.push_back(dynamic_slice(x, {row, 0, 0}, {1, x.dims()[1], x.dims()[2]}));
    }
    rows = step(rows, state);
    for (size_t i = 0; i < written.size(); ++i) {
      written[i] = dynamic_update_slice(written[i], rows[i], {row, 0, 0});
    }
    return bundle(written, state);
  };
  return elements_of(for_range(int64_t{0}, count, bundle(arrays, initial), body)[0]);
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
  const auto rest = [&](int64_t i) { return other[i] - scale_rows(factor, pivot[i]); };
  current = {rest(1), rest(2), full_like(factor, 0), rest(3)};
  return pivot;
}

// `known` has the next two unknowns.
Exprs substitute(const Exprs& equation, Exprs& known) {
  const Expr rest =
      equation[3] - scale_rows(equation[1], known[0]) - scale_rows(equation[2], known[1]);
  known = {rest / broadcast(equation[0], rest.dims()), known[0]};
  return {equation[0], equation[1], equation[2], known[0]};
}

}  // namespace

Expr with_rows(const Expr& x, int64_t before, int64_t after) {
  return pad(x, 0, {before, 0, 0}, {after, 0, 0});
}

Expr scale_rows(const Expr& factors, const Expr& rows) {
  return broadcast(factors, rows.dims()) * rows;
}

Exprs solve_tridiagonal(const Expr& below, const Expr& middle, const Expr& above, const Expr& b,
                        bool with_pivoting) {
  const Expr inside = with_rows(with_rows(above, 0, -1), 0, 1);
  const auto first = [&](const Expr& x) { return with_rows(x, 0, 1 - b.dims()[0]); };
  const auto later = [](const Expr& x) { return with_rows(x, -1, 1); };
  const Exprs upper = sweep(
      {later(below), later(middle), later(inside), later(b)},
      {first(middle), first(inside), full_like(first(inside), 0), first(b)}, false,
      [&](const Exprs& next, Exprs& current) { return eliminate(next, current, with_pivoting); });
  const Expr zeros = full_like(first(b), 0);
  return {upper[0], upper[1], upper[2], sweep(upper, {zeros, zeros}, true, substitute)[3]};
}

}  // namespace tenfold::algorithms
