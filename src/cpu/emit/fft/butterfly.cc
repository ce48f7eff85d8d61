#include "cpu/emit/fft/butterfly.h"

#include <algorithm>
#include <bit>

#include "cpu/emit/fft/tables.h"

namespace tenfold::cpu {
namespace {

using kernel::Values;

Element times_minus_i(const Element& z) {
  return {z.im, -z.re};
}

/// `z * factor + total` for a real factor.
Element add_scaled(const Element& z, double factor, const Element& total) {
  return {multiply_add(z.re, factor, total.re), multiply_add(z.im, factor, total.im)};
}

Element scaled(const Element& z, double factor) {
  return z.map([&](kernel::Value part) { return part * factor; });
}

/// A radix-2 Cooley-Tukey step, which joins the transforms of the even and the odd elements.
Elements even_butterfly(const Elements& x) {
  const int64_t half = std::ssize(x) / 2;
  Elements evens;
  Elements odds;
  for (size_t i = 0; i < x.size(); ++i) (i % 2 == 0 ? evens : odds).push_back(x[i]);
  evens = butterfly(evens);
  odds = butterfly(odds);

  const RootsOfUnity roots(2 * half);
  Elements y(x.size());
  for (int64_t k = 0; k < half; ++k) {
    Element turned = odds[k];
    if (2 * k == half) {
      turned = times_minus_i(turned);
    } else if (k > 0) {
      turned = add_scaled(times_minus_i(turned), -roots[k].imag(), scaled(turned, roots[k].real()));
    }
    y[k] = sum_of(evens[k], turned);
    y[half + k] = difference_of(evens[k], turned);
  }
  return y;
}

/// A direct DFT of odd length. Elements k and n - k share their cosines and, but for the sign,
/// their sines, which saves multiplications.
Elements odd_butterfly(const Elements& x) {
  const int64_t n = std::ssize(x);
  const RootsOfUnity roots(n);
  Elements y(n, x[0]);
  for (int64_t j = 1; j <= n / 2; ++j) {
    y[0] = sum_of(y[0], sum_of(x[j], x[n - j]));
    Element cosines = x[0];
    Element sines;
    for (int64_t k = 1; k <= n / 2; ++k) {
      const std::complex<double> root = roots[j * k];
      const Element difference = difference_of(x[k], x[n - k]);
      cosines = add_scaled(sum_of(x[k], x[n - k]), root.real(), cosines);
      sines = k == 1 ? scaled(difference, root.imag()) : add_scaled(difference, root.imag(), sines);
    }
    y[j] = difference_of(cosines, times_minus_i(sines));
    y[n - j] = sum_of(cosines, times_minus_i(sines));
  }
  return y;
}

/// Interleaves the first or second halves of each `segment` lanes of two vectors.
kernel::Value zip(kernel::Value a, kernel::Value b, int chunk, int segment, int half) {
  std::vector<int> mask;
  for (int lane = 0; lane < a.lanes(); ++lane) {
    const int place = lane % segment / chunk;
    const int source =
        lane - lane % segment + half * segment / 2 + place / 2 * chunk + lane % chunk;
    mask.push_back(place % 2 * a.lanes() + source);
  }
  return shuffle(a, b, std::move(mask));
}

/// Interleaves as if each segment were a vector of its own, by repeated perfect shuffles.
Values interleave_segments(Values vectors, int chunk, int segment) {
  const size_t half = vectors.size() / 2;
  for (size_t done = 1; done <= half; done *= 2) {
    Values zipped;
    for (size_t i = 0; i < half; ++i) {
      zipped.push_back(zip(vectors[i], vectors[half + i], chunk, segment, 0));
      zipped.push_back(zip(vectors[i], vectors[half + i], chunk, segment, 1));
    }
    vectors = std::move(zipped);
  }
  return vectors;
}

}  // namespace

Element sum_of(const Element& a, const Element& b) {
  return {a.re + b.re, a.im + b.im};
}

Element difference_of(const Element& a, const Element& b) {
  return {a.re - b.re, a.im - b.im};
}

Element product_of(const Element& a, const Element& b) {
  return {multiply_add(a.re, b.re, -(a.im * b.im)), multiply_add(a.re, b.im, a.im * b.re)};
}

Elements butterfly(const Elements& x) {
  return x.size() % 2 == 0 ? even_butterfly(x) : odd_butterfly(x);
}

Values interleave(Values vectors, int chunk) {
  // Shuffles that stay within this many bytes are the cheap ones.
  constexpr int kSegmentBytes = 16;
  const int lanes = vectors[0].lanes();
  const int segment = std::min(lanes, kSegmentBytes / vectors[0].type().bytes());
  if (chunk < segment && std::has_single_bit(vectors.size() * lanes)) {
    vectors = interleave_segments(std::move(vectors), chunk, segment);
    chunk = segment;
  }
  Values result;
  Values pieces;
  for (int first = 0; first < lanes; first += chunk) {
    for (kernel::Value vector : vectors) {
      pieces.push_back(slice_lanes(vector, first, chunk));
      if (std::ssize(pieces) * chunk < lanes) continue;
      result.push_back(concat_lanes(pieces));
      pieces.clear();
    }
  }
  return result;
}

}  // namespace tenfold::cpu
