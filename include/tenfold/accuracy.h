#pragma once

#include <complex>
#include <cstdint>
#include <functional>
#include <limits>
#include <optional>
#include <span>
#include <string>
#include <type_traits>
#include <variant>
#include <vector>

#include "tenfold/builder.h"
#include "tenfold/executable.h"

// Measuring the error of compiled code:
//
//   const accuracy::Report report = accuracy::measure(
//       [](const Expr& x) { return exp(x); }, ElementType::F32,
//       accuracy::Reference::in_double([](double x) { return std::exp(x); }));
namespace tenfold::accuracy {

/// Holds an element of any type exactly, and has at least 11 bits more than an f64.
using Number = std::complex<long double>;

/// An elementwise function of one array, or of two of the same type.
using Computation =
    std::variant<std::function<Expr(const Expr&)>, std::function<Expr(const Expr&, const Expr&)>>;

/// The right results, not rounded to their type. It is called from many threads at once.
struct Reference {
  /// The fast kind, for real results of up to 32 bits. `function` takes one double or two.
  template <typename Function>
  static Reference in_double(Function function) {
    return {.batch = [function](const double* x, const double* y, std::span<double> results) {
      for (size_t i = 0; i < results.size(); ++i) {
        if constexpr (std::is_invocable_v<Function, double>) {
          results[i] = function(x[i]);
        } else {
          results[i] = function(x[i], y[i]);
        }
      }
    }};
  }
  /// For any type. The second operand of a unary computation is zero.
  static Reference in_long_double(std::function<Number(Number, Number)> function) {
    return {.single = std::move(function)};
  }

  // For Tenfold's own use.
  std::function<void(const double*, const double*, std::span<double>)> batch = {};
  std::function<Number(Number, Number)> single = {};
};

/// A result passes if it is within any of these. An infinite bound accepts even a NaN.
struct Tolerance {
  /// An ULP is the spacing of the result's type at the right result's magnitude.
  double ulps = 0;
  double absolute = 0;
  double relative = 0;
};

/// What is accepted from an implementation that flushes subnormal numbers.
enum class Flushes : uint8_t {
  None,
  /// Zero for a subnormal result. For each combination of subnormal operands and parts, the
  /// result at zero or at the smallest normal number.
  SameSign,
  EitherSign,  ///< The same, and the zeros may have the other sign.
};

/// One input and what came of it. The literals are scalars.
struct Sample {
  /// Operands that a flushing implementation may have used instead.
  struct Substitute {
    std::vector<Literal> operands;
    Literal expected;
  };

  int64_t index = 0;
  std::vector<Literal> operands;
  Literal expected;  ///< The reference's result, rounded.
  Literal actual;
  /// From the unrounded result. Infinite for a wrong NaN, infinity or sign of zero.
  double ulps = 0;
  std::vector<Substitute> substitutes;

  /// Several lines, with the digits and the bits of each number.
  std::string to_string() const;
};

struct Options {
  /// Its `threads` also share the inputs.
  CompileOptions compile = {};

  /// Tries chosen values, crossed, and then so many seeded ones. By default, operands of up to 32
  /// bits in all are tried whole, in the order of their bits, and others get 100,000.
  std::optional<int64_t> samples = {};
  uint64_t seed = 0;
  /// Only the inputs with an index from `begin` up to `end` are tried.
  int64_t begin = 0;
  int64_t end = std::numeric_limits<int64_t>::max();

  /// By default 0 ULP for integers, 0.501 below 32 bits, 1 for f32 and f64, and 4 if complex.
  std::optional<Tolerance> tolerance = {};
  /// Asked about the operands of each result that misses `tolerance`, from many threads at once.
  std::function<Tolerance(Number, Number)> wider_tolerance = {};
  bool strict_signed_zeros = true;
  /// At least SameSign if `compile` flushes.
  Flushes flushes = Flushes::None;

  int64_t mismatches_kept = 10;
  /// Both are called on the caller's thread. The first gets every mismatch, in order.
  std::function<void(const Sample&)> on_mismatch = {};
  std::function<void(int64_t done, int64_t total)> on_progress = {};
};

/// It does not depend on the number of threads.
struct Report {
  /// The first operand, or its magnitude if it is complex, and the error there.
  struct Point {
    double input = 0;
    double ulps = 0;
  };

  Tolerance tolerance;
  int64_t inputs = 0;
  int64_t mismatches = 0;
  /// The mismatches that are a wrong NaN, infinity or sign of zero.
  int64_t wrong_special_values = 0;
  /// The results that passed only by `wider_tolerance` or `flushes`.
  int64_t excused = 0;
  std::vector<Sample> first_mismatches;
  /// The first with the largest finite error, among those not excused.
  std::optional<Sample> worst;
  /// The largest error in each eighth of a binade, among those not excused, by increasing input.
  std::vector<Point> profile;
};

/// Compiles `computation` for operands of `type`, and compares its results with the reference's.
Report measure(const Computation& computation, ElementType type, const Reference& reference,
               const Options& options = {});

/// Writes an SVG file of error against input.
void write_plot(const std::string& path, const Report& report, const std::string& title);

}  // namespace tenfold::accuracy
