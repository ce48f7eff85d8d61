// Eigenvalues and singular values, by Jacobi's plane rotations.

#include "interpreter/array_ops.h"
#include "interpreter/householder.h"
#include "support/function_ref.h"

namespace tenfold::interpreter {
namespace {

constexpr int kMaxSweeps = 60;
constexpr Real kRoundoff = std::numeric_limits<Real>::epsilon();

/// The rotation that diagonalises {{first, coupling}, {conj(coupling), second}}.
template <typename Number>
struct Rotation {
  Rotation(Real first, Real second, Number coupling) {
    const Real half_gap = (second - first) / 2;
    const Real radius = std::hypot(half_gap, std::abs(coupling));
    const Number tangent = coupling / (half_gap + std::copysign(radius, half_gap));
    cosine = 1 / std::sqrt(1 + std::norm(tangent));
    sine = tangent * cosine;
  }

  void apply(const Matrix<Number>& a, int64_t p, int64_t q) const {
    for (int64_t i = 0; i < a.rows; ++i) {
      const Number x = a(i, p);
      a(i, p) = cosine * x - conjugate(sine) * a(i, q);
      a(i, q) = sine * x + cosine * a(i, q);
    }
  }

  Real cosine;
  Number sine;
};

/// Visits all pairs p < q until `rotate` leaves every one alone.
void sweep(int64_t order, FunctionRef<bool(int64_t p, int64_t q)> rotate) {
  bool has_rotated = true;
  for (int sweeps = 0; has_rotated && sweeps < kMaxSweeps; ++sweeps) {
    has_rotated = false;
    for (int64_t p = 0; p < order; ++p) {
      for (int64_t q = p + 1; q < order; ++q) has_rotated = rotate(p, q) || has_rotated;
    }
  }
}

template <typename Number, typename Change>
void change_each(const Matrix<Number>& a, const Change& change) {
  for (int64_t i = 0; i < a.rows; ++i) {
    for (int64_t j = 0; j < a.columns; ++j) a(i, j) = change(a(i, j));
  }
}

template <typename Number>
void fill_with_nan(const Matrix<Number>& a) {
  change_each(a, [](Number x) { return x * kNaN; });
}

template <typename Number>
Real frobenius_norm(const Matrix<Number>& a) {
  Real norm = 0;
  for (int64_t j = 0; j < a.columns; ++j) norm = std::hypot(norm, a.length(0, j));
  return norm;
}

/// Orders the values, and with them the columns of two matrices.
template <typename Number>
void sort_values(const Matrix<Real>& values, bool is_descending, const Matrix<Number>& a,
                 const Matrix<Number>& basis) {
  Real* const end = values.elements + values.columns;
  for (int64_t i = 0; i < values.columns; ++i) {
    Real* const rest = values.elements + i;
    const Real* next = is_descending ? std::max_element(rest, end) : std::min_element(rest, end);
    const int64_t j = next - values.elements;
    values.swap_columns(i, j);
    a.swap_columns(i, j);
    basis.swap_columns(i, j);
  }
}

template <typename Number>
void find_eigenvalues(const Matrix<Number>& a, bool lower, const Matrix<Number>& vectors,
                      const Matrix<Real>& values) {
  const Matrix<Number> given = a.transposed_if(!lower);
  for (int64_t i = 0; i < a.rows; ++i) {
    a(i, i) = std::real(a(i, i));
    for (int64_t j = 0; j < i; ++j) given(j, i) = conjugate(given(i, j));
  }
  const Real norm = frobenius_norm(a);
  if (!std::isfinite(norm)) {
    fill_with_nan(vectors);
    return fill_with_nan(values);
  }
  vectors.set_identity();
  sweep(a.rows, [&](int64_t p, int64_t q) {
    if (std::abs(a(p, q)) <= kRoundoff * kRoundoff * norm) return false;
    Rotation<Number> rotation(std::real(a(p, p)), std::real(a(q, q)), a(p, q));
    rotation.apply(vectors, p, q);
    rotation.apply(a, p, q);
    rotation.sine = conjugate(rotation.sine);
    rotation.apply(a.transposed_if(true), p, q);
    a(p, q) = a(q, p) = 0;
    return true;
  });
  for (int64_t i = 0; i < a.rows; ++i) values(0, i) = std::real(a(i, i));
  sort_values(values, false, a, vectors);
}

/// Rotates the columns of `a` until they are orthogonal, and those of `basis` alike.
template <typename Number>
void orthogonalize_columns(const Matrix<Number>& a, const Matrix<Number>& basis) {
  const Real noise = kRoundoff * frobenius_norm(a);
  sweep(a.columns, [&](int64_t p, int64_t q) {
    const Real first = a.length(0, p);
    const Real second = a.length(0, q);
    Number coupling = 0;
    for (int64_t i = 0; i < a.rows; ++i) coupling += conjugate(a(i, p)) * a(i, q);
    const Real rounding = kRoundoff * std::sqrt(static_cast<Real>(a.rows)) * first * second;
    if (std::abs(coupling) <= std::max(rounding, noise * noise)) return false;
    const Rotation<Number> rotation(first * first, second * second, coupling);
    rotation.apply(a, p, q);
    rotation.apply(basis, p, q);
    return true;
  });
}

/// A = U diag(s) V^T, for a matrix that is not wide. U and V may have no elements.
template <typename Number>
void find_singular_values(const Matrix<Number>& a, const Matrix<Real>& values,
                          const Matrix<Number>& u, const Matrix<Number>& v) {
  if (!std::isfinite(frobenius_norm(a))) {
    fill_with_nan(u);
    fill_with_nan(v);
    return fill_with_nan(values);
  }
  v.set_identity();
  orthogonalize_columns(a, v);
  for (int64_t j = 0; j < a.columns; ++j) values(0, j) = a.length(0, j);
  sort_values(values, true, a, v);
  change_each(v, [](Number x) { return conjugate(x); });

  // The columns are orthogonal, so R is diagonal and Q is U but for signs, whatever the rank.
  std::vector<Number> factors(a.columns);
  const Matrix<Number> taus{factors.data(), 1, a.columns, 0, 1};
  factor_qr(a, taus);
  multiply_reflectors(a, taus, u);
  for (int64_t j = 0; j < a.columns; ++j) {
    for (int64_t i = 0; i < u.rows && std::real(a(j, j)) < 0; ++i) u(i, j) = -u(i, j);
  }
}

template <typename Number>
Literals eigh_of_batch(const Node& node, const Literal& operand) {
  Batch<Number> a(operand);
  Batch<Number> vectors(node.shapes[0], a.rank());
  Batch<Real> values(node.shapes[1], a.rank());
  for (int64_t i = 0; i < a.size(); ++i) {
    find_eigenvalues(a[i], node.attributes.flag(Attr::Lower), vectors[i], values[i]);
  }
  return {vectors.literal(), values.literal()};
}

template <typename Number>
Literals svd_of_batch(const Node& node, const Literal& operand) {
  Batch<Number> a(operand);
  const bool with_vectors = node.attributes.flag(Attr::WithVectors);
  const Shape unwanted(operand.shape().type(), Dims(operand.shape().rank(), 0));
  Batch<Real> values(node.shapes[0], a.rank());
  Batch<Number> left(with_vectors ? node.shapes[1] : unwanted, a.rank());
  Batch<Number> right(with_vectors ? node.shapes[2] : unwanted, a.rank());
  for (int64_t i = 0; i < std::max({a.size(), left.size(), right.size()}); ++i) {
    const bool is_wide = a[i].rows < a[i].columns;
    Matrix<Number> u = left[i];
    Matrix<Number> v = right[i].transposed_if(true);
    if (is_wide) std::swap(u, v);
    find_singular_values(a[i].transposed_if(is_wide), values[i], u, v);
  }
  if (!with_vectors) return {values.literal()};
  return {values.literal(), left.literal(), right.literal()};
}

}  // namespace

Literals eigh(const Node& node, const Literal& a) {
  if (is_complex(a.shape().type())) return eigh_of_batch<Complex>(node, a);
  return eigh_of_batch<Real>(node, a);
}

Literals svd(const Node& node, const Literal& a) {
  if (is_complex(a.shape().type())) return svd_of_batch<Complex>(node, a);
  return svd_of_batch<Real>(node, a);
}

}  // namespace tenfold::interpreter
