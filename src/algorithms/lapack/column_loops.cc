#include "algorithms/lapack/column_loops.h"

#include <algorithm>
#include <limits>

#include "algorithms/arrays.h"

namespace tenfold::lapack {
namespace {

using namespace algorithms;

Expr squared_lengths(const Expr& columns) {
  const Expr squares = columns * conjugate(columns);
  return sum(is_complex(squares.type()) ? real(squares) : squares, {1});
}

// The part of `x` at one position of its last axis.
Expr column_at(const Expr& x, const Expr& position) {
  Dims sizes(x.dims().begin(), x.dims().end() - 1);
  std::vector<Input> starts(sizes.size(), 0);
  starts.emplace_back(position);
  const Dims dims = sizes;
  sizes.push_back(1);
  return reshape(dynamic_slice(x, starts, sizes), dims);
}

// (I - factor v v^H) c
Expr subtract_along(const Expr& c, const Expr& v, const Expr& factor) {
  const Expr spread = broadcast(v, c.dims(), {0, 1});
  const Expr products = sum(conjugate(spread) * c, {1});
  const Expr weights = products * broadcast(factor, products.dims(), {0});
  return c - spread * broadcast(weights, c.dims(), {0, 2});
}

// Along the last axis. `step` is a scalar, and `chosen` has a position for each batch index.
Expr swap_columns(const Expr& x, const Expr& step, const Expr& chosen) {
  const int64_t axis = std::ssize(x.dims()) - 1;
  const Expr column = positions(x, axis);
  const Expr is_chosen = column == broadcast(chosen, x.dims(), {0});
  const auto spread = [&](const Expr& one) {
    return broadcast(one, x.dims(), axis == 1 ? Dims{0} : Dims{0, 1});
  };
  return select(column == step, spread(sum(select(is_chosen, x, 0), {axis})),
                select(is_chosen, spread(column_at(x, step)), x));
}

// `numbers` are negative for leading columns.
Expr choose_column(const Expr& rest, const Expr& numbers, const Expr& step) {
  const double infinity = std::numeric_limits<double>::infinity();
  const Expr merit = select(numbers < 0, infinity, squared_lengths(rest));
  const Expr open = select(positions(merit, 1) >= step, merit, -1);
  const Expr best = first_true(open == broadcast(largest(open, {1}), open.dims(), {0}), 1);
  return select(best == open.dims()[1], step, best);  // A NaN equals nothing.
}

}  // namespace

Expr apply_reflectors(const Expr& reflectors, const Expr& taus, const Expr& c, bool is_adjoint) {
  const int64_t count = taus.dims()[1];
  if (count == 0) return c;
  return for_range(0, count, c, [&](const Expr& step, const Expr& current) {
    const Expr i = is_adjoint ? step : count - 1 - step;
    const Expr stored = column_at(reflectors, i);
    const Expr row = positions(stored, 1);
    const Expr v = select(row == i, 1, select(row > i, stored, 0));
    const Expr tau = column_at(taus, i);
    return subtract_along(current, v, is_adjoint ? conjugate(tau) : tau);
  });
}

// Modified Gram-Schmidt leaves the same remainders as reflections do.
Expr pivot_columns(const Expr& a, const Expr& is_leading) {
  const Expr counted = positions(is_leading, 1) + 1;
  const int64_t count = std::min(a.dims()[1], a.dims()[2]);
  if (count == 0) return tuple({a, counted});

  const auto step = [&](const Expr& i, const Expr& state) {
    const Expr chosen = choose_column(state[2], state[1], i);
    const auto swapped = [&](int64_t k) { return swap_columns(state[k], i, chosen); };
    const Expr rest = swapped(2);
    const Expr pivot = column_at(rest, i);
    const Expr square = squared_lengths(pivot);
    const Expr inverse = 1 / square;
    const Expr factor = convert(select(is_finite(inverse), inverse, 0), a.type());
    return tuple({swapped(0), swapped(1), subtract_along(rest, pivot, factor)});
  };
  // Scaling keeps the squares in range.
  const Expr size = largest(abs(a), {1, 2});
  const Expr unit = a / broadcast(convert(select(size > 0, size, 1), a.type()), a.dims(), {0});
  const Expr last =
      for_range(0, count, tuple({a, select(is_leading, -counted, counted), unit}), step);
  return tuple({last[0], abs(last[1])});
}

}  // namespace tenfold::lapack
