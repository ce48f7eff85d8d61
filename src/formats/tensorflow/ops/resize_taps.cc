#include "formats/tensorflow/ops/resize_taps.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>

#include "formats/tensorflow/errors.h"

namespace tenfold::tensorflow {
namespace {

float to_float(int64_t count) {
  return static_cast<float>(count);
}

// The distance in the source from one pixel of the result to the next.
float stride(const ResizedAxis& axis) {
  const int64_t ends = axis.align_corners && axis.source_size > 1 && axis.size > 1 ? 1 : 0;
  return to_float(axis.source_size - ends) / to_float(axis.size - ends);
}

// Where a pixel of the result lies, if the centres of the source's pixels are the whole numbers.
float source_point(const ResizedAxis& axis, int64_t pixel) {
  if (!axis.half_pixel_centers) return to_float(pixel) * stride(axis);
  return (to_float(pixel) + 0.5F) * stride(axis) - 0.5F;
}

int64_t clamped(const ResizedAxis& axis, float whole_number) {
  return static_cast<int64_t>(std::clamp(whole_number, 0.0F, to_float(axis.source_size - 1)));
}

// Makes the weights add up to one. If they cancel, none is left.
void normalize(std::vector<Tap>& taps) {
  float total = 0;
  for (const Tap& tap : taps) total += tap.weight;
  if (std::abs(total) < 1000 * std::numeric_limits<float>::min()) taps.clear();
  for (Tap& tap : taps) tap.weight *= 1 / total;
}

// The cubics of Mitchell and Netravali. With b = 0 they are those of Keys, whose a is -c.
float cubic(double b, double c, double x) {
  if (x >= 2) return 0;
  const double inner = ((12 - 9 * b - 6 * c) * x + (12 * b + 6 * c - 18)) * x * x + (6 - 2 * b);
  const double outer = (2 - x) * (2 - x) * (2 * b + 6 * c - (b + 6 * c) * x);
  return static_cast<float>((x < 1 ? inner : outer) / 6);
}

template <int kLobes>
float lanczos(float x) {
  if (x > kLobes) return 0;
  if (x <= 1e-3F) return 1;
  const float angle = std::numbers::pi_v<float> * x;
  return kLobes * std::sin(angle) * std::sin(angle / kLobes) / (angle * angle);
}

float box(float x) {
  if (x == 0.5F) return 0.5F;
  return x < 0.5F ? 1 : 0;
}

struct Kernel {
  std::string_view name;
  float radius;
  float (*weight)(float distance);
};

constexpr Kernel kKernels[] = {
    {"lanczos1", 1, lanczos<1>},
    {"lanczos3", 3, lanczos<3>},
    {"lanczos5", 5, lanczos<5>},
    {"gaussian", 1.5F, [](float x) { return x < 1.5F ? std::exp(-2 * x * x) : 0; }},
    {"box", 1, box},
    {"triangle", 1, [](float x) { return std::max(1 - x, 0.0F); }},
    {"keyscubic", 2, [](float x) { return cubic(0, 0.5, x); }},
    {"mitchellcubic", 2, [](float x) { return cubic(1.0 / 3, 1.0 / 3, x); }},
};

const Kernel& kernel_named(std::string_view name) {
  const auto is_same_letter = [](char given, char small) {
    return given == small || (given >= 'A' && given <= 'Z' && given - 'A' + 'a' == small);
  };
  for (const Kernel& kernel : kKernels) {
    if (std::ranges::equal(name, kernel.name, is_same_letter)) return kernel;
  }
  reject("Unrecognized kernel type: {}", name);
}

}  // namespace

Taps nearest_taps(const ResizedAxis& axis) {
  Taps taps(axis.size);
  for (int64_t i = 0; i < axis.size; ++i) {
    const float point = (to_float(i) + (axis.half_pixel_centers ? 0.5F : 0)) * stride(axis);
    taps[i] = {{clamped(axis, axis.align_corners ? std::round(point) : std::floor(point)), 1}};
  }
  return taps;
}

Taps linear_taps(const ResizedAxis& axis) {
  Taps taps(axis.size);
  for (int64_t i = 0; i < axis.size; ++i) {
    const float point = source_point(axis, i);
    const float fraction = point - std::floor(point);
    taps[i] = {{clamped(axis, std::floor(point)), 1 - fraction},
               {clamped(axis, std::ceil(point)), fraction}};
  }
  return taps;
}

// The older modes use a sharper cubic and repeat the edge. The newer leaves out what lies beyond.
Taps cubic_taps(const ResizedAxis& axis) {
  constexpr float kSteps = 1024;  // TensorFlow looks the weights up in a table.
  const double sharpness = axis.half_pixel_centers ? 0.5 : 0.75;
  Taps taps(axis.size);
  for (int64_t i = 0; i < axis.size; ++i) {
    const float point = source_point(axis, i);
    const float base = std::floor(point);
    const float fraction = std::rint((point - base) * kSteps) / kSteps;
    for (const float offset : {-1.0F, 0.0F, 1.0F, 2.0F}) {
      const int64_t position = clamped(axis, base + offset);
      if (axis.half_pixel_centers && to_float(position) != base + offset) continue;
      taps[i].push_back({position, cubic(0, sharpness, std::abs(offset - fraction))});
    }
    if (axis.half_pixel_centers) normalize(taps[i]);
  }
  return taps;
}

Taps area_taps(const ResizedAxis& axis) {
  const float width = stride(axis);
  Taps taps(axis.size);
  for (int64_t i = 0; i < axis.size; ++i) {
    const float start = to_float(i) * width;
    const float end = to_float(i + 1) * width;
    for (auto pixel = static_cast<int64_t>(start); to_float(pixel) < end; ++pixel) {
      const float left = to_float(pixel);
      const bool covers_all = left < start && left + 1 > end;
      const float overlap = covers_all ? width : std::min(left + 1, end) - std::max(left, start);
      taps[i].push_back({clamped(axis, left), overlap / width});
    }
  }
  return taps;
}

Taps filter_taps(const ResizedAxis& axis, const Filter& filter) {
  const Kernel& kernel = kernel_named(filter.kernel);
  require(filter.scale > 0, "the scale is {}, but must be greater than zero", filter.scale);
  const float step = 1 / filter.scale;
  const float origin = -step * filter.translation;
  const float spread = filter.antialias ? std::max(step, 1.0F) : 1;
  const float reach = kernel.radius * spread;

  Taps taps(axis.size);
  for (int64_t i = 0; i < axis.size; ++i) {
    const float centre = (to_float(i) + 0.5F) * step + origin;
    const bool is_inside = centre >= 0 && centre <= to_float(axis.source_size);
    if (!is_inside) continue;
    const int64_t last = clamped(axis, std::floor(centre + reach - 0.5F));
    for (int64_t j = clamped(axis, std::ceil(centre - reach - 0.5F)); j <= last; ++j) {
      const float distance = std::abs(to_float(j) + 0.5F - centre);
      const float weight = kernel.weight(distance * (1 / spread));
      if (weight != 0) taps[i].push_back({j, weight});
    }
    normalize(taps[i]);
  }
  return taps;
}

Taps transposed(const Taps& taps, int64_t source_size) {
  Taps readers(source_size);
  for (int64_t i = 0; i < std::ssize(taps); ++i) {
    for (const Tap& tap : taps[i]) {
      std::vector<Tap>& list = readers[tap.position];
      if (list.empty() || list.back().position != i) list.push_back({i, 0});
      list.back().weight += tap.weight;
    }
  }
  return readers;
}

}  // namespace tenfold::tensorflow
