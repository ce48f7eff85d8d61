#include "cpu/emit/fft/transform.h"

#include <algorithm>
#include <bit>

#include "cpu/emit/fft/butterfly.h"
#include "cpu/emit/fft/tables.h"
#include "cpu/emit/lines.h"
#include "cpu/tuning.h"
#include "ir/element_type.h"
#include "support/numbers.h"

namespace tenfold::cpu {
namespace {

using kernel::Builder;

/// The radix of each pass. They multiply to the length unless it has a large prime factor. Powers
/// of two come first, as the first pass's results are the ones that need interleaving.
Dims radices_of(int64_t length) {
  Dims radices;
  while (length % 2 == 0) {
    const int twos = std::countr_zero<uint64_t>(length);
    radices.push_back(twos == 4 ? 4 : 1 << std::min(twos, 3));
    length /= radices.back();
  }
  for (int64_t factor = 3; factor <= tuning::kLargestRadix; factor += 2) {
    for (; length % factor == 0; length /= factor) radices.push_back(factor);
  }
  return radices;
}

int64_t padded_length_for(int64_t length) {
  if (product(radices_of(length)) == length) return length;
  const int64_t least = 2 * length - 1;
  const auto eighth = static_cast<int64_t>(std::bit_ceil<uint64_t>(least) / 8);
  for (int64_t eighths : {5, 6}) {
    if (eighths * eighth >= least) return eighths * eighth;
  }
  return 8 * eighth;
}

/// Covers `count` positions in steps of `size`. The last step may go over some of them again,
/// which saves code for what is left over.
void for_each_step(Builder& builder, int64_t count, int64_t size,
                   FunctionRef<void(const Index&)> body) {
  for_each_index(builder, 0, ceil_div(count, size),
                 [&](const Index& step) { body(clamp(builder, step * size, 0, count - size)); });
}

/// One pass's twiddle factors: a row for each output of the butterfly but the first, with each
/// group's factor repeated `copies` times.
ComplexNumbers twiddles(int64_t radix, int64_t groups, int64_t copies) {
  const RootsOfUnity roots(radix * groups);
  ComplexNumbers numbers;
  numbers.reserve((radix - 1) * groups * copies);
  for (int64_t output = 1; output < radix; ++output) {
    for (int64_t group = 0; group < groups; ++group) {
      numbers.insert(numbers.end(), copies, roots[output * group]);
    }
  }
  return numbers;
}

Elements interleave_elements(Elements elements, int chunk) {
  for (kernel::Value Element::* part : {&Element::re, &Element::im}) {
    kernel::Values vectors;
    for (const Element& element : elements) vectors.push_back(element.*part);
    vectors = interleave(std::move(vectors), chunk);
    for (size_t i = 0; i < elements.size(); ++i) elements[i].*part = vectors[i];
  }
  return elements;
}

}  // namespace

Transform::Transform(const Job& job, ElementType type, int64_t length, int width)
    : builder_(job.builder()),
      type_(type),
      length_(length),
      padded_length_(padded_length_for(length)),
      width_(width),
      lanes_(lanes_for(builder_, byte_width(real_type(type)))),
      input_(job, type, (padded_length_ + 1) * width),
      spare_(job, type, (padded_length_ + 1) * width) {}

FlatArray Transform::run() const {
  return padded_length_ == length_ ? run_passes() : run_as_convolution();
}

void Transform::for_each_element(int64_t begin, int64_t end,
                                 FunctionRef<void(const Index&)> body) const {
  for_each_vector(builder_, end - begin, width_ == 1 ? lanes_ : 1,
                  [&](const Index& distance) { body(distance + begin); });
}

Index Transform::place(const Index& k, int signals) const {
  return k * width_ + Index::lane_numbers(signals);
}

void Transform::clear(int64_t begin, int64_t end) const {
  for_each_element(begin, end,
                   [&](const Index& k) { input_.write(place(k), element_of(builder_, type_, 0)); });
}

// The passes are a function of their own, which all uses of one length share.
const FlatArray& Transform::run_passes() const {
  const FlatArray* from = &input_;
  const FlatArray* to = &spare_;
  builder_.outline("fft", [&] {
    int64_t done = 1;
    for (int64_t radix : radices_of(padded_length_)) {
      run_pass(*from, *to, radix, done);
      std::swap(from, to);
      done *= radix;
    }
  });
  return *from;
}

// Stockham's pass reads an array [radix, groups, stride] and writes [groups, radix, stride]. While
// the stride is shorter than a vector, one vector spans several groups.
void Transform::run_pass(const FlatArray& from, const FlatArray& to, int64_t radix,
                         int64_t done) const {
  const int64_t groups = padded_length_ / done / radix;
  const int64_t stride = done * width_;
  const int chunk = static_cast<int>(std::min<int64_t>(stride, lanes_));
  const int together = static_cast<int>(std::min<int64_t>(lanes_ / chunk, groups));
  const Index lanes = Index::lane_numbers(together * chunk);
  const int64_t copies = together > 1 ? stride : 1;
  const FlatArray factors = constant_table(builder_, type_, twiddles(radix, groups, copies));

  for_each_step(builder_, groups, together, [&](const Index& group) {
    for_each_step(builder_, stride, chunk, [&](const Index& first) {
      Elements x;
      for (int64_t k = 0; k < radix; ++k) {
        x.push_back(from.read((group + k * groups) * stride + first + lanes));
      }
      x = butterfly(x);
      for (int64_t k = 1; k < radix && groups > 1; ++k) {
        const Index factor = (group + (k - 1) * groups) * copies + (together > 1 ? lanes : 0);
        x[k] = product_of(x[k], factors.read(factor));
      }
      x = interleave_elements(std::move(x), chunk);
      for (int64_t k = 0; k < radix; ++k) {
        to.write((group * radix + k * together) * stride + first + lanes, x[k]);
      }
    });
  });
}

// Bluestein's algorithm: between two multiplications by a chirp, the transform is a convolution,
// which can be done at any length that is long enough.
FlatArray Transform::run_as_convolution() const {
  const ComplexNumbers numbers = chirp(length_);
  const FlatArray chirps = constant_table(builder_, type_, numbers);
  const FlatArray filter = constant_table(builder_, type_, chirp_filter(numbers, padded_length_));
  const auto multiply = [&](const FlatArray& from, const FlatArray& factors, int64_t count,
                            const FlatArray& to) {
    for_each_element(0, count, [&](const Index& k) {
      to.write(place(k), product_of(from.read(place(k)), factors.read(k)));
    });
  };
  multiply(input_, chirps, length_, input_);
  clear(length_, padded_length_);
  // The second transform is the inverse, by swapping real and imaginary parts before and after.
  multiply(run_passes(), filter, padded_length_, input_.with_parts_swapped());
  multiply(run_passes().with_parts_swapped(), chirps, length_, input_);
  return input_;
}

}  // namespace tenfold::cpu
