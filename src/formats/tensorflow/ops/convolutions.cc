// Convolutions with their gradients, and the other ops that see each window whole.

#include "formats/tensorflow/ops/windows.h"
#include "support/numbers.h"

namespace tenfold::tensorflow {
namespace {

// A dense filter is [spatial..., inputs of a group, outputs], and a depthwise one
// [spatial..., inputs, outputs of each].
enum class Filter : uint8_t { Dense, Depthwise };

Sliding slide_filter(const Operation& op, const Dims& input, const Dims& filter) {
  const int64_t rank = std::ssize(input);
  const Dims axes = image_axes(op, rank);
  Dims size(rank, 1);
  for (int64_t i = 2; i < rank; ++i) size[axes[i]] = filter[i - 2];
  Sliding sliding(op, input, size, op.attr.integers("strides"),
                  op.attr.integers("dilations", Dims(rank, 1)));
  sliding.require_unit_on(axes[0], "batch");
  sliding.require_unit_on(axes[1], "channel");
  return sliding;
}

// The three bilinear maps between an input, a filter and an output.
class Convolution {
 public:
  /// The shapes have the same rank, at least 3.
  Convolution(const Operation& op, Filter kind, const Shape& input, const Shape& filter)
      : op_(op),
        input_(input),
        filter_(filter),
        spatial_rank_(input.rank() - 2),
        axes_(image_axes(op, input.rank())),
        sliding_(slide_filter(op, input.dims(), filter.dims())) {
    require(input.type() == filter.type(), "the input is {}, but the filter {}", input.to_string(),
            filter.to_string());
    const int64_t channels = input.dim(axes_[1]);
    const bool is_depthwise = kind == Filter::Depthwise;
    const int64_t filter_channels = filter.dim(spatial_rank_);
    group_inputs_ = is_depthwise ? 1 : filter_channels;
    require(is_depthwise ? channels == filter_channels
                         : channels > 0 && group_inputs_ > 0 && channels % group_inputs_ == 0,
            "the input has {} channels, which does not suit the filter {}", channels,
            filter.to_string());
    groups_ = channels / group_inputs_;
    group_outputs_ = filter.dims().back();
    if (!is_depthwise) {
      require(group_outputs_ % groups_ == 0, "the filter's {} outputs do not make {} equal groups",
              group_outputs_, groups_);
      group_outputs_ /= groups_;
    }
    sliding_.output[axes_[1]] = groups_ * group_outputs_;
  }

  int64_t groups() const { return groups_; }

  Expr forward(const Expr& x, const Expr& filter) const {
    if (is_empty()) return op_.builder().full(x.shape().with_dims(sliding_.output), 0);
    ConvolutionOptions options = options_for(sliding_.window);
    options.kernel_axes = filter_axes(spatial_rank_ + 1, spatial_rank_);
    options.feature_groups = groups_;
    return convolution(x, reshape(filter, filter_dims({group_inputs_, groups_ * group_outputs_})),
                       options);
  }

  Expr input_gradient(const Expr& filter, const Expr& gradient) const {
    sliding_.require_output(gradient);
    if (is_empty()) return op_.builder().full(input_, 0);
    // The groups move from the filter's outputs to its inputs, and the two swap roles.
    const Dims taps = sequence(spatial_rank_);
    const Expr split = reshape(filter, filter_dims({group_inputs_, groups_, group_outputs_}));
    const Expr regrouped = reshape(
        transpose(split, joined(taps, {spatial_rank_ + 1, spatial_rank_, spatial_rank_ + 2})),
        filter_dims({groups_ * group_inputs_, group_outputs_}));
    ConvolutionOptions options = options_for(sliding_.transposed());
    options.kernel_axes = filter_axes(spatial_rank_, spatial_rank_ + 1);
    options.feature_groups = groups_;
    return convolution(gradient, reverse(regrouped, taps), options);
  }

