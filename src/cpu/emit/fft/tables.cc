#include "cpu/emit/fft/tables.h"

#include <cmath>
#include <numbers>

namespace tenfold::cpu {
namespace {

/// A plain Stockham transform, for a length whose factors are small.
ComplexNumbers spectrum_of(ComplexNumbers x) {
  const int64_t length = std::ssize(x);
  const RootsOfUnity roots(length);
  ComplexNumbers next(length);
  for (int64_t stride = 1, radix = 2; stride < length; stride *= radix) {
    while (length / stride % radix != 0) ++radix;
    const int64_t groups = length / stride / radix;
    next.assign(length, 0);
    for (int64_t input = 0; input < radix * groups; ++input) {
      for (int64_t j = 0; j < radix; ++j) {
        const std::complex<double> factor = j == 0 ? 1 : roots[j * input * stride];
        const int64_t output = input % groups * radix + j;
        for (int64_t i = 0; i < stride; ++i) {
          next[output * stride + i] += factor * x[input * stride + i];
        }
      }
    }
    x.swap(next);
  }
  return x;
}

template <typename Real>
FlatArray table_of(kernel::Builder& builder, ElementType type, const ComplexNumbers& numbers) {
  const size_t count = numbers.size();
  std::vector<Real> parts(2 * count);
  for (size_t i = 0; i < count; ++i) {
    parts[i] = static_cast<Real>(numbers[i].real());
    parts[count + i] = static_cast<Real>(numbers[i].imag());
  }
  const kernel::Value data = builder.copy_of_data(std::as_bytes(std::span(parts)));
  return {type, std::ssize(numbers), data, offset(data, count * sizeof(Real))};
}

}  // namespace

RootsOfUnity::RootsOfUnity(int64_t order) : order_(order) {
  const long double unit = -std::numbers::pi_v<long double> / 2 / static_cast<long double>(order);
  const int64_t count = static_cast<int64_t>(std::sqrt(static_cast<double>(order))) + 1;
  for (int64_t i = 0; i < count; ++i) {
    fine_.push_back(std::polar(1.0L, unit * static_cast<long double>(i)));
    coarse_.push_back(std::polar(1.0L, unit * static_cast<long double>(i * count)));
  }
}

std::complex<double> RootsOfUnity::operator[](int64_t power) const {
  const int64_t angle = 4 * (power % order_);
  const int64_t rest = angle % order_;
  std::complex<double> root(coarse_[rest / std::ssize(fine_)] * fine_[rest % std::ssize(fine_)]);
  for (int64_t turns = angle / order_; turns > 0; --turns) root = {root.imag(), -root.real()};
  return root;
}

ComplexNumbers chirp(int64_t length) {
  const RootsOfUnity roots(2 * length);
  ComplexNumbers numbers(length);
  int64_t square = 0;
  for (int64_t k = 0; k < length; ++k) {
    numbers[k] = roots[square];
    square = (square + 2 * k + 1) % (2 * length);
  }
  return numbers;
}

ComplexNumbers chirp_filter(const ComplexNumbers& chirp, int64_t padded_length) {
  ComplexNumbers response(padded_length);
  for (int64_t k = 0; k < std::ssize(chirp); ++k) {
    response[k] = std::conj(chirp[k]) / static_cast<double>(padded_length);
    if (k > 0) response[padded_length - k] = response[k];
  }
  return spectrum_of(std::move(response));
}

FlatArray constant_table(kernel::Builder& builder, ElementType type,
                         const ComplexNumbers& numbers) {
  return type == ElementType::C64 ? table_of<float>(builder, type, numbers)
                                  : table_of<double>(builder, type, numbers);
}

}  // namespace tenfold::cpu
