#include "algorithms/sorted_search.h"

#include <limits>

#include "algorithms/arrays.h"

namespace tenfold::algorithms {
namespace {

/// With only one zero and one NaN, which the total order of floats puts last.
Expr canonical(const Expr& x) {
  return select(is_nan(x), std::numeric_limits<double>::quiet_NaN(), select(x == 0, 0, x));
}

/// What to compare, the most significant first.
Exprs sort_keys(const Expr& x) {
  if (!is_complex(x.type())) return {is_float(x.type()) ? canonical(x) : x};
  return {is_nan(real(x)), is_nan(imag(x)), canonical(real(x)), canonical(imag(x))};
}

}  // namespace

// A branchless binary search. Each answer is among `count` positions from its `start` on, and a
// step halves that count for all values alike. The first and the last step stand outside the loop,
// where they fuse with their neighbours.
Expr search_sorted(const Expr& rows, const Expr& values, Side side, const BinaryFunction& less) {
  const int64_t axis = rows.shape().rank() - 1;
  const int64_t length = rows.dims()[axis];
  const ElementType type = length < INT32_MAX ? ElementType::S32 : ElementType::S64;
  const auto number = [&](int64_t n) { return full(values, Shape::scalar(type), n); };
  const auto advanced = [&](const Expr& start, const Expr& half) {
    const Expr entry = take(rows, start + (half - 1), axis, axis);
    const Expr is_after = side == Side::Left ? less(entry, values) : ~less(values, entry);
    return select(is_after, start + half, start);
  };
  const auto halve = [&](const Expr& state) {
    const Expr half = state[1] >> 1;
    return tuple({advanced(state[0], half), state[1] - half});
  };

  Expr start = full(values, {type, values.dims()}, 0);
  if (length == 0 || values.shape().element_count() == 0) return start;
  int64_t count = length + 1;
  if (count > 2) {
    start = advanced(start, number(count / 2));
    count -= count / 2;
  }
  if (count > 2) {
    const auto is_open = [](const Expr& state) { return state[1] > 2; };
    start = while_loop(tuple({start, number(count)}), is_open, halve)[0];
  }
  return advanced(start, number(1));
}

Expr precedes(const Expr& a, const Expr& b) {
  const Exprs left = sort_keys(a);
  const Exprs right = sort_keys(b);
  const auto holds = [&](Comparison direction, size_t i) {
    return compare(direction, left[i], right[i], is_float(left[i].type()));
  };
  Expr result = holds(Comparison::Lt, left.size() - 1);
  for (size_t i = left.size() - 1; i-- > 0;) {
    result = select(holds(Comparison::Eq, i), result, holds(Comparison::Lt, i));
  }
  return result;
}

}  // namespace tenfold::algorithms
