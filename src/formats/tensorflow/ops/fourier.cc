// Fourier transforms over the last axes.

#include <algorithm>

#include "formats/tensorflow/ops/arrays.h"
#include "ir/element_type.h"
#include "support/numbers.h"

namespace tenfold::tensorflow {
namespace {

using enum FftKind;

// What one fft op can transform.
constexpr int64_t kMaxAxes = 3;

bool is_real(FftKind kind) {
  return kind == Real || kind == InverseReal;
}

// Crops the last axes to what a transform of these lengths reads, or pads them with zeros.
Expr fitted(const Expr& x, FftKind kind, Dims lengths) {
  for (const int64_t length : lengths) {
    require(length >= 0, "fft_length is {}, but must not be negative", shown_dims(lengths));
  }
  if (kind == InverseReal && lengths.back() > 0) lengths.back() = lengths.back() / 2 + 1;
  const size_t first = x.dims().size() - lengths.size();
  Dims growth(x.dims().size(), 0);
  for (size_t i = first; i < growth.size(); ++i) {
    const int64_t size = x.dims()[i];
    growth[i] = lengths[i - first] - size;
    require(growth[i] <= 0 || size == 0 || !is_real(kind),
            "Input dimension {} must have length of at least {} but got: {}", i, lengths[i - first],
            size);
  }
  return pad(x, 0, Dims(growth.size(), 0), growth);
}

// A complex transform of each axis from `first` up to `limit`.
Expr transform_each(Expr x, FftKind kind, int64_t first, int64_t limit) {
  for (int64_t axis = first; axis < limit; ++axis) {
    Dims swap = sequence(x.shape().rank());
    std::swap(swap[axis], swap.back());
    x = transpose(fft(transpose(x, swap), kind, {x.dims()[axis]}), swap);
  }
  return x;
}

Expr transform(const Operation& op, FftKind kind, const Dims& lengths) {
  const Expr x = fitted(op.input(0), kind, lengths);
  if (is_real(kind)) {
    const ElementType real = op.attr.type("Treal", ElementType::F32);
    const ElementType complex = op.attr.type("Tcomplex", ElementType::C64);
    require(is_complex(complex) && real_type(complex) == real, "Wrong types for a real FFT: {}, {}",
            tenfold::to_string(real), tenfold::to_string(complex));
  }
  const int64_t together = std::min(std::ssize(lengths), kMaxAxes);
  const Dims last(lengths.end() - together, lengths.end());
  const int64_t first = x.shape().rank() - std::ssize(lengths);
  const int64_t limit = x.shape().rank() - together;
  if (kind == Forward || kind == Real) {
    return transform_each(fft(x, kind, last), Forward, first, limit);
  }
  return fft(transform_each(x, Inverse, first, limit), kind, last);
}

// The sizes of the input's last axes.
Dims last_sizes(const Operation& op, int64_t count) {
  const Dims dims = op.input(0).dims();
  require(count >= 1 && count <= std::ssize(dims),
          "cannot transform {} axes of an input of rank {}", count, dims.size());
  return {dims.end() - count, dims.end()};
}

Dims given_lengths(const Operation& op, size_t count) {
  require(op.input(1).dims() == Dims{static_cast<int64_t>(count)},
          "fft_length must have shape [{}]", count);
  return op.integers(1);
}

template <FftKind kKind, int64_t kAxes>
Results lower_fixed(const Operation& op) {
  const Dims sizes = last_sizes(op, kAxes);
  return transform(op, kKind, is_real(kKind) ? given_lengths(op, sizes.size()) : sizes);
}

template <FftKind kKind>
Results lower_any(const Operation& op) {
  const Dims axes = op.integers(2);
  const Dims sizes = last_sizes(op, std::ssize(axes));
  const int64_t rank = op.input(0).shape().rank();
  for (int64_t i = 0; i < std::ssize(axes); ++i) {
    require(normal_axis(axes[i], rank) == rank - std::ssize(axes) + i,
            "the axes are {}, but must be the last ones in ascending order", shown_dims(axes));
  }
  return transform(op, kKind, given_lengths(op, sizes.size()));
}

constexpr OpRow kFourierOps[] = {
    {"FFT", lower_fixed<Forward, 1>},         {"FFT2D", lower_fixed<Forward, 2>},
    {"FFT3D", lower_fixed<Forward, 3>},       {"FFTND", lower_any<Forward>},
    {"IFFT", lower_fixed<Inverse, 1>},        {"IFFT2D", lower_fixed<Inverse, 2>},
    {"IFFT3D", lower_fixed<Inverse, 3>},      {"IFFTND", lower_any<Inverse>},
    {"IRFFT", lower_fixed<InverseReal, 1>},   {"IRFFT2D", lower_fixed<InverseReal, 2>},
    {"IRFFT3D", lower_fixed<InverseReal, 3>}, {"IRFFTND", lower_any<InverseReal>},
    {"RFFT", lower_fixed<Real, 1>},           {"RFFT2D", lower_fixed<Real, 2>},
    {"RFFT3D", lower_fixed<Real, 3>},         {"RFFTND", lower_any<Real>},
};

}  // namespace

OpRows fourier_ops() {
  return kFourierOps;
}

}  // namespace tenfold::tensorflow
