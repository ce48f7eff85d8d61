#pragma once

#include <complex>
#include <vector>

#include "cpu/emit/flat_array.h"

// The tables of an FFT that are computed at compile time: twiddle factors and Bluestein's chirps.
namespace tenfold::cpu {

using ComplexNumbers = std::vector<std::complex<double>>;

/// The powers of exp(-2 pi i / order), rounded from long double and exact at the quarter turns.
class RootsOfUnity {
 public:
  explicit RootsOfUnity(int64_t order);

  std::complex<double> operator[](int64_t power) const;

 private:
  int64_t order_;
  /// A root is the product of a coarse and a fine one, so only O(sqrt(order)) sines are computed.
  std::vector<std::complex<long double>> fine_;
  std::vector<std::complex<long double>> coarse_;
};

/// exp(-pi i k^2 / length), for each k below the length.
ComplexNumbers chirp(int64_t length);

/// What a spectrum of `padded_length` is multiplied by to convolve its signal with the chirp's
/// conjugate, the inverse transform's scale included.
ComplexNumbers chirp_filter(const ComplexNumbers& chirp, int64_t padded_length);

/// The numbers as read-only data of a complex type.
FlatArray constant_table(kernel::Builder& builder, ElementType type, const ComplexNumbers& numbers);

}  // namespace tenfold::cpu
