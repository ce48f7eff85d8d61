// Crops and projective transforms, which read images at points that are computed at run time.

#include "formats/tensorflow/ops/pixels.h"

namespace tenfold::tensorflow {
namespace {

using enum ElementType;

// Points are f32 arrays over the batch, height and width of the result.
struct Points {
  Expr image;  ///< s32: which of the batch.
  Expr y;
  Expr x;
};

// A product that is rounded before anything is added to it. One bit can move a point into another
// pixel, or out of the image.
Expr rounded_product(const Input& a, const Input& b) {
  return optimization_barrier(a * b);
}

Expr over_channels(const Expr& x, int64_t channels) {
  Dims dims = x.dims();
  dims.push_back(channels);
  return broadcast(x, dims, {0, 1, 2});
}

// One parameter of each box or transform, at each of its points.
Expr parameter(const Expr& rows, int64_t column, const Dims& grid) {
  const int64_t count = rows.dims()[0];
  const Expr values = slice(rows, {0, column}, {count, column + 1});
  return broadcast(reshape(values, {count, 1, 1}), grid);
}

Expr is_inside(const Dims& images, const Points& at) {
  return (at.y >= 0) & (at.y <= images[kHeightAxis] - 1) & (at.x >= 0) &
         (at.x <= images[kWidthAxis] - 1);
}

// The images as a list of pixels, and the places in it of points that are whole numbers.
Dims pixel_list(const Dims& images) {
  return {images[0] * images[kHeightAxis] * images[kWidthAxis], images[3]};
}

Expr pixel_numbers(const Dims& images, const Points& at) {
  const ElementType type = pixel_list(images)[0] <= INT32_MAX ? S32 : S64;
  const Expr row = convert(at.image, type) * images[kHeightAxis] + convert(at.y, type);
  return row * images[kWidthAxis] + convert(at.x, type);
}

IndexAxes pixel_axes() {
  return {.window = {3}, .collapsed = {0}, .index_map = {0}, .index_vector = 3};
}

// A point outside the images gives some other pixel.
Expr read_pixels(const Operation& op, const Expr& images, const Points& at) {
  const Dims list = pixel_list(images.dims());
  if (list[0] == 0)
    return over_channels(op.builder().full({images.type(), at.y.dims()}, 0), list[1]);
  return gather(reshape(images, list), pixel_numbers(images.dims(), at), pixel_axes(),
                {1, list[1]});
}

// Crops.

bool crops_nearest(const Operation& op) {
  const std::string method = op.attr.text("method", "bilinear");
  require(method == "bilinear" || method == "nearest",
          "the method is '{}', but must be 'bilinear' or 'nearest'", method);
  return method == "nearest";
}

// Input `first` has the boxes, and the next the image that each is in.
Points crop_points(const Operation& op, int64_t first, const Dims& images, const Dims& size) {
  require_pixels(images);
  const Expr boxes = op.input_of_rank(first, 2);
  const Expr owners = op.input_of_rank(first + 1, 1);
  const Dims grid = {owners.dims()[0], size[0], size[1]};
  require(boxes.shape() == Shape(F32, {grid[0], 4}), "the boxes are {}, but must be f32[{},4]",
          boxes.shape().to_string(), grid[0]);
  op.check(is_index_below(owners, images[0]), "box_index has values outside [0, batch_size)");
  op.check(is_finite(boxes), "Boxes contains at least one element that is not finite");

  const auto coordinates = [&](int64_t axis) {
    const Expr start = parameter(boxes, axis - 1, grid);
    const Expr end = parameter(boxes, axis + 1, grid);
    const int64_t last = images[axis] - 1;
    if (grid[axis] == 1) return rounded_product(0.5 * (start + end), last);
    const Expr step = (end - start) * last / (grid[axis] - 1);
    return rounded_product(start, last) +
           rounded_product(op.builder().iota({F32, grid}, axis), step);
  };
  return {broadcast(owners, grid, {0}), coordinates(kHeightAxis), coordinates(kWidthAxis)};
}

// The four pixels around each point, and how far down and across it lies between them.
struct Cell {
  Cell(const Operation& op, const Expr& images, const Points& at)
      : top_left(read_pixels(op, images, {at.image, floor(at.y), floor(at.x)})),
        top_right(read_pixels(op, images, {at.image, floor(at.y), ceil(at.x)})),
        bottom_left(read_pixels(op, images, {at.image, ceil(at.y), floor(at.x)})),
        bottom_right(read_pixels(op, images, {at.image, ceil(at.y), ceil(at.x)})),
        down(over_channels(at.y - floor(at.y), images.dims()[3])),
        across(over_channels(at.x - floor(at.x), images.dims()[3])) {}

