// Resizes and their gradients: along each axis in turn, a weighted sum of gathered rows or columns.

#include <algorithm>

#include "formats/tensorflow/ops/pixels.h"
#include "formats/tensorflow/ops/resize_taps.h"
#include "ir/element_type.h"

namespace tenfold::tensorflow {
namespace {

using enum ElementType;

// Bounds the tables, and keeps every position and half position exact in f32.
constexpr int64_t kMaxSize = int64_t{1} << 22;
constexpr int64_t kMaxTableSize = int64_t{1} << 26;
// Longer sums are reductions.
constexpr int64_t kMaxUnrolledTaps = 16;

using TapRule = Taps (*)(const ResizedAxis& axis);

// The taps for the height and for the width.
struct Plan {
  Taps rows;
  Taps columns;
};

ResizedAxis resized_axis(const Operation& op, const Dims& source, int64_t axis, int64_t size) {
  const ResizedAxis resized = {source[axis], size, op.attr.flag("align_corners"),
                               op.attr.flag("half_pixel_centers")};
  require(!resized.align_corners || !resized.half_pixel_centers,
          "If half_pixel_centers is True, align_corners must be False");
  if (std::max(source[axis], size) > kMaxSize) refuse("an axis has over {} pixels", kMaxSize);
  return resized;
}

template <TapRule kRule>
Plan plan_by(const Operation& op, const Dims& source, const Dims& size) {
  return {kRule(resized_axis(op, source, kHeightAxis, size[0])),
          kRule(resized_axis(op, source, kWidthAxis, size[1]))};
}

Plan plan_filter(const Operation& op, const Dims& source, const Dims& size) {
  const Literal scale = op.constant(2);
  const Literal translation = op.constant(3);
  require(scale.shape() == Shape(F32, {2}) && translation.shape() == scale.shape(),
          "the scale is {} and the translation {}, but each must be f32[2]",
          scale.shape().to_string(), translation.shape().to_string());
  const std::string kernel = op.attr.text("kernel_type", "lanczos3");
  const auto taps = [&](int64_t i) {
    return filter_taps(resized_axis(op, source, kHeightAxis + i, size[i]),
                       {kernel, op.attr.flag("antialias", true), scale.values<float>()[i],
                        translation.values<float>()[i]});
  };
  return {taps(0), taps(1)};
}

using Planner = Plan (*)(const Operation& op, const Dims& source, const Dims& size);

// The k-th tap of every pixel, for each k in a range. Where a pixel has none, the weight is zero.
struct Table {
  Dims positions;
  std::vector<float> weights;

