#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

// Which pixels a resize reads along one axis, and with what weights. Positions are worked out in
// f32 with TensorFlow's order of operations, since their rounding decides which pixel is read.
namespace tenfold::tensorflow {

struct Tap {
  int64_t position;
  float weight;
};

/// For each pixel of the result, the terms of its weighted sum.
using Taps = std::vector<std::vector<Tap>>;

struct ResizedAxis {
  int64_t source_size;
  int64_t size;
  bool align_corners = false;
  bool half_pixel_centers = false;
};

/// One for each pixel.
Taps nearest_taps(const ResizedAxis& axis);
/// Two for each pixel.
Taps linear_taps(const ResizedAxis& axis);
Taps cubic_taps(const ResizedAxis& axis);
Taps area_taps(const ResizedAxis& axis);

/// A source position p lands at p * scale + translation.
struct Filter {
  std::string_view kernel;
  bool antialias;
  float scale;
  float translation;
};

Taps filter_taps(const ResizedAxis& axis, const Filter& filter);

/// Those of the gradient, which has `source_size` pixels.
Taps transposed(const Taps& taps, int64_t source_size);

}  // namespace tenfold::tensorflow
