#include "algorithms/schur.h"

#include "algorithms/arrays.h"

namespace tenfold::algorithms::schur {
namespace {

// In sweeps since the last eigenvalue was found, of which two or three are usual.
constexpr int kExceptionalShiftPeriod = 10;
constexpr int kPatience = 35;
constexpr int kMaxSweeps = 300;

int64_t order_of(const Expr& work) {
  return work.dims()[1];
}

Expr entry(const Expr& x, int64_t row, int64_t column) {
  return reshape(slice(x, {row, column}, {row + 1, column + 1}), {});
}

/// The element at that place and the one below it.
Expr pair_at(const Expr& work, const Expr& row, const Expr& column) {
  return dynamic_slice(work, {row, column}, {2, 1});
}

Expr with_zero(const Expr& work, const Expr& row, const Expr& column, const Input& when) {
  const Expr old = dynamic_slice(work, {row, column}, {1, 1});
  return dynamic_update_slice(work, select(when, 0, old), {row, column});
}

struct Rotation {
  Expr cosine;
  Expr sine;
};

/// Givens's rotation, which turns the pair onto the first axis.
Rotation rotation_for(const Expr& pair) {
  const Expr first = entry(pair, 0, 0);
  const Expr second = entry(pair, 1, 0);
  const Expr scale = 1 / binade(maximum(rough_abs(first), rough_abs(second)));
  const Expr kept = scaled(first, scale);
  const Expr cleared = scaled(second, scale);
  const Expr inverse_length = 1 / sqrt(real(kept * conjugate(kept) + cleared * conjugate(cleared)));
  return {select(second == 0, 1, scaled(kept, inverse_length)),
          select(second == 0, 0, scaled(cleared, inverse_length))};
}

Expr mixed(const Expr& rows, const Expr& cosine, const Expr& sine) {
  const Expr upper = slice(rows, {0, 0}, {1, rows.dims()[1]});
  const Expr lower = slice(rows, {1, 0}, rows.dims());
  return concatenate(
      {cosine * upper + sine * lower, conjugate(cosine) * lower - conjugate(sine) * upper}, 0);
}

/// The similarity in the plane of `at` and `at + 1` that turns `pair` onto the first axis.
Expr rotate(const Expr& work, const Expr& at, const Expr& pair) {
  const auto [cosine, sine] = rotation_for(pair);
  const Expr rows = dynamic_slice(work, {at, 0}, {2, order_of(work)});
  const Expr half =
      dynamic_update_slice(work, mixed(rows, conjugate(cosine), conjugate(sine)), {at, 0});
  const Expr columns = transpose(dynamic_slice(half, {0, at}, {work.dims()[0], 2}), {1, 0});
  return dynamic_update_slice(half, transpose(mixed(columns, cosine, sine), {1, 0}), {0, at});
}

/// Clears what is below the subdiagonal, each column from the bottom up.
Expr hessenberg(const Expr& work) {
  const int64_t count = order_of(work) - 2;
  return for_range(int64_t{0}, count, work, [&](const Expr& column, const Expr& before) {
    return for_range(int64_t{0}, count - column, before, [&](const Expr& height, const Expr& x) {
      const Expr row = count - height;
      return with_zero(rotate(x, row, pair_at(x, row, column)), row + 1, column, true);
    });
  });
}

/// The last row up to `last` whose subdiagonal element is negligible, or else 0.
Expr start_of_block(const Expr& work, const Expr& last, const Expr& floor) {
  const int64_t order = order_of(work);
  const Expr sizes = rough_abs(diagonal(work));
  const Expr flat = reshape(work, {work.shape().element_count()});
  const Expr couplings = rough_abs(slice(flat, {order}, {order * order}, {order + 1}));
  const Expr neighbours = slice(sizes, {0}, {order - 1}) + slice(sizes, {1}, {order});
  const Expr is_negligible = couplings <= maximum(kEpsilon * neighbours, floor);
  const Expr rows = convert(positions(couplings, 0), last.type()) + 1;
  return largest(select(is_negligible & (rows <= last), rows, 0), {0});
}

/// Wilkinson's: the trailing 2 by 2 block's eigenvalue that is nearer to its last element.
Expr shift_for(const Expr& work, const Expr& last, const Expr& sweeps) {
  const Expr corner = dynamic_slice(work, {last - 1, last - 1}, {2, 2});
  const Expr half_gap = (entry(corner, 0, 0) - entry(corner, 1, 1)) * 0.5;
  const Expr coupling = entry(corner, 0, 1) * entry(corner, 1, 0);
  const Expr root = sqrt(half_gap * half_gap + coupling);
  const Expr divisor =
      select(real(conjugate(half_gap) * root) < 0, half_gap - root, half_gap + root);
  const Expr usual = select(divisor == 0, 0, -coupling / divisor);
  // That shift can cycle, as on a permutation. One off both axes breaks the symmetry.
  const Expr size = rough_abs(entry(corner, 1, 0));
  const Expr exceptional = make_complex(0.75 * size, 0.4375 * size);
  const Expr is_stuck = (sweeps + 1) % kExceptionalShiftPeriod == 0;
  return entry(corner, 1, 1) + select(is_stuck, exceptional, usual);
}

/// An implicit QR step: the shift makes a bulge, which is chased down the subdiagonal.
Expr sweep(const Expr& work, const Expr& first, const Expr& last, const Expr& shift) {
  const Expr top = pair_at(work, first, first);
  const Expr shifted = select(positions(top, 0) == 0, top - shift, top);
  return for_range(first, last, work, [&](const Expr& row, const Expr& x) {
    const Expr pair = select(row == first, shifted, pair_at(x, row, row - 1));
    return with_zero(rotate(x, row, pair), row + 1, row - 1, row > first);
  });
}

}  // namespace

// The state is the array, the last row whose eigenvalue is not yet found, and the sweeps for it.
Result triangularize(const Expr& work) {
  const int64_t order = order_of(work);
  const Expr noise = kEpsilon * largest(rough_abs(slice(work, {0, 0}, {order, order})), {0, 1});
  const auto is_unfinished = [](const Expr& state) {
    return (state[1] > 0) & (state[2] < kMaxSweeps);
  };
  const auto step = [&](const Expr& state) {
    const Expr last = state[1];
    const Expr sweeps = state[2];
    // Where small eigenvalues resist, settle for accuracy relative to the whole matrix.
    const Expr first = start_of_block(state[0], last, select(sweeps > kPatience, noise, kTiny));
    const Expr deflated = with_zero(state[0], first, first - 1, first > 0);
    const Expr is_found = first == last;
    return tuple({sweep(deflated, first, last, shift_for(deflated, last, sweeps)),
                  select(is_found, last - 1, last), select(is_found, 0, sweeps + 1)});
  };
  const Expr end = while_loop(tuple({hessenberg(work), order - 1, 0}), is_unfinished, step);
  return {end[0], end[1] == 0};
}

}  // namespace tenfold::algorithms::schur
