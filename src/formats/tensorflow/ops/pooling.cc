// Maximum and average pooling, with their gradients.

#include "formats/tensorflow/ops/windows.h"
#include "ir/element_type.h"
#include "support/numbers.h"

namespace tenfold::tensorflow {
namespace {

// The V2 ops have the window's sizes and strides as their last inputs.
Sliding slide_pool(const Operation& op, const Dims& dims) {
  const bool has_attributes = op.attr.has("ksize");
  const int64_t last = op.input_count() - 1;
  Sliding sliding(op, dims, has_attributes ? op.attr.integers("ksize") : op.integers(last - 1),
                  has_attributes ? op.attr.integers("strides") : op.integers(last),
                  Dims(dims.size(), 1));
  sliding.require_unit_on(0, "batch");
  const Window& window = sliding.window;
  for (size_t axis = 0; axis < dims.size(); ++axis) {
    const int64_t padding = std::max(window.pad_low[axis], window.pad_high[axis]);
    require(padding < window.size[axis], "a padding is {}, but must be less than the window's {}",
            padding, window.size[axis]);
  }
  return sliding;
}

// Only the forward maximum pools across channels.
Sliding slide_spatial_pool(const Operation& op, const Dims& dims) {
  Sliding sliding = slide_pool(op, dims);
  sliding.require_unit_on(channel_axis(op, std::ssize(dims)), "channel");
  return sliding;
}

Expr add(const Expr& a, const Expr& b) {
  return a + b;
}

template <int64_t kRank>
Results max_pool(const Operation& op) {
  Expr x = op.input_of_rank(0, kRank);
  const Sliding sliding = slide_pool(op, x.dims());
  // TensorFlow passes over NaN only when it pools the rows and columns of an image.
  if (kRank == 4 && sliding.window.size[channel_axis(op, kRank)] == 1) x = at_least_finite(op, x);
  return reduce_window(x, lowest_value(op, x.type()), sliding.window,
                       [](const Expr& a, const Expr& b) { return maximum(a, b); });
}

// Each element's position in row-major order.
Expr flat_positions(const Operation& op, const Dims& dims) {
  const int64_t count = product(dims);
  const ElementType type = count <= INT32_MAX ? ElementType::S32 : ElementType::S64;
  return reshape(op.builder().iota({type, {count}}), dims);
}

// Zeros, with each value added at its flat position. One out of range is dropped.
Expr add_at(const Operation& op, const Dims& dims, const Expr& positions, const Expr& values) {
  const Expr zeros = op.builder().full({values.type(), {product(dims)}}, 0);
  const IndexAxes axes = {
      .collapsed = {0}, .index_map = {0}, .index_vector = positions.shape().rank()};
  return reshape(scatter(zeros, positions, values, axes, add), dims);
}

// Of two pairs of a value and its position, the first maximum. Padding has the position -1.
Expr first_maximum(const Expr& a, const Expr& b) {
  const Expr is_better = (b[0] > a[0]) | ((b[0] == a[0]) & (b[1] < a[1]));
  const Expr wins = (a[1] < 0) | ((b[1] >= 0) & is_better);
  return tuple({select(wins, b[0], a[0]), select(wins, b[1], a[1])});
}

// What to add to an argmax for the flat position in the whole batch.
Expr argmax_origins(const Operation& op, const Sliding& sliding) {
  const int64_t image_size =
      op.attr.flag("include_batch_in_index") ? 0 : row_major_strides(sliding.input)[0];
  return op.builder().iota({ElementType::S64, sliding.output}, 0) * image_size;
}

Results max_pool_with_argmax(const Operation& op) {
  const Expr x = op.input_of_rank(0, 4);
  const Sliding sliding = slide_spatial_pool(op, x.dims());
  const Expr positions = flat_positions(op, x.dims());
  const Expr nobody =
      tuple({lowest_value(op, x.type()), op.builder().full(Shape::scalar(positions.type()), -1)});
  const Expr best = reduce_window(tuple({x, positions}), nobody, sliding.window, first_maximum);
  const Expr argmax = convert(best[1], ElementType::S64) - argmax_origins(op, sliding);
  return Exprs{best[0], convert(argmax, op.attr.type("Targmax", ElementType::S64))};
}

Results max_pool_grad_with_argmax(const Operation& op) {
  const Expr x = op.input_of_rank(0, 4);
  const Sliding sliding = slide_spatial_pool(op, x.dims());
  sliding.require_output(op.input(1));
  sliding.require_output(op.input(2));
  const Expr positions = convert(op.input(2), ElementType::S64) + argmax_origins(op, sliding);
  op.check(is_index_below(positions, x.shape().element_count()), "an argmax is out of range");
  return add_at(op, x.dims(), positions, op.input(1));
}

// A window's first maximum gets its gradient.
Results max_pool_grad(const Operation& op) {
  const Expr x = op.input_of_rank(0, 4);
  const Sliding sliding = slide_spatial_pool(op, x.dims());
  sliding.require_output(op.input(1));
  sliding.require_output(op.input(2));
  const auto stays_ahead = [](const Expr& a, const Expr& b) { return ~(a < b); };
  return select_and_scatter(x, op.input(2), 0, sliding.window, stays_ahead, add);
}

// From the axes of the output to those of its windows.
Expr over_windows(const Sliding& sliding, const Expr& pooled) {
  sliding.require_output(pooled);
  return broadcast(pooled, joined(sliding.output, sliding.window.size),
                   sequence(pooled.shape().rank()));
}

// In three dimensions, TensorFlow gives a window's whole gradient to every element that is this
// close to its maximum.
constexpr double kTieTolerance = 1e-5;

Results max_pool_3d_grad(const Operation& op) {
  const Expr x = op.input_of_rank(0, 5);
  const Sliding sliding = slide_spatial_pool(op, x.dims());
  const Expr distances = abs(windows_of(x, 0, sliding) - over_windows(sliding, op.input(1)));
  const Expr shares = select(distances < kTieTolerance, over_windows(sliding, op.input(2)), 0);
  return add_at(op, x.dims(), windows_of(flat_positions(op, x.dims()), -1, sliding), shares);
}

// Picks the gradient where each window first has its maximum. The position after the last stands
// for nowhere, and holds a zero.
template <int64_t kRank>
Results max_pool_grad_grad(const Operation& op) {
  const Expr x = op.input_of_rank(0, kRank);
  const Expr gradient = op.input(2);
  require(gradient.dims() == x.dims(), "the gradient is {}, but the input {}",
          gradient.shape().to_string(), x.shape().to_string());
  const Sliding sliding = slide_spatial_pool(op, x.dims());
  const int64_t count = x.shape().element_count();
  const Expr is_maximum = windows_of(x, 0, sliding) == over_windows(sliding, op.input(1));
  const Expr positions = windows_of(flat_positions(op, x.dims()), count, sliding);
  const Expr first =
      reduce_with(op, Op::Minimum, select(is_maximum, positions, count), sequence(kRank, kRank));
  return gather(pad(reshape(gradient, {count}), 0, {0}, {1}), first,
                {.collapsed = {0}, .index_map = {0}, .index_vector = kRank}, {1});
}

// Divides by the number of elements in each window, which leaves out the padding.
Expr per_element(const Operation& op, const Sliding& sliding, const Expr& totals) {
  require(is_float(totals.type()), "the input is {}, but must be of floats",
          totals.shape().to_string());
  const Window& window = sliding.window;
  Expr counts = full_like(totals, 1);
  for (int64_t axis = 0; axis < totals.shape().rank(); ++axis) {
    if (window.pad_low[axis] == 0 && window.pad_high[axis] == 0) {
      counts = counts * window.size[axis];
      continue;
    }
    const Expr steps = op.builder().iota({ElementType::S64, {sliding.output[axis]}});
    const Expr starts = steps * window.strides[axis] - window.pad_low[axis];
    const Expr sizes =
        minimum(starts + window.size[axis], sliding.input[axis]) - maximum(starts, 0);
    counts = counts * broadcast(convert(sizes, totals.type()), totals.dims(), {axis});
  }
  return totals / counts;
}

template <int64_t kRank>
Results average_pool(const Operation& op) {
  const Expr x = op.input_of_rank(0, kRank);
  const Sliding sliding = slide_spatial_pool(op, x.dims());
  const Expr totals = reduce_window(widened(x), 0, sliding.window, add);
  return convert(per_element(op, sliding, totals), x.type());
}

// For windows that lie side by side: fills each with its share.
Expr spread_over_tiles(const Sliding& sliding, const Expr& shares) {
  const Window& window = sliding.window;
  Dims split;
  Dims position_axes;
  Dims covered;
  Dims low;
  Dims high;
  for (size_t axis = 0; axis < sliding.input.size(); ++axis) {
    position_axes.push_back(std::ssize(split));
    split.insert(split.end(), {sliding.output[axis], window.size[axis]});
    covered.push_back(sliding.output[axis] * window.size[axis]);
    low.push_back(-window.pad_low[axis]);
    high.push_back(sliding.input[axis] - covered[axis] - low[axis]);
  }
  return pad(reshape(broadcast(shares, split, position_axes), covered), 0, low, high);
}

template <int64_t kRank>
Results average_pool_grad(const Operation& op) {
  const Expr gradient = op.input(1);
  const Shape input(gradient.type(), op.integers(0));
  require(input.rank() == kRank, "the input's sizes are {}, but must be {} numbers",
          shown_dims(input.dims()), kRank);
  const Sliding sliding = slide_spatial_pool(op, input.dims());
  sliding.require_output(gradient);
  if (gradient.shape().element_count() == 0) return op.builder().full(input, 0);
  const Expr shares = per_element(op, sliding, widened(gradient));
  if (sliding.window.size == sliding.window.strides)
    return spread_over_tiles(sliding, convert(shares, input.type()));
  return convert(reduce_window(shares, 0, sliding.transposed(), add), input.type());
}

constexpr OpRow kPoolingOps[] = {
    {"MaxPool MaxPoolV2", max_pool<4>},
    {"MaxPoolGrad MaxPoolGradV2", max_pool_grad},
    {"MaxPoolGradGrad MaxPoolGradGradV2", max_pool_grad_grad<4>},
    {"MaxPoolWithArgmax", max_pool_with_argmax, "output argmax"},
    {"MaxPoolGradWithArgmax", max_pool_grad_with_argmax},
    {"MaxPool3D", max_pool<5>},
    {"MaxPool3DGrad", max_pool_3d_grad},
    {"MaxPool3DGradGrad", max_pool_grad_grad<5>},
    {"AvgPool", average_pool<4>},
    {"AvgPoolGrad", average_pool_grad<4>},
    {"AvgPool3D", average_pool<5>},
    {"AvgPool3DGrad", average_pool_grad<5>},
};

}  // namespace

OpRows pooling_ops() {
  return kPoolingOps;
}

}  // namespace tenfold::tensorflow
