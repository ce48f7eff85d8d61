#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <source_location>
#include <string>
#include <variant>
#include <vector>

#include "tenfold/program.h"

// Writing programs in C++:
//
//   Builder builder("axpy");
//   const Expr x = builder.parameter({ElementType::F32, {1024}});
//   const Expr y = builder.parameter({ElementType::F32, {1024}});
//   const Program program = builder.build(2 * x + y);
//
// Ops have HLO's semantics. Each is checked at once, and an Error names the line that called it.
namespace tenfold {

struct Trace;

/// An array, token or tuple in a program that is being built. Cheap to copy.
class Expr {
 public:
  struct State;
  explicit Expr(std::shared_ptr<const State> state) : state_(std::move(state)) {}

  const Shape& shape() const;
  ElementType type() const { return shape().type(); }
  const Dims& dims() const { return shape().dims(); }

  struct Index {
    Index(int64_t position, std::source_location from = std::source_location::current())
        : value(position), caller(from) {}
    int64_t value;
    std::source_location caller;
  };
  /// An element of a tuple.
  Expr operator[](Index index) const;

 private:
  friend class Site;
  std::shared_ptr<const State> state_;
};

/// What an op takes: an Expr, or a number, which gets the type of the operand that it goes with.
/// A number that an integer type cannot hold is an error. Also notes the caller's line.
class Input {
 public:
  Input(Expr expr, std::source_location caller = std::source_location::current())
      : value_(std::move(expr)), caller_(caller) {}
  template <NativeElement T>
  Input(T number, std::source_location caller = std::source_location::current())
      : value_(Literal::of(number)), caller_(caller) {}

  const std::source_location& caller() const { return caller_; }

 private:
  friend class Site;
  std::variant<Expr, Literal> value_;
  std::source_location caller_;
};

struct CustomCallOptions {
  std::string config = {};
  /// Such a call is never removed, merged or reordered.
  bool has_side_effect = false;
};

/// Builds one program, on one thread at a time.
class Builder {
 public:
  using Caller = std::source_location;

  explicit Builder(std::string name);

  /// The next parameter. It keeps its place even if nothing uses it.
  Expr parameter(const Shape& shape, Caller caller = Caller::current());

  Expr constant(const Literal& value, Caller caller = Caller::current());
  /// `constant(2)` is an s32[], and `constant<float>(2)` an f32[].
  template <typename... T, NativeElement Given>
  Expr constant(Given scalar, Caller caller = Caller::current()) {
    return constant(Literal::of<T...>(scalar), caller);
  }
  template <NativeElement T>
  Expr constant(const std::vector<T>& values, Caller caller = Caller::current()) {
    return constant(Literal::of(values), caller);
  }
  /// `constant<float>({{1, 2, 3}, {4, 5, 6}})` is an f32[2,3].
  template <NativeElement T>
  Expr constant(std::initializer_list<Literal::Nested<T>> items,
                Caller caller = Caller::current()) {
    return constant(Literal::of<T>(items), caller);
  }

  /// An array with the scalar `value` in every element.
  Expr full(const Shape& shape, const Input& value);
  /// An array whose elements are their own position along `axis`.
  Expr iota(const Shape& shape, int64_t axis = 0, Caller caller = Caller::current());
  /// A token that follows all of `tokens`.
  Expr after_all(const std::vector<Expr>& tokens = {}, Caller caller = Caller::current());

  /// Calls the host function that CompileOptions::custom_calls has under `target`.
  Expr custom_call(std::string target, const std::vector<Expr>& operands, const Shape& result,
                   const CustomCallOptions& options = {}, Caller caller = Caller::current());

  /// Ends the program. The builder and its values cannot be used afterwards.
  Program build(const Input& result);