  Expr top() const { return blend(top_left, top_right, across); }
  Expr bottom() const { return blend(bottom_left, bottom_right, across); }

  Expr top_left, top_right, bottom_left, bottom_right;
  Expr down, across;
};

Points nearest(const Points& at) {
  return {at.image, round(at.y), round(at.x)};
}

Expr inside_or(const Dims& images, const Points& at, const Expr& pixels, const Input& outside) {
  return select(over_channels(is_inside(images, at), images[3]), pixels, outside);
}

Results lower_crop(const Operation& op) {
  const Expr images = convert(op.input(0), F32);
  const bool is_nearest = crops_nearest(op);
  const Points at = crop_points(op, 1, images.dims(), image_size(op, 3));
  const double outside = op.attr.real("extrapolation_value", 0);
  if (is_nearest)
    return inside_or(images.dims(), at, read_pixels(op, images, nearest(at)), outside);
  const Cell cell(op, images, at);
  return inside_or(images.dims(), at, blend(cell.top(), cell.bottom(), cell.down), outside);
}

// The points of the crops whose gradient is input 0.
Points gradient_points(const Operation& op, int64_t first, const Dims& images) {
  const Dims crops = op.input(0).dims();
  require_pixels(crops);
  Points at = crop_points(op, first, images, {crops[kHeightAxis], crops[kWidthAxis]});
  require(crops[0] == at.y.dims()[0] && crops[3] == images[3],
          "the gradient is {}, but there are {} boxes and {} channels", shown_dims(crops),
          at.y.dims()[0], images[3]);
  return at;
}

Results lower_crop_image_gradient(const Operation& op) {
  const ElementType type = op.attr.type("T");
  const Dims images = op.integers(3);
  const bool is_nearest = crops_nearest(op);
  const Points at = gradient_points(op, 1, images);
  const Expr gradient = inside_or(images, at, op.input(0), 0);
  Expr total = widened(reshape(op.builder().full({type, images}, 0), pixel_list(images)));
  const auto add = [&](const Points& pixel, const Expr& share) {
    total = scatter(total, pixel_numbers(images, pixel), convert(share, total.type()), pixel_axes(),
                    [](const Expr& a, const Expr& b) { return a + b; });
  };
  if (is_nearest) {
    add(nearest(at), gradient);
  } else {
    const Expr down = over_channels(at.y - floor(at.y), images[3]);
    const Expr across = over_channels(at.x - floor(at.x), images[3]);
    for (const auto& [y, share] : {std::pair(floor(at.y), 1 - down), std::pair(ceil(at.y), down)}) {
      add({at.image, y, floor(at.x)}, share * gradient * (1 - across));
      add({at.image, y, ceil(at.x)}, share * gradient * across);
    }
  }
  return convert(reshape(total, images), type);
}

Results lower_crop_box_gradient(const Operation& op) {
  require(!crops_nearest(op), "the method must be 'bilinear'");
  const Expr images = convert(op.input(1), F32);
  const Points at = gradient_points(op, 2, images.dims());
  const Cell cell(op, images, at);
  const Expr slopes[] = {
      cell.bottom() - cell.top(),
      blend(cell.top_right - cell.top_left, cell.bottom_right - cell.bottom_left, cell.down)};

  const Dims& grid = at.y.dims();
  Exprs starts;
  Exprs ends;
  for (const int64_t axis : {kHeightAxis, kWidthAxis}) {
    const Expr pulls = inside_or(images.dims(), at, op.input(0) * slopes[axis - 1], 0);
    const Expr pull = sum(op, pulls, {3}) * (images.dims()[axis] - 1);
    const Expr steps = op.builder().iota({F32, grid}, axis);
    const Expr end_share = grid[axis] == 1 ? full_like(steps, 0.5) : steps / (grid[axis] - 1);
    starts.push_back(reshape(sum(op, pull * (1 - end_share), {1, 2}), {grid[0], 1}));
    ends.push_back(reshape(sum(op, pull * end_share, {1, 2}), {grid[0], 1}));
  }
  return concatenate({starts[0], starts[1], ends[0], ends[1]}, 1);
}

// Projective transforms.

Expr reflected(const Expr& x, int64_t size) {
  const int64_t period = 2 * size;
  const Expr phase = abs(x) - floor(abs(x) / period) * period;
  const Expr before = select(phase > size, period - phase, phase - 1);
  return select(x < 0, before, select(phase >= size, period - phase - 1, phase));
}

// TensorFlow counts the turns by size - 1, but moves by size for each.
Expr wrapped(const Expr& x, int64_t size) {
  const Expr turns = floor(abs(x) / (size - 1));
  return select(x < 0, x + (turns + 1) * size, select(x > size - 1, x - turns * size, x));
}

Expr folded_into(const std::string& mode, const Expr& x, int64_t size) {
  if (mode == "CONSTANT") return x;
  require(mode == "NEAREST" || mode == "REFLECT" || mode == "WRAP",
          "the fill mode is '{}', but must be CONSTANT, NEAREST, REFLECT or WRAP", mode);
  if (size <= 1) return full_like(x, 0);
  if (mode == "NEAREST") return clamp(0, x, size - 1);
  return clamp(0, mode == "WRAP" ? wrapped(x, size) : reflected(x, size), size - 1);
}

template <bool kHasFillValue>
Results lower_projective_transform(const Operation& op) {
  const Expr images = op.input_of_rank(0, 4);
  const Expr transforms = op.input_of_rank(1, 2);
  const Dims& dims = images.dims();
  require(transforms.dims() == Dims{1, 8} || transforms.dims() == Dims{dims[0], 8},
          "the transforms are {}, but must be [1,8] or [{},8]", shown_dims(transforms.dims()),
          dims[0]);
  const std::string interpolation = op.attr.text("interpolation");
  require(interpolation == "NEAREST" || interpolation == "BILINEAR",
          "the interpolation is '{}', but must be NEAREST or BILINEAR", interpolation);
  const Expr fill =
      convert(kHasFillValue ? op.input_of_rank(3, 0) : op.builder().constant(0), images.type());
  const Dims size = image_size(op, 2);
  const Dims grid = {dims[0], size[0], size[1]};

  const auto linear_part = [&](int64_t first) {
    const Expr row = op.builder().iota({F32, grid}, kHeightAxis);
    const Expr column = op.builder().iota({F32, grid}, kWidthAxis);
    return rounded_product(parameter(transforms, first, grid), column) +
           rounded_product(parameter(transforms, first + 1, grid), row);
  };
  const Expr depth = linear_part(6) + 1;
  const auto coordinates = [&](int64_t first, int64_t axis) {
    const Expr point = (linear_part(first) + parameter(transforms, first + 2, grid)) / depth;
    return folded_into(op.attr.text("fill_mode", "CONSTANT"), point, dims[axis]);
  };
  const Points at = {op.builder().iota({S32, grid}, 0), coordinates(3, kHeightAxis),
                     coordinates(0, kWidthAxis)};
  const auto read = [&](const Points& pixel) {
    return inside_or(dims, pixel, read_pixels(op, images, pixel), fill);
  };
  // A weighted sum of what `value` gives at the whole numbers on either side of `point`.
  const auto between = [&](const Expr& point, const UnaryFunction& value) {
    const Expr low = floor(point);
    const Expr high = low + 1;
    return over_channels(high - point, dims[3]) * convert(value(low), F32) +
           over_channels(point - low, dims[3]) * convert(value(high), F32);
  };
  const auto along_row = [&](const Expr& y) {
    return between(at.x, [&](const Expr& x) { return read({at.image, y, x}); });
  };
  const Expr pixels = interpolation == "NEAREST" ? read(nearest(at)) : between(at.y, along_row);
  return select(over_channels(depth == 0, dims[3]), fill, convert(pixels, images.type()));
}

constexpr OpRow kWarpOps[] = {
    {"CropAndResize", lower_crop},
    {"CropAndResizeGradBoxes", lower_crop_box_gradient},
    {"CropAndResizeGradImage", lower_crop_image_gradient},
    {"ImageProjectiveTransformV2", lower_projective_transform<false>},
    {"ImageProjectiveTransformV3", lower_projective_transform<true>},
};

}  // namespace

OpRows warp_ops() {
  return kWarpOps;
}

}  // namespace tenfold::tensorflow
