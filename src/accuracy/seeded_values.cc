#include <cmath>
#include <numbers>

#include "accuracy/values.h"
#include "ir/element_type.h"
#include "support/split_mix.h"

namespace tenfold::accuracy {
namespace {

/// The numbers of one input. A statement draws at most once, or inside braces,
/// since C++ leaves other orders of evaluation open.
class Draw {
 public:
  Draw(const Grid& grid, uint64_t seed, int64_t index)
      : grid_(grid), random_(SplitMix64(SplitMix64(seed).bits() + index).bits()) {}

  /// Of any length, and negative half of the time.
  Real integer(int width) {
    const int length = 1 + below(width);
    const auto magnitude = static_cast<Real>(random_.bits() >> (64 - length));
    return with_any_sign(magnitude);
  }

  double real() {
    switch (below(12)) {
      case 0:
      case 1: return anywhere();
      case 2: return scattered(-30, 30);
      case 3: return scattered(-6, 6);
      case 4: return within(1);
      case 5: return within(6);
      case 6: return within(30);
      case 7: return within(-std::log2(grid_.least_ulp));
      case 8: return near(with_any_sign(1.0));
      case 9: return near(std::round(within(40)) / 2);
      case 10: return std::round(scattered(0, 30)) * (std::numbers::pi / 2);
      default: return near_tie();
    }
  }

  Operands real_pair() {
    const double x = real();
    switch (below(6)) {
      case 0: return {x, real()};
      case 1: return {x, x * scattered(-12, 12)};
      case 2: return {x, std::round(within(40))};
      case 3: return {anywhere(), anywhere()};
      default: return {std::abs(x), logarithm() / std::log(std::abs(x))};
    }
  }

  Number complex() {
    switch (below(8)) {
      case 0: return {anywhere(), anywhere()};
      case 1: return {within(2), within(2)};
      case 2: return {logarithm(), within(9)};
      case 3: return std::polar(1.0, scattered(-20, 2));
      case 4: return std::polar(1.0, scattered(-20, 2)) - 1.0;
      case 5: return of_any_size({within(1), within(1)});
      default: return {real(), real()};
    }
  }

  Operands complex_pair() {
    const Number z = complex();
    switch (below(4)) {
      case 0: return {z, complex()};
      case 1: return {z, Number{within(4), within(4)}};
      case 2: return {z, std::conj(z) * Real{near(1)}};  // Parts of the product cancel.
      default: return {z, Number{logarithm(), within(9)} / std::log(z)};
    }
  }

 private:
  int below(int count) { return static_cast<int>(random_.bits() % count); }
  double within(double limit) { return with_any_sign(limit * random_.fraction()); }

  template <typename T>
  T with_any_sign(T magnitude) {
    return below(2) == 0 ? magnitude : -magnitude;
  }

  /// With an exponent from `low` up to `high`.
  double scattered(int low, int high) {
    const int exponent = low + below(high - low);
    return with_any_sign(std::ldexp(1 + random_.fraction(), exponent));
  }

  double anywhere() {
    return scattered(std::ilogb(grid_.least_ulp), std::ilogb(grid_.greatest) + 1);
  }
  Number of_any_size(Number z) { return z * Real{anywhere()}; }
  double near(double centre) { return centre + scattered(std::ilogb(grid_.epsilon) - 1, 0); }

  /// Of a result anywhere from underflow to overflow.
  double logarithm() { return within(1 - std::log(grid_.least_ulp)); }

  /// A number of few bits or its neighbour, which is hard to round to a narrower type.
  double near_tie() {
    const double whole = std::round(scattered(7, 13));
    const double tie = std::ldexp(whole, below(60) - 45);
    return tie + (below(3) - 1) * static_cast<double>(grid_.ulp_at(std::abs(tie)));
  }

  const Grid& grid_;
  SplitMix64 random_;
};

}  // namespace

Operands seeded_operands(ElementType type, const Grid& grid, int arity, uint64_t seed,
                         int64_t index) {
  Draw draw(grid, seed, index);
  if (is_complex(type)) return arity == 1 ? Operands{draw.complex()} : draw.complex_pair();
  if (is_float(type)) return arity == 1 ? Operands{draw.real()} : draw.real_pair();
  return {draw.integer(info(type).bits), draw.integer(info(type).bits)};
}

}  // namespace tenfold::accuracy
