// Balancing, the Schur form and back substitution, as in LAPACK's geev. One matrix's results are
// packed as a row of eigenvalues above the right and then the left eigenvectors, if wanted.

#include "algorithms/eig.h"

#include <bit>
#include <complex>
#include <limits>

#include "algorithms/arrays.h"
#include "algorithms/schur.h"
#include "support/numbers.h"

namespace tenfold::algorithms {
namespace {

using enum ElementType;
using schur::kEpsilon;

// For each row, and relative to the largest element.
constexpr double kMaxResidual = 1000 * kEpsilon;
constexpr int kMaxBalancingSweeps = 100;
// So that the ratio of two scales is finite.
constexpr double kMaxBalancingScale = 0x1p500;

Expr rows_of(const Expr& x, int64_t first, int64_t count) {
  return slice(x, {first, 0}, {first + count, x.dims()[1]});
}

Expr is_everywhere(const Expr& flags) {
  return all_true(flags, sequence(flags.shape().rank()));
}

Expr is_finite_complex(const Expr& z) {
  return is_finite(real(z)) & is_finite(imag(z));
}

Expr unless_failed(const Expr& results, const Expr& has_succeeded) {
  const double nan = std::numeric_limits<double>::quiet_NaN();
  return select(broadcast_leading(has_succeeded, results.dims()), results, std::complex(nan, nan));
}

/// How many nodes each can reach in the matrix's graph. Along an edge it never grows.
Expr reach_of(const Expr& matrix) {
  const Expr edges = (matrix != 0) | (positions(matrix, 0) == positions(matrix, 1));
  const auto double_paths = [](const Expr&, const Expr& paths) {
    return minimum(dot(paths, paths), 1);
  };
  const int64_t doublings = std::bit_width<uint64_t>(matrix.dims()[0] - 1);
  return sum(for_range(0, doublings, convert(edges, F32), double_paths), {1});
}

/// Osborne's iteration, in powers of two. The sums include the diagonal, since balancing what it
/// dominates only harms the eigenvectors.
Expr balancing_scales(const Expr& sizes) {
  const int64_t order = sizes.dims()[0];
  const auto adjust = [&](const Expr& i, const Expr& scales) {
    const Expr own = reshape(dynamic_slice(scales, {i}, {1}), {});
    const Expr across = reshape(dynamic_slice(sizes, {i, 0}, {1, order}), {order});
    const Expr down = reshape(dynamic_slice(sizes, {0, i}, {order, 1}), {order});
    const Expr row = sum(across * (scales / own), {0});
    const Expr column = sum(down * (own / scales), {0});
    const Expr ideal = own * binade(sqrt(2 * row) / sqrt(column));
    const Expr factor = clamp(1 / kMaxBalancingScale, ideal, kMaxBalancingScale) / own;
    const Expr gains = column * factor + row / factor < 0.95 * (column + row);
    const Expr next = select(gains & (row > 0) & (column > 0), own * factor, own);
    return dynamic_update_slice(scales, reshape(next, {1}), {i});
  };
  const auto sweep = [&](const Expr& state) {
    const Expr adjusted = for_range(int64_t{0}, order, state[0], adjust);
    return tuple({adjusted, select(is_everywhere(adjusted == state[0]), 0, state[1] - 1)});
  };
  const auto has_sweeps_left = [](const Expr& state) { return state[1] > 0; };
  const Expr start = tuple({full(sizes, {F64, {order}}, 1), kMaxBalancingSweeps});
  return while_loop(start, has_sweeps_left, sweep)[0];
}

/// A similar matrix whose eigenvalues are less sensitive to rounding. It is block upper triangular,
/// and in each block a row is about as large as its column.
struct Balanced {
  Expr matrix;
  /// A permutation of a real diagonal matrix.
  Expr basis;
};

Balanced balance(const Expr& matrix, const Input& may_scale) {
  const Dims& dims = matrix.dims();
  const Expr unsorted = reach_of(matrix);
  const Expr sorted = sort(tuple({unsorted, positions(unsorted, 0)}), 0,
                           [](const Expr& a, const Expr& b) { return a[0] > b[0]; });
  const Expr permuted = take(take(matrix, sorted[1], 0), sorted[1], 1);
  const Expr is_in_block = broadcast_leading(sorted[0], dims) == broadcast(sorted[0], dims);
  const Expr scales = balancing_scales(select(is_in_block & may_scale, rough_abs(permuted), 0));
  const Expr by_column = broadcast(scales, dims);
  return {scaled(permuted, by_column / broadcast_leading(scales, dims)),
          select(positions(matrix, 0) == broadcast(sorted[1], dims), by_column, 0)};
}

/// Back substitution for all the vectors at once. No element grows beyond about 1.
Expr triangle_eigenvectors(const Expr& triangle) {
  const int64_t order = triangle.dims()[0];
  const Expr values = diagonal(triangle);
  // Equal eigenvalues are moved apart by a rounding error.
  const Expr least_gaps = maximum(kEpsilon * rough_abs(values), schur::kTiny);
  const auto substitute = [&](const Expr& height, const Expr& vectors) {
    const Expr i = order - 1 - height;
    const Expr columns = positions(values, 0);
    const Expr exact_gaps = values - reshape(dynamic_slice(triangle, {i, i}, {1, 1}), {});
    const Expr gaps =
        select(rough_abs(exact_gaps) < least_gaps, convert(least_gaps, C128), exact_gaps);
    const Expr sums = reshape(dot(dynamic_slice(triangle, {i, 0}, {1, order}), vectors), {order});
    const Expr row = select(columns > i, sums / gaps, convert(columns == i, C128));
    return scaled(dynamic_update_slice(vectors, reshape(row, {1, order}), {i, 0}),
                  1 / maximum(rough_abs(row), 1));
  };
  return for_range(0, order, full_like(triangle, 0), substitute);
}

Expr normalized(const Expr& vectors) {
  const Expr given = abs(vectors);
  const Expr scale = unit_scale(given, {0});
  const Expr magnitudes = scaled(given, scale);
  const Expr lengths = sqrt(sum(magnitudes * magnitudes, {0})) / scale;
  const Expr leader = first_true(given == broadcast(largest(given, {0}), given.dims()), 0);
  const Expr leading = take(transpose(vectors, {1, 0}), leader, 1, 1);
  return vectors * broadcast(scaled(conjugate(sign(leading)), 1 / lengths), vectors.dims());
}

/// They are the right ones of the adjoint, which is upper triangular when both axes are reversed.
/// `basis` is S Q, for a unitary Q and the balancing S, and its inverse adjoint is (S S^T)^-1 S Q.
Expr left_eigenvectors(const Expr& triangle, const Expr& basis, const Expr& balancing) {
  const auto flipped = [](const Expr& x) { return reverse(x, {0, 1}); };
  const Expr inverses = broadcast_leading(1 / sum(balancing, {1}), basis.dims());
  return dot(scaled(scaled(basis, inverses), inverses),
             flipped(triangle_eigenvectors(flipped(adjoint(triangle)))));
}

Expr solve_balanced(const Balanced& balanced, EigOptions options) {
  const int64_t order = balanced.matrix.dims()[0];
  const Expr is_valid = is_everywhere(is_finite_complex(balanced.matrix));
  const Expr scale =
      schur::kSize * minimum(unit_scale(balanced.matrix, {0, 1}), 0x1p1000 / schur::kSize);
  Expr start = select(is_valid, scaled(balanced.matrix, scale), 0);
  if (options.right || options.left) start = concatenate({start, convert(balanced.basis, C128)}, 0);
  const auto [work, has_converged] = schur::triangularize(start);

  const Expr triangle = rows_of(work, 0, order);
  std::vector<Input> results = {reshape(scaled(diagonal(work), 1 / scale), {1, order})};
  if (options.right) {
    results.emplace_back(
        normalized(dot(rows_of(work, order, order), triangle_eigenvectors(triangle))));
  }
  if (options.left) {
    results.emplace_back(
        normalized(left_eigenvectors(triangle, rows_of(work, order, order), balanced.basis)));
  }
  return unless_failed(concatenate(results, 0), is_valid & has_converged);
}

int64_t packed_height(int64_t order, EigOptions options) {
  return 1 + (options.right ? order : 0) + (options.left ? order : 0);
}

/// Of any batch.
Eigensystem unpacked(const Expr& results, EigOptions options) {
  const Dims batch = batch_dims(results);
  const int64_t order = results.dims().back();
  const auto rows = [&](int64_t first, int64_t count) {
    return slice(results, joined(Dims(batch.size(), 0), {first, 0}),
                 joined(batch, {first + count, order}));
  };
  Eigensystem system = {reshape(rows(0, 1), joined(batch, {order}))};
  if (options.right) system.right = rows(1, order);
  if (options.left) system.left = rows(packed_height(order, options) - order, order);
  return system;
}

Expr has_small_residuals(const Expr& matrix, const Eigensystem& system) {
  const Expr scale = unit_scale(matrix, {0, 1});
  const Expr a = scaled(matrix, scale);
  const Expr values = broadcast(scaled(system.values, scale), a.dims());
  const auto fits = [&](const Expr& map, const Expr& vectors, const Expr& factors) {
    const double limit = kMaxResidual * static_cast<double>(a.dims()[0]);
    return is_everywhere(rough_abs(dot(map, vectors) - vectors * factors) <= limit);
  };
  Expr result = full(matrix, Shape::scalar(Pred), true);
  if (system.right) result = result & fits(a, *system.right, values);
  if (system.left) result = result & fits(adjoint(a), *system.left, conjugate(values));
  return result;
}

/// Undoing the scales can magnify the vectors' errors. Then a second attempt does without.
Expr solve_one(const Expr& matrix, EigOptions options) {
  if (!options.right && !options.left) return solve_balanced(balance(matrix, true), options);
  const int64_t order = matrix.dims()[0];
  const auto has_attempts_left = [](const Expr& state) { return state[0] > 0; };
  const auto attempt = [&](const Expr& state) {
    const Expr results = solve_balanced(balance(matrix, state[0] > 1), options);
    const Expr is_good = has_small_residuals(matrix, unpacked(results, options));
    return tuple({select(is_good, 0, state[0] - 1), results});
  };
  const Expr zeros = full(matrix, {C128, {packed_height(order, options), order}}, 0);
  return while_loop(tuple({2, zeros}), has_attempts_left, attempt)[1];
}

/// The batch is one axis.
Expr solve_each(const Expr& matrices, EigOptions options) {
  const int64_t count = matrices.dims()[0];
  const int64_t order = matrices.dims()[1];
  const int64_t height = packed_height(order, options);
  Expr ones = full(matrices, {C128, {count, height, order}}, 1);
  if (count == 0 || order == 0) return ones;
  if (order == 1) {
    return unless_failed(dynamic_update_slice(ones, matrices, {0, 0, 0}),
                         is_finite_complex(matrices));
  }
  const auto solve = [&](const Expr& matrix) {
    return reshape(solve_one(reshape(matrix, {order, order}), options), {1, height, order});
  };
  if (count == 1) return solve(matrices);
  return for_range(int64_t{0}, count, ones, [&](const Expr& i, const Expr& results) {
    const Expr matrix = dynamic_slice(matrices, {i, 0, 0}, {1, order, order});
    return dynamic_update_slice(results, solve(matrix), {i, 0, 0});
  });
}

}  // namespace

Eigensystem eig(const Expr& matrices, EigOptions options) {
  const Dims batch = batch_dims(matrices);
  const int64_t order = matrices.dims().back();
  const Expr flat = reshape(convert(matrices, C128), {product(batch), order, order});
  const Expr results = convert(solve_each(flat, options), complex_type(real_type(matrices.type())));
  return unpacked(reshape(results, joined(batch, {packed_height(order, options), order})), options);
}

}  // namespace tenfold::algorithms