  // The output's gradient is the kernel, and the sum runs over the batch.
  Expr filter_gradient(const Expr& x, const Expr& gradient) const {
    sliding_.require_output(gradient);
    if (is_empty()) return op_.builder().full(filter_, 0);
    Window window = sliding_.window;
    window.size = sliding_.output;
    std::swap(window.strides, window.window_dilation);
    for (int64_t axis = 0; axis < input_.rank(); ++axis) {
      const int64_t last_start = (sliding_.output[axis] - 1) * sliding_.window.strides[axis];
      window.pad_high[axis] =
          last_start + sliding_.extent(axis) - input_.dim(axis) - window.pad_low[axis];
    }
    ConvolutionOptions options = options_for(window);
    std::swap(options.input_axes[0], options.input_axes[1]);
    options.kernel_axes = options.input_axes;
    options.output_axes = filter_axes(spatial_rank_, spatial_rank_ + 1);
    options.batch_groups = groups_;
    return reshape(convolution(x, gradient, options), filter_.dims());
  }

 private:
  bool is_empty() const { return input_.element_count() == 0 || contains(sliding_.output, 0); }

  Dims filter_dims(const Dims& channels) const {
    return joined(pick(filter_.dims(), sequence(spatial_rank_)), channels);
  }

  Dims filter_axes(int64_t first, int64_t second) const {
    return joined({first, second}, sequence(spatial_rank_));
  }

  ConvolutionOptions options_for(Window window) const {
    for (Dims* list : {&window.size, &window.strides, &window.pad_low, &window.pad_high,
                       &window.base_dilation, &window.window_dilation}) {
      if (!list->empty()) *list = pick(*list, std::span(axes_).subspan(2));
    }
    const Precision precision = op_.precision(input_.type());
    return {.window = std::move(window),
            .input_axes = axes_,
            .output_axes = axes_,
            .lhs_precision = precision,
            .rhs_precision = precision};
  }

