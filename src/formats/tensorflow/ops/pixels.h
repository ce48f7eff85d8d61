#pragma once

#include "formats/tensorflow/ops/arrays.h"

// What the ops on images share. Their axes are batch, height, width and channels.
namespace tenfold::tensorflow {

constexpr int64_t kHeightAxis = 1;
constexpr int64_t kWidthAxis = 2;

/// The positive height and width that input `index` holds.
inline Dims image_size(const Operation& op, int64_t index) {
  op.input_of_rank(index, 1);
  Dims size = op.integers(index);
  require(size.size() == 2 && size[0] > 0 && size[1] > 0,
          "the size is {}, but must be a positive height and width", shown_dims(size));
  return size;
}

inline void require_pixels(const Dims& images) {
  require(images.size() == 4 && images[kHeightAxis] > 0 && images[kWidthAxis] > 0,
          "the images are {}, but must have rank 4 and a positive height and width",
          shown_dims(images));
}

/// Gives `a` exactly wherever `b` equals it, which a weighted sum would not.
inline Expr blend(const Expr& a, const Expr& b, const Expr& fraction) {
  return a + (b - a) * fraction;
}

}  // namespace tenfold::tensorflow