 private:
  friend class Site;
  std::shared_ptr<Trace> trace_;
};

// Elementwise ops. A scalar operand is broadcast; other shapes must be equal.

Expr operator-(const Input& x);
Expr operator~(const Input& x);
Expr operator+(const Input& a, const Input& b);
Expr operator-(const Input& a, const Input& b);
Expr operator*(const Input& a, const Input& b);
Expr operator/(const Input& a, const Input& b);
Expr operator%(const Input& a, const Input& b);
Expr operator&(const Input& a, const Input& b);
Expr operator|(const Input& a, const Input& b);
Expr operator^(const Input& a, const Input& b);
Expr operator<<(const Input& a, const Input& b);
/// Arithmetic for signed integers, logical for unsigned ones.
Expr operator>>(const Input& a, const Input& b);
Expr operator==(const Input& a, const Input& b);
Expr operator!=(const Input& a, const Input& b);
Expr operator<(const Input& a, const Input& b);
Expr operator<=(const Input& a, const Input& b);
Expr operator>(const Input& a, const Input& b);
Expr operator>=(const Input& a, const Input& b);

Expr abs(const Input& x);
Expr acos(const Input& x);
Expr acosh(const Input& x);
Expr asin(const Input& x);
Expr asinh(const Input& x);
Expr atan(const Input& x);
Expr atanh(const Input& x);
/// e^-|x| I1(x), where I1 is the modified Bessel function of the first kind and order 1.
Expr bessel_i1e(const Input& x);
Expr cbrt(const Input& x);
Expr ceil(const Input& x);
Expr cos(const Input& x);
Expr cosh(const Input& x);
Expr count_leading_zeros(const Input& x);
Expr digamma(const Input& x);
Expr erf(const Input& x);
Expr erf_inv(const Input& x);
Expr erfc(const Input& x);
Expr exp(const Input& x);
Expr exp2(const Input& x);
Expr expm1(const Input& x);
Expr floor(const Input& x);
Expr imag(const Input& x);
Expr is_finite(const Input& x);
/// The logarithm of the gamma function's magnitude.
Expr lgamma(const Input& x);
Expr log(const Input& x);
Expr log1p(const Input& x);
Expr log2(const Input& x);
Expr logistic(const Input& x);
Expr population_count(const Input& x);
Expr real(const Input& x);
/// Ties go away from zero.
Expr round(const Input& x);
Expr round_nearest_even(const Input& x);
Expr rsqrt(const Input& x);
Expr sign(const Input& x);
Expr sin(const Input& x);
Expr sinh(const Input& x);
Expr sqrt(const Input& x);
Expr tan(const Input& x);
Expr tanh(const Input& x);

Expr atan2(const Input& y, const Input& x);
Expr make_complex(const Input& real_part, const Input& imaginary_part);
Expr maximum(const Input& a, const Input& b);
Expr minimum(const Input& a, const Input& b);
Expr multiply_high(const Input& a, const Input& b);
/// The neighbour of `x` in the direction of `target`, or `target` if the two are equal.
Expr next_after(const Input& x, const Input& target);
/// The n-th derivative of digamma. `n` is a whole number of the type of `x`.
Expr polygamma(const Input& n, const Input& x);
Expr pow(const Input& base, const Input& exponent);
Expr shift_right_arithmetic(const Input& a, const Input& b);
Expr shift_right_logical(const Input& a, const Input& b);
/// Hurwitz's zeta function: the sum of (q + k)^-s over k = 0, 1, 2, ...
Expr zeta(const Input& s, const Input& q);

/// In the total order, floats run -NaN, -inf, -0, +0, inf, NaN.
Expr compare(Comparison direction, const Input& a, const Input& b, bool total_order = false);
Expr clamp(const Input& lowest, const Input& x, const Input& highest);
Expr select(const Input& condition, const Input& if_true, const Input& if_false);
Expr convert(const Input& x, ElementType type);
Expr reduce_precision(const Input& x, int exponent_bits, int mantissa_bits);

// Rearranging elements.

/// An array of the shape of `like`, with the scalar `value` in every element.
Expr full_like(const Input& like, const Input& value);
Expr bitcast(const Input& x, const Shape& shape);
Expr bitcast_convert(const Input& x, ElementType type);
/// Axis i of `x` becomes axis `axes[i]`. Without `axes`, the last axes line up as in NumPy.
Expr broadcast(const Input& x, const Dims& dims, Dims axes = {});
Expr concatenate(const std::vector<Input>& pieces, int64_t axis);
Expr pad(const Input& x, const Input& fill, Dims low, Dims high, Dims interior = {});
Expr reshape(const Input& x, const Dims& dims);
Expr reverse(const Input& x, Dims axes);
Expr slice(const Input& x, Dims starts, Dims limits, Dims strides = {});
Expr transpose(const Input& x, Dims permutation);
Expr dynamic_slice(const Input& x, const std::vector<Input>& starts, Dims sizes);
Expr dynamic_update_slice(const Input& x, const Input& update, const std::vector<Input>& starts);

// Ops that take code. A function is called once, to build a region. The functions of reductions,
// sort, scatter and map work on scalars, and may use constants from outside but no other values.
// To work on several arrays at once, pass a tuple of them; the function then gets tuples.

using UnaryFunction = std::function<Expr(const Expr&)>;
using BinaryFunction = std::function<Expr(const Expr&, const Expr&)>;

/// Each list has an entry for each axis, or is empty for no striding, padding or dilation.
struct Window {
  Dims size = {};
  Dims strides = {};
  Dims pad_low = {};
  Dims pad_high = {};
  Dims base_dilation = {};
  Dims window_dilation = {};
};

Expr map(const Input& x, const UnaryFunction& function);
Expr reduce(const Input& x, const Input& initial, Dims axes, const BinaryFunction& combine);
Expr reduce_window(const Input& x, const Input& initial, const Window& window,
                   const BinaryFunction& combine);
Expr select_and_scatter(const Input& x, const Input& source, const Input& initial,
                        const Window& window, const BinaryFunction& prefer_first,
                        const BinaryFunction& combine);
/// Stable.
Expr sort(const Input& x, int64_t axis, const BinaryFunction& less);
/// The tuple (values, s32 positions), along the last axis.
Expr top_k(const Input& x, int64_t k, bool largest = true);

/// The dimension numbers of gather and scatter, with HLO's names beside them.
struct IndexAxes {
  Dims window = {};         ///< offset_dims, update_window_dims
  Dims collapsed = {};      ///< collapsed_slice_dims, inserted_window_dims
  Dims index_map = {};      ///< start_index_map, scatter_dims_to_operand_dims
  Dims operand_batch = {};  ///< operand_batching_dims, input_batching_dims
  Dims index_batch = {};    ///< start_indices_batching_dims, scatter_indices_batching_dims
  /// index_vector_dim; by default the last axis of the indices.
  std::optional<int64_t> index_vector = {};
};

Expr gather(const Input& x, const Input& indices, const IndexAxes& axes, Dims slice_sizes);
Expr scatter(const Input& x, const Input& indices, const Input& updates, const IndexAxes& axes,
             const BinaryFunction& combine);

// Linear algebra, signals, networks and random bits.

struct DotOptions {
  Dims lhs_contracting = {};
  Dims rhs_contracting = {};
  Dims lhs_batch = {};
  Dims rhs_batch = {};
  Precision lhs_precision = Precision::Default;
  Precision rhs_precision = Precision::Default;
  /// By default that of the left operand.
  std::optional<ElementType> result_type = {};
};

/// Sums over the last axis of `lhs` and the first of `rhs`.
Expr dot(const Input& lhs, const Input& rhs, Precision precision = Precision::Default);
Expr dot_general(const Input& lhs, const Input& rhs, const DotOptions& options);

struct ConvolutionOptions {
  /// Over the spatial axes. The size may be left to the kernel.
  Window window = {};
  /// 1 for each spatial axis along which the kernel is reversed.
  Dims reversal = {};
  /// Where the batch, the features and the spatial axes are; by default in that order.
  Dims input_axes = {};
  /// Where the output features, the input features and the spatial axes are; likewise.
  Dims kernel_axes = {};
  Dims output_axes = {};
  int64_t feature_groups = 1;
  int64_t batch_groups = 1;
  Precision lhs_precision = Precision::Default;
  Precision rhs_precision = Precision::Default;
  std::optional<ElementType> result_type = {};
};

Expr convolution(const Input& input, const Input& kernel, const ConvolutionOptions& options = {});

struct TriangularSolveOptions {
  bool left_side = true;
  bool lower = true;
  bool unit_diagonal = false;
  Transposition transpose_a = Transposition::None;
};

Expr cholesky(const Input& a, bool lower = true);
Expr triangular_solve(const Input& a, const Input& b, const TriangularSolveOptions& options = {});

// These factor f32, f64 and complex matrices. ops.def describes their results.

/// The tuple (factors, s32 pivots, s32 permutation).
Expr lu(const Input& a);
/// The tuple (R and the reflectors, taus).
Expr qr(const Input& a);
/// Q, from the results of `qr`.
Expr householder_product(const Input& reflectors, const Input& taus);
/// The tuple (eigenvectors, ascending eigenvalues).
Expr eigh(const Input& a, bool lower = true);
/// The tuple (descending singular values, U, V^H).
Expr svd(const Input& a, bool full_matrices = false);
Expr singular_values(const Input& a);

Expr fft(const Input& x, FftKind kind, Dims lengths);

Expr batch_norm_inference(const Input& x, const Input& scale, const Input& offset,
                          const Input& mean, const Input& variance, double epsilon,
                          int64_t feature_axis);
/// The tuple (output, mean, variance).
Expr batch_norm_training(const Input& x, const Input& scale, const Input& offset, double epsilon,
                         int64_t feature_axis);
/// The tuple of the gradients of (x, scale, offset).
Expr batch_norm_grad(const Input& x, const Input& scale, const Input& mean, const Input& variance,
                     const Input& output_grad, double epsilon, int64_t feature_axis);

/// The tuple (next state, bits).
Expr rng_bit_generator(RngAlgorithm algorithm, const Input& state, const Shape& shape);

// Tuples and control flow. These functions may use any value from outside.

/// A number among the elements keeps its C++ type.
Expr tuple(const std::vector<Input>& elements);
Expr copy(const Input& x);
Expr optimization_barrier(const Input& x);
Expr add_dependency(const Input& x, const Input& token);
/// Ends the run with an Error that has this message and the caller's line, unless `condition`, a
/// pred[], is true. Returns a token.
Expr check(const Input& condition, std::string message);

using Branch = std::function<Expr()>;

Expr call(const Input& argument, const UnaryFunction& function);
Expr fusion(const Input& argument, const UnaryFunction& function);
/// A true pred picks the first of two branches. An s32 out of range picks the last.
Expr conditional(const Input& selector, const std::vector<Branch>& branches);
Expr while_loop(const Input& initial, const UnaryFunction& condition, const UnaryFunction& body);

}  // namespace tenfold
