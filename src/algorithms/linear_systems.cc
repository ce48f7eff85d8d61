#include "algorithms/linear_systems.h"

#include <limits>
#include <numbers>

#include "algorithms/arrays.h"
#include "support/numbers.h"

namespace tenfold::algorithms {
namespace {

using enum ElementType;

// How many factors have a product that is sure to be a normal f64: of any f32 or c64, and of
// mantissas, whose magnitudes are from 2^-52 to 4 sqrt(2).
constexpr int64_t kSafeSingles = 6;
constexpr int64_t kSafeMantissas = 16;

constexpr int64_t kMantissaBits = 52;
constexpr int64_t kBias = 1023;

int64_t last_axis(const Expr& x) {
  return x.shape().rank() - 1;
}

Expr solve_triangles(const Expr& triangles, const Expr& permuted) {
  const Expr half = triangular_solve(triangles, permuted, {.unit_diagonal = true});
  return triangular_solve(triangles, half, {.lower = false});
}

Expr product_of_rows(const Expr& x) {
  return reduce(x, 1, {last_axis(x)}, std::multiplies{});
}

/// Vectors in double precision whose products are the determinants: the pivots, negated where rows
/// were swapped.
Expr signed_pivots(const Expr& factors) {
  const Expr pivots = diagonal(factors[0]);
  const Expr stays = factors[1] == positions(pivots, last_axis(pivots));
  return convert(select(stays, pivots, -pivots), is_complex(pivots.type()) ? C128 : F64);
}

bool is_plain_product_safe(const Expr& triangles) {
  return triangles.dims().back() <= (real_type(triangles.type()) == F32 ? kSafeSingles : 1);
}

/// From an s64 exponent of a normal number.
Expr power_of_two(const Expr& exponent) {
  return bitcast_convert((exponent + kBias) << kMantissaBits, F64);
}

/// The number `mantissa * 2^exponent`.
struct Unbounded {
  Expr mantissa;
  Expr exponent;
};

/// Much as frexp does, but the mantissa of a subnormal number stays small.
Unbounded split(const Expr& x) {
  const Expr field = bitcast_convert(binade(rough_abs(x)), S64) >> kMantissaBits;
  return {scaled(x, power_of_two(kBias - field)), field - kBias};
}

/// Along the last axis. The mantissas of a long row are multiplied in blocks, and split again.
Unbounded unbounded_product(const Expr& x) {
  const int64_t axis = last_axis(x);
  const int64_t length = x.dims().back();
  const Unbounded parts = split(x);
  const Expr exponent = sum(parts.exponent, {axis});
  if (length <= kSafeMantissas) return {product_of_rows(parts.mantissa), exponent};

  const int64_t blocks = ceil_div(length, kSafeMantissas);
  const Expr padded = pad(parts.mantissa, 1, Dims(axis + 1, 0),
                          joined(Dims(axis, 0), {blocks * kSafeMantissas - length}));
  const Unbounded rest = unbounded_product(
      product_of_rows(reshape(padded, joined(exponent.dims(), {blocks, kSafeMantissas}))));
  return {rest.mantissa, rest.exponent + exponent};
}

/// As ldexp does. Beyond twice the range of exponents, any such mantissa gives 0 or an infinity.
Expr rounded(const Unbounded& x) {
  const Expr exponent = clamp(2 * (1 - kBias), x.exponent, 2 * kBias);
  const Expr half = exponent >> 1;
  return scaled(scaled(x.mantissa, power_of_two(half)), power_of_two(exponent - half));
}

}  // namespace

Expr solve(const Expr& factors, const Expr& b) {
  if (b.shape().element_count() == 0) return b;
  const Dims batch = batch_dims(b);
  const int64_t axis = std::ssize(batch);
  const int64_t order = b.dims()[axis];
  const Expr permuted = take(b, broadcast(factors[2], joined(batch, {order})), axis, axis);
  return solve_triangles(broadcast(factors[0], joined(batch, {order, order})), permuted);
}

Expr inverse(const Expr& factors) {
  const Expr triangles = factors[0];
  const Expr sources = broadcast_leading(factors[2], triangles.dims());
  const Expr permutation = sources == positions(triangles, last_axis(triangles));
  return solve_triangles(triangles, convert(permutation, triangles.type()));
}

Expr nan_if_singular(const Expr& factors, const Expr& x) {
  const Expr pivots = diagonal(factors[0]);
  const Expr is_regular = broadcast(all_true(pivots != 0, {last_axis(pivots)}), batch_dims(x));
  return select(broadcast_leading(is_regular, x.dims()), x,
                std::numeric_limits<double>::quiet_NaN());
}

Expr determinant(const Expr& factors) {
  const Expr pivots = signed_pivots(factors);
  const bool is_safe = is_plain_product_safe(factors[0]);
  return convert(is_safe ? product_of_rows(pivots) : rounded(unbounded_product(pivots)),
                 factors[0].type());
}

// One logarithm of the product is quicker than one of each pivot, but near a determinant of 1 it
// loses digits, which only single precision can spare.
LogDeterminant log_determinant(const Expr& factors) {
  const ElementType type = factors[0].type();
  const Expr pivots = signed_pivots(factors);
  const auto result = [&](const Expr& unit, const Expr& logarithm) {
    return LogDeterminant{convert(unit, type), convert(logarithm, real_type(type))};
  };
  if (type == pivots.type()) {
    return result(product_of_rows(sign(pivots)), sum(log(abs(pivots)), {last_axis(pivots)}));
  }
  if (is_plain_product_safe(factors[0])) {
    const Expr whole = product_of_rows(pivots);
    return result(sign(whole), log(abs(whole)));
  }
  const auto [mantissa, exponent] = unbounded_product(pivots);
  return result(sign(mantissa), log(abs(mantissa)) + convert(exponent, F64) * std::numbers::ln2);
}

}  // namespace tenfold::algorithms