  const Operation& op_;
  Shape input_;
  Shape filter_;
  int64_t spatial_rank_;
  Dims axes_;
  Sliding sliding_;
  int64_t groups_ = 1;
  int64_t group_inputs_ = 0;
  int64_t group_outputs_ = 0;
};

template <int64_t kRank, Filter kKind = Filter::Dense>
Results convolve(const Operation& op) {
  const Expr x = op.input_of_rank(0, kRank);
  const Expr filter = op.input_of_rank(1, kRank);
  return Convolution(op, kKind, x.shape(), filter.shape()).forward(x, filter);
}

// Conv takes any number of batch axes.
Results convolve_batches(const Operation& op) {
  const Expr filter = op.input(1);
  const int64_t rank = filter.shape().rank();
  const Dims dims = op.input(0).dims();
  const int64_t batch_rank = op.attr.integer("batch_dims", 1);
  require(rank >= 3 && batch_rank >= 0 && std::ssize(dims) - batch_rank == rank - 1,
          "the input {} with {} batch axes does not suit the filter {}", shown_dims(dims),
          batch_rank, shown_dims(filter.dims()));
  const Dims batch = pick(dims, sequence(batch_rank));
  const Expr x =
      reshape(op.input(0), joined({product(batch)}, pick(dims, sequence(rank - 1, batch_rank))));
  const Convolution maps(op, Filter::Dense, x.shape(), filter.shape());
  require(maps.groups() == op.attr.integer("groups", 1),
          "the channels make {} groups, but the op has {}", maps.groups(),
          op.attr.integer("groups", 1));
  const Expr y = maps.forward(x, filter);
  return reshape(y, joined(batch, pick(y.dims(), sequence(rank - 1, 1))));
}

// Depending on their version, gradients get a list of sizes or an array of those sizes.
Dims sizes_from(const Operation& op, int64_t index) {
  const Expr given = op.input(index);
  return given.shape().rank() == 1 ? op.integers(index) : given.dims();
}

Shape shape_like(const Expr& gradient, Dims dims) {
  require(dims.size() == gradient.dims().size(), "the sizes are {}, but must be {} numbers",
          shown_dims(dims), gradient.dims().size());
  return gradient.shape().with_dims(std::move(dims));
}

template <int64_t kRank, Filter kKind = Filter::Dense>
Results backprop_input(const Operation& op) {
  const Expr filter = op.input_of_rank(1, kRank);
  const Expr gradient = op.input_of_rank(2, kRank);
  Dims dims = sizes_from(op, 0);
  // The sizes may be the spatial ones alone.
  if (std::ssize(dims) == kRank - 2) {
    const Dims by_role = joined({gradient.dims()[0], filter.dims()[kRank - 2]}, dims);
    dims = pick(by_role, inverse_permutation(image_axes(op, kRank)));
  }
  return Convolution(op, kKind, shape_like(gradient, dims), filter.shape())
      .input_gradient(filter, gradient);
}

template <int64_t kRank, Filter kKind = Filter::Dense>
Results backprop_filter(const Operation& op) {
  const Expr x = op.input_of_rank(0, kRank);
  const Expr gradient = op.input_of_rank(2, kRank);
  return Convolution(op, kKind, x.shape(), shape_like(gradient, sizes_from(op, 1)))
      .filter_gradient(x, gradient);
}

// For the ops that have the channels last, and call their dilations rates.
Sliding slide_patch(const Operation& op, const Expr& x, Dims size) {
  const int64_t rank = x.shape().rank();
  Sliding sliding(op, x.dims(), std::move(size), op.attr.integers("strides"),
                  op.attr.integers("rates", Dims(rank, 1)));
  sliding.require_unit_on(0, "batch");
  sliding.require_unit_on(rank - 1, "channel");
  return sliding;
}

template <int64_t kRank>
Results extract_patches(const Operation& op) {
  const Expr x = op.input_of_rank(0, kRank);
  const Sliding sliding = slide_patch(op, x, op.attr.integers("ksizes"));
  const Expr windows = windows_of(x, 0, sliding);
  const Dims channel = {kRank - 1};
  Dims dims = sliding.output;
  dims.back() *= product(sliding.window.size);
  return reshape(transpose(windows, joined(other_axes(2 * kRank, channel), channel)), dims);
}

// A depthwise convolution with maximum for add, and add for multiply.
Results dilate(const Operation& op) {
  const Expr x = op.input_of_rank(0, 4);
  const Expr filter = op.input_of_rank(1, 3);
  require(filter.dims()[2] == x.dims()[3], "the input {} and the filter {} differ in depth",
          shown_dims(x.dims()), shown_dims(filter.dims()));
  const Sliding sliding = slide_patch(op, x, {1, filter.dims()[0], filter.dims()[1], 1});
  const Expr windows = windows_of(x, 0, sliding);
  const Expr sums = windows + broadcast(transpose(filter, {2, 0, 1}), windows.dims(), {3, 5, 6});
  const Expr is_inside =
      windows_of(op.builder().full({ElementType::Pred, x.dims()}, true), false, sliding);
  const Expr terms = at_least_finite(op, select(is_inside, sums, lowest_value(op, x.type())));
  return reduce_with(op, Op::Maximum, terms, sequence(4, 4));
}

constexpr OpRow kConvolutionOps[] = {
    {"Conv", convolve_batches},
    {"Conv2D", convolve<4>},
    {"Conv2DBackpropInput Conv2DBackpropInputV2", backprop_input<4>},
    {"Conv2DBackpropFilter Conv2DBackpropFilterV2", backprop_filter<4>},
    {"Conv3D", convolve<5>},
    {"Conv3DBackpropInputV2", backprop_input<5>},
    {"Conv3DBackpropFilterV2", backprop_filter<5>},
    {"DepthwiseConv2dNative", convolve<4, Filter::Depthwise>},
    {"DepthwiseConv2dNativeBackpropInput", backprop_input<4, Filter::Depthwise>},
    {"DepthwiseConv2dNativeBackpropFilter", backprop_filter<4, Filter::Depthwise>},
    {"Dilation2D", dilate},
    {"ExtractImagePatches", extract_patches<4>},
    {"ExtractVolumePatches", extract_patches<5>},
};

}  // namespace

OpRows convolution_ops() {
  return kConvolutionOps;
}

}  // namespace tenfold::tensorflow
