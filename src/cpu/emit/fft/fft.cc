// The four kinds of Fourier transform, as complex forward transforms along one axis at a time.

#include <algorithm>

#include "cpu/emit/fft/butterfly.h"
#include "cpu/emit/fft/tables.h"
#include "cpu/emit/fft/transform.h"
#include "cpu/emit/lines.h"
#include "cpu/tuning.h"
#include "ir/element_type.h"
#include "support/numbers.h"

namespace tenfold::cpu {
namespace {

using kernel::Builder;
using Source = FunctionRef<Element(const Point&)>;

/// A transform of every line along one axis.
struct AxisTransform {
  FftKind kind;
  int64_t axis;
  int64_t length;

  /// An even number of reals is transformed as half as many complex numbers.
  bool pairs_reals() const {
    return (kind == FftKind::Real || kind == FftKind::InverseReal) && length % 2 == 0;
  }
  int64_t complex_length() const { return pairs_reals() ? length / 2 : length; }
};

ElementType complex_type_of(const Job& job) {
  return complex_type(real_type(job.node().shape().type()));
}

/// Transforms some lines that are neighbours, one in each lane of `start`.
class Signals {
 public:
  Signals(const Job& job, const AxisTransform& step, const Point& start, int width, Source source,
          Storage& target)
      : builder_(job.builder()),
        type_(complex_type_of(job)),
        step_(step),
        start_(start),
        count_(lanes_of(start)),
        source_(source),
        target_(target),
        half_(step.length / 2),
        transform_(job, type_, step.complex_length(), width) {}

  void emit() {
    switch (step_.kind) {
      case FftKind::Forward:
        load(transform_.input(), step_.length);
        return store(transform_.run(), step_.length, 1);
      case FftKind::Inverse:
        load(inverse_input(), step_.length);
        return store(run_inverse(), step_.length, 1 / static_cast<double>(step_.length));
      case FftKind::Real:
        if (step_.pairs_reals()) return from_pairs();
        load(transform_.input(), step_.length);
        return store(transform_.run(), half_ + 1, 1);
      case FftKind::InverseReal: return step_.pairs_reals() ? to_pairs() : to_odd_reals();
    }
  }

 private:
  // The inverse FFT, but for its scale, is a forward FFT with the real and imaginary parts swapped
  // before and after.
  FlatArray inverse_input() const { return transform_.input().with_parts_swapped(); }
  FlatArray run_inverse() const { return transform_.run().with_parts_swapped(); }

  Index place(const Index& k) const { return transform_.place(k, count_); }
  Element read(const Index& k) const { return source_(moved_to(start_, step_.axis, k)); }

  void write(const Index& k, const Element& element, double scale) {
    target_.write(builder_, moved_to(start_, step_.axis, k),
                  element.map([&](kernel::Value part) { return part * scale; }));
  }

  Element as_complex(kernel::Value re) const { return {re, element_of(builder_, type_, 0).im}; }

  void load(const FlatArray& to, int64_t count) const {
    transform_.for_each_element(0, count, [&](const Index& k) {
      const Element element = read(k);
      to.write(place(k), element.is_complex() ? element : as_complex(element.re));
    });
  }

  void store(const FlatArray& from, int64_t count, double scale) {
    transform_.for_each_element(0, count, [&](const Index& k) {
      const Element element = from.read(place(k));
      write(k, is_complex(target_.type) ? element : Element{element.re}, scale);
    });
  }

  /// Reals 2k and 2k + 1, for each lane of `k`.
  static Index both_of_pairs(const Index& k) {
    return k.uniform_part() * 2 + Index::lane_numbers(2 * k.lanes());
  }

  Element read_pair(const Index& k) const {
    const int lanes = k.lanes();
    if (lanes == 1) return {read(k * 2).re, read(k * 2 + 1).re};
    const kernel::Value reals = splat(read(both_of_pairs(k)).re, 2 * lanes);
    return {slice_lanes(reals, 0, lanes, 2), slice_lanes(reals, 1, lanes, 2)};
  }

  void write_pair(const Index& k, const Element& pair, double scale) {
    if (k.lanes() > 1) {
      return write(both_of_pairs(k), {concat_lanes(interleave({pair.re, pair.im}, 1))}, scale);
    }
    write(k * 2, {pair.re}, scale);
    write(k * 2 + 1, {pair.im}, scale);
  }

  /// The split step of a real FFT, which converts between the spectrum of n reals and that of the n
  /// / 2 complex numbers they were paired into. In either direction, with m =
  /// conj(from[n / 2 - k]), element k is m + weight[k] * (from[k] - m).
  void blend_mirrored(const FlatArray& from, int64_t count,
                      FunctionRef<void(const Index&, const Element&)> sink) const {
    const RootsOfUnity roots(step_.length);
    ComplexNumbers numbers(count);
    for (int64_t k = 0; k < count; ++k) {
      const std::complex<double> weight = (1.0 - std::complex<double>(0, 1) * roots[k]) / 2.0;
      numbers[k] = step_.kind == FftKind::Real ? weight : std::conj(weight);
    }
    const FlatArray weights = constant_table(builder_, type_, numbers);
    transform_.for_each_element(0, count, [&](const Index& k) {
      Element mirrored = from.read(place(Index(half_) - k));
      mirrored.im = -mirrored.im;
      const Element difference = difference_of(from.read(place(k)), mirrored);
      sink(k, multiply_accumulate(type_, weights.read(k), difference, mirrored));
    });
  }

