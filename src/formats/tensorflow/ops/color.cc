// Colour spaces and adjustments. A hue is measured here in sixths of a turn.

#include "formats/tensorflow/ops/arrays.h"

namespace tenfold::tensorflow {
namespace {

// The three channels of input 0, each with a last axis of one.
Exprs channels(const Operation& op, int64_t least_rank) {
  const Expr images = widened(op.input(0));
  const int64_t rank = images.shape().rank();
  require(rank >= least_rank && images.dims().back() == 3,
          "the images are {}, but must have rank {} or more and 3 channels",
          shown_dims(images.dims()), least_rank);
  Exprs planes;
  Dims starts(rank, 0);
  Dims limits = images.dims();
  for (int64_t i = 0; i < 3; ++i) {
    starts.back() = i;
    limits.back() = i + 1;
    planes.push_back(slice(images, starts, limits));
  }
  return planes;
}

Expr interleaved(const Operation& op, const Exprs& planes) {
  return convert(concatenate(as_inputs(planes), planes[0].shape().rank() - 1), op.input(0).type());
}

struct Color {
  Expr hue;
  Expr value;   ///< The largest of red, green and blue.
  Expr chroma;  ///< The largest less the smallest.

  Expr saturation() const { return select(value > 0, chroma / value, 0); }
};

Color from_rgb(const Exprs& rgb) {
  const Expr& red = rgb[0];
  const Expr& green = rgb[1];
  const Expr& blue = rgb[2];
  const Expr value = maximum(maximum(red, green), blue);
  const Expr chroma = value - minimum(minimum(red, green), blue);
  const auto by_largest = [&](const Input& if_red, const Input& if_green, const Input& if_blue) {
    return select(red == value, if_red, select(green == value, if_green, if_blue));
  };
  const Expr lean = by_largest(green - blue, blue - red, red - green) / chroma;
  const Expr hue = by_largest(select(lean < 0, lean + 6, lean), lean + 2, lean + 4);
  return {select(chroma > 0, hue, 0), value, chroma};
}

// Each channel falls short of the value by a share of the chroma that the hue decides.
Exprs to_rgb(const Color& color) {
  const auto channel = [&](const Expr& share) {
    return color.value - color.chroma * clamp(0, share, 1);
  };
  return {channel(2 - abs(color.hue - 3)), channel(abs(color.hue - 2) - 1),
          channel(abs(color.hue - 4) - 1)};
}

Expr amount(const Operation& op) {
  return convert(op.input_of_rank(1, 0), widened(op.input(0)).type());
}

Results lower_rgb_to_hsv(const Operation& op) {
  const Color color = from_rgb(channels(op, 1));
  return interleaved(op, {color.hue / 6, color.saturation(), color.value});
}

Results lower_hsv_to_rgb(const Operation& op) {
  const Exprs hsv = channels(op, 1);
  return interleaved(op, to_rgb({hsv[0] * 6, hsv[2], hsv[1] * hsv[2]}));
}

Results lower_adjust_hue(const Operation& op) {
  Color color = from_rgb(channels(op, 3));
  const Expr turns = amount(op);
  const Expr hue = color.hue + (turns - floor(turns)) * 6;
  color.hue = select(hue >= 6, hue - 6, hue);
  return interleaved(op, to_rgb(color));
}

Results lower_adjust_saturation(const Operation& op) {
  Color color = from_rgb(channels(op, 3));
  color.chroma = clamp(0, color.saturation() * amount(op), 1) * color.value;
  return interleaved(op, to_rgb(color));
}

Results lower_adjust_contrast(const Operation& op) {
  const Expr images = widened(op.input(0));
  const Dims& dims = images.dims();
  const int64_t height = std::ssize(dims) - 3;
  require(height >= 0, "the images are {}, but must have rank 3 or more", shown_dims(dims));
  Dims each_channel = dims;
  each_channel[height] = each_channel[height + 1] = 1;
  const Expr means = sum(op, images, {height, height + 1}) / (dims[height] * dims[height + 1]);
  const Expr mean = broadcast(reshape(means, each_channel), dims);
  return convert((images - mean) * amount(op) + mean, op.input(0).type());
}

constexpr OpRow kColorOps[] = {
    {"AdjustContrastv2", lower_adjust_contrast},
    {"AdjustHue", lower_adjust_hue},
    {"AdjustSaturation", lower_adjust_saturation},
    {"HSVToRGB", lower_hsv_to_rgb},
    {"RGBToHSV", lower_rgb_to_hsv},
};

}  // namespace

OpRows color_ops() {
  return kColorOps;
}

}  // namespace tenfold::tensorflow