  Table(const Taps& taps, int64_t first, int64_t count) {
    for (int64_t k = first; k < first + count; ++k) {
      for (const std::vector<Tap>& terms : taps) {
        const Tap tap = k < std::ssize(terms) ? terms[k] : Tap{0, 0};
        positions.push_back(tap.position);
        weights.push_back(tap.weight);
      }
    }
  }
};

// Whether the positions are 0 to `size` - 1, each the same number of times in a row.
bool are_repeats(const Dims& positions, int64_t size) {
  if (std::ssize(positions) % size != 0) return false;
  const int64_t repeats = std::ssize(positions) / size;
  for (int64_t i = 0; i < std::ssize(positions); ++i) {
    if (positions[i] != i / repeats) return false;
  }
  return true;
}

Expr take(const Operation& op, const Expr& images, int64_t axis, const Dims& positions) {
  const int64_t count = std::ssize(positions);
  Dims dims = images.dims();
  Dims others = {0, 1, 2, 3};
  if (are_repeats(positions, dims[axis])) {
    Dims split = dims;
    split.insert(split.begin() + axis + 1, count / dims[axis]);
    for (int64_t& other : others) other += other > axis ? 1 : 0;
    dims[axis] = count;
    return reshape(broadcast(images, split, others), dims);
  }
  others.erase(others.begin() + axis);
  dims[axis] = 1;
  return gather(images, integer_array(op, S32, positions, Dims{count, 1}),
                {.window = others, .collapsed = {axis}, .index_map = {axis}}, dims);
}

Expr spread_weights(const Operation& op, const Table& table, const Expr& like, int64_t axis) {
  return broadcast(convert(op.builder().constant(table.weights), like.type()), like.dims(), {axis});
}

// A weight of zero gives zero, even for a pixel that is not finite.
Expr weighted_pixels(const Operation& op, const Expr& images, int64_t axis, const Table& table) {
  const Expr pixels = take(op, images, axis, table.positions);
  const Expr weights = spread_weights(op, table, pixels, axis);
  const bool has_gaps = std::ranges::count(table.weights, 0.0F) > 0;
  return (has_gaps ? select(weights == 0, 0, pixels) : pixels) * weights;
}

Expr weighted_sum(const Operation& op, const Expr& images, int64_t axis, const Taps& taps) {
  int64_t count = 1;
  for (const std::vector<Tap>& terms : taps) count = std::max(count, std::ssize(terms));
  if (count * std::ssize(taps) > kMaxTableSize) refuse("the filter has too many weights");

  if (count > kMaxUnrolledTaps) {
    Dims split = images.dims();
    split[axis] = std::ssize(taps);
    split.insert(split.begin() + axis, count);
    const Expr terms = weighted_pixels(op, images, axis, Table(taps, 0, count));
    return sum(op, reshape(terms, split), {axis});
  }
  Expr total = weighted_pixels(op, images, axis, Table(taps, 0, 1));
  for (int64_t k = 1; k < count; ++k) {
    total = total + weighted_pixels(op, images, axis, Table(taps, k, 1));
  }
  return total;
}

// The weighted sum of two taps.
Expr interpolate(const Operation& op, const Expr& images, int64_t axis, const Taps& taps) {
  if (std::ssize(taps) == images.dims()[axis]) return images;
  const Table upper(taps, 1, 1);
  const Expr low = take(op, images, axis, Table(taps, 0, 1).positions);
  return blend(low, take(op, images, axis, upper.positions), spread_weights(op, upper, low, axis));
}

Expr pick_single(const Operation& op, const Expr& images, int64_t axis, const Taps& taps) {
  return take(op, images, axis, Table(taps, 0, 1).positions);
}

using Sampler = Expr (*)(const Operation& op, const Expr& images, int64_t axis, const Taps& taps);

// Columns cost more to gather than rows, so that is done where the images are shorter.
Expr resample(const Operation& op, const Expr& images, const Plan& plan, Sampler sample) {
  if (std::ssize(plan.rows) <= images.dims()[kHeightAxis]) {
    return sample(op, sample(op, images, kHeightAxis, plan.rows), kWidthAxis, plan.columns);
  }
  return sample(op, sample(op, images, kWidthAxis, plan.columns), kHeightAxis, plan.rows);
}

template <Planner kPlan>
Plan forward_plan(const Operation& op) {
  const Dims source = op.input(0).dims();
  require_pixels(source);
  require(source[3] > 0, "the images must have at least one channel");
  return kPlan(op, source, image_size(op, 1));
}

template <Planner kPlan, Sampler kSample = weighted_sum>
Results lower_resize(const Operation& op) {
  return resample(op, convert(op.input(0), F32), forward_plan<kPlan>(op), kSample);
}

Results lower_nearest(const Operation& op) {
  return resample(op, op.input(0), forward_plan<plan_by<nearest_taps>>(op), pick_single);
}

// Input 0 is the gradient for the result of resizing images of the shape `source`.
template <Planner kPlan>
Expr resize_gradient(const Operation& op, const Shape& source) {
  const Expr gradient = op.input_of_rank(0, 4);
  const Dims& dims = gradient.dims();
  require(source.rank() == 4, "the original images are {}, but must have rank 4",
          source.to_string());
  const Shape result =
      source.with_dims({dims[0], source.dim(kHeightAxis), source.dim(kWidthAxis), dims[3]});
  if (result.element_count() == 0 || gradient.shape().element_count() == 0) {
    return op.builder().full(result, 0);
  }
  const Plan forward = kPlan(op, source.dims(), {dims[kHeightAxis], dims[kWidthAxis]});
  const Plan backward = {transposed(forward.rows, source.dim(kHeightAxis)),
                         transposed(forward.columns, source.dim(kWidthAxis))};
  const ElementType type = is_integer(source.type()) ? S64 : accumulator_type(source.type());
  return convert(resample(op, convert(gradient, type), backward, weighted_sum), source.type());
}

template <Planner kPlan>
Results lower_gradient(const Operation& op) {
  return resize_gradient<kPlan>(op, op.input(1).shape());
}

Results lower_nearest_gradient(const Operation& op) {
  const Dims size = image_size(op, 1);
  const Shape source(op.input(0).type(), {1, size[0], size[1], 1});
  return resize_gradient<plan_by<nearest_taps>>(op, source);
}

constexpr OpRow kResizeOps[] = {
    {"ResizeArea", lower_resize<plan_by<area_taps>>},
    {"ResizeBicubic", lower_resize<plan_by<cubic_taps>>},
    {"ResizeBicubicGrad", lower_gradient<plan_by<cubic_taps>>},
    {"ResizeBilinear", lower_resize<plan_by<linear_taps>, interpolate>},
    {"ResizeBilinearGrad", lower_gradient<plan_by<linear_taps>>},
    {"ResizeNearestNeighbor", lower_nearest},
    {"ResizeNearestNeighborGrad", lower_nearest_gradient},
    {"ScaleAndTranslate", lower_resize<plan_filter>},
    {"ScaleAndTranslateGrad", lower_gradient<plan_filter>},
};

}  // namespace

OpRows resize_ops() {
  return kResizeOps;
}

}  // namespace tenfold::tensorflow
