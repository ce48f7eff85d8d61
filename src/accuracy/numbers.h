#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "tenfold/accuracy.h"

// Elements of any type as plain numbers.
namespace tenfold::accuracy {

using Real = long double;
/// The second is zero for a unary computation.
using Operands = std::array<Number, 2>;

/// How many elements the compiled code takes at once. A batch's arrays fit the first cache.
constexpr int64_t kBatch = 1024;

/// Where the numbers of a type lie, or those of its parts. Integers are all 1 apart.
struct Grid {
  explicit Grid(ElementType type);

  /// The spacing at a finite magnitude, as if exponents had no upper limit.
  Real ulp_at(Real magnitude) const;
  /// Halfway from the greatest number to where the next would be.
  Real overflow_threshold() const { return Real{greatest} + Real{greatest_ulp} / 2; }

  double epsilon = 0;
  double least_ulp = 1;
  double greatest_ulp = 1;
  double least_normal = 0;
  double greatest = 0;
  bool has_negative_zero = false;
};

Number number_at(const Literal& array, int64_t position);
/// Rounds to the array's type.
void set_number(Literal& array, int64_t position, Number value);
Literal scalar_of(ElementType type, Number value);

/// Whether a double holds every element of the type.
bool fits_double(ElementType type);

using Doubles = std::array<double, kBatch>;

/// Converts whole batches of a type that fits a double.
class Widener {
 public:
  explicit Widener(ElementType type);

  void widen(const Literal& batch, Doubles& numbers) const;

 private:
  std::vector<double> table_;  ///< By bits, for types of one or two bytes.
};

}  // namespace tenfold::accuracy