  void from_pairs() {
    transform_.for_each_element(
        0, half_, [&](const Index& k) { transform_.input().write(place(k), read_pair(k)); });
    const FlatArray spectrum = transform_.run();
    spectrum.write(place(half_), spectrum.read(place(0)));
    blend_mirrored(spectrum, half_ + 1, [&](const Index& k, const Element& x) { write(k, x, 1); });
  }

  void to_pairs() {
    const FlatArray& spectrum = transform_.spare();
    load(spectrum, half_ + 1);
    for (int64_t k : {int64_t{0}, half_}) {
      spectrum.write(place(k), as_complex(spectrum.read(place(k)).re));
    }
    blend_mirrored(spectrum, half_,
                   [&](const Index& k, const Element& z) { inverse_input().write(place(k), z); });
    const FlatArray pairs = run_inverse();
    transform_.for_each_element(0, half_, [&](const Index& k) {
      write_pair(k, pairs.read(place(k)), 1 / static_cast<double>(half_));
    });
  }

  /// The inverse real FFT of odd length. The missing half of the spectrum would add the conjugate
  /// of what the given half yields, so this halves the DC term and takes twice the real part.
  void to_odd_reals() {
    const FlatArray spectrum = inverse_input();
    load(spectrum, half_ + 1);
    spectrum.write(place(0), as_complex(spectrum.read(place(0)).re * 0.5));
    transform_.clear(half_ + 1, step_.length);
    store(run_inverse(), step_.length, 2 / static_cast<double>(step_.length));
  }

  Builder& builder_;
  ElementType type_;
  AxisTransform step_;
  const Point& start_;
  int count_;
  Source source_;
  Storage& target_;
  int64_t half_;
  Transform transform_;
};

/// Lines are read whole before they are written, so the target may be the source.
void transform_axis(const Job& job, Box box, const AxisTransform& step, Source source,
                    Storage& target) {
  const int lanes = lanes_for(job.builder(), byte_width(real_type(complex_type_of(job))));
  const bool is_contiguous = product(std::span(box.dims).subspan(step.axis + 1)) == 1;
  box.dims[step.axis] = 1;
  // The innermost axis that fills the most lanes.
  int64_t across = step.axis;
  int64_t width = 1;
  if (!is_contiguous || step.complex_length() < tuning::kSignalVectors * lanes) {
    for (int64_t axis = box.rank() - 1; axis >= 0 && width < lanes; --axis) {
      if (box.dims[axis] <= width) continue;
      across = axis;
      width = std::min<int64_t>(box.dims[axis], lanes);
    }
  }
  Dims tile(box.rank(), 1);
  tile[across] = width;
  for_each_tile(job.builder(), box, tile, [&](const Box& lines) {
    const Index neighbours = Index::lane_numbers(static_cast<int>(lines.dims[across]));
    const Point start = moved_to(lines.start, across, lines.start[across] + neighbours);
    Signals(job, step, start, static_cast<int>(width), source, target).emit();
  });
}

}  // namespace

void emit_fft(const Job& job) {
  const Node& node = job.node();
  const auto kind = node.attributes.choice<FftKind>(Attr::FftKind);
  const Dims& lengths = node.attributes.list(Attr::FftLength);
  const int64_t last = job.box.rank() - 1;
  const AxisTransform innermost{kind, last, lengths.back()};

  // Each step but the first reads the complex array that the one before it wrote.
  std::vector<AxisTransform> steps;
  const bool is_inverse = kind == FftKind::Inverse || kind == FftKind::InverseReal;
  for (int64_t axis = job.box.rank() - std::ssize(lengths); axis < last; ++axis) {
    steps.push_back({is_inverse ? FftKind::Inverse : FftKind::Forward, axis, job.box.dims[axis]});
  }
  Box box = job.box;
  Storage between = job.outputs[0];
  if (kind == FftKind::InverseReal && !steps.empty()) {
    const ElementType type = node.operands[0].type();
    box.dims[last] = node.operands[0].dims()[last];
    between = Storage::of_box(job.scratch(product(box.dims) * byte_width(type)), type, box);
  }
  steps.insert(kind == FftKind::InverseReal ? steps.end() : steps.begin(), innermost);

  for (size_t i = 0; i < steps.size(); ++i) {
    const auto source = [&](const Point& point) {
      return i == 0 ? job.evaluator()(node.operands[0], point) : between.read(job.builder(), point);
    };
    transform_axis(job, box, steps[i], source, i + 1 == steps.size() ? job.outputs[0] : between);
  }
}

}  // namespace tenfold::cpu
