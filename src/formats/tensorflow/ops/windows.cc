#include "formats/tensorflow/ops/windows.h"

#include <algorithm>

#include "ir/builder/trace.h"
#include "ir/element_type.h"
#include "ir/patterns.h"
#include "support/numbers.h"

namespace tenfold::tensorflow {
namespace {

// The upper bound is TensorFlow's, and keeps products of two entries from overflowing.
void require_list(std::string_view name, const Dims& list, size_t length, int64_t least) {
  const auto is_in_range = [&](int64_t entry) { return entry >= least && entry <= INT32_MAX; };
  require(list.size() == length && std::ranges::all_of(list, is_in_range),
          "the {} are {}, but must be {} numbers from {} to {}", name, shown_dims(list), length,
          least, INT32_MAX);
}

// A low and a high amount for each axis in turn.
Dims paddings(const Operation& op, const Sliding& sliding) {
  const std::string mode = op.attr.text("padding");
  Dims amounts(2 * sliding.input.size(), 0);
  if (mode == "EXPLICIT") {
    amounts = op.attr.integers("explicit_paddings");
    require_list("explicit paddings", amounts, 2 * sliding.input.size(), 0);
  } else if (mode == "SAME") {
    for (size_t axis = 0; axis < sliding.input.size(); ++axis) {
      const int64_t size = sliding.input[axis];
      const int64_t stride = sliding.window.strides[axis];
      const int64_t last_start = (ceil_div(size, stride) - 1) * stride;
      const int64_t total = std::max<int64_t>(last_start + sliding.extent(axis) - size, 0);
      amounts[2 * axis] = total / 2;
      amounts[2 * axis + 1] = total - total / 2;
    }
  } else {
    require(mode == "VALID", "the padding is '{}', but must be SAME, VALID or EXPLICIT", mode);
  }
  return amounts;
}

}  // namespace

int64_t channel_axis(const Operation& op, int64_t rank) {
  const std::string format = op.attr.text("data_format", "NHWC");
  if (format == "NHWC" || format == "NDHWC" || format == "CHANNELS_LAST") return rank - 1;
  if (format == "NCHW" || format == "NCDHW" || format == "CHANNELS_FIRST") return 1;
  refuse("the data format '{}' is not supported", format);
}

Dims image_axes(const Operation& op, int64_t rank) {
  const Dims named = {0, channel_axis(op, rank)};
  return joined(named, other_axes(rank, named));
}

Sliding::Sliding(const Operation& op, Dims input_dims, Dims size, Dims strides, Dims dilations)
    : input(std::move(input_dims)),
      window{.size = std::move(size),
             .strides = std::move(strides),
             .window_dilation = std::move(dilations)} {
  require_list("window sizes", window.size, input.size(), 1);
  require_list("strides", window.strides, input.size(), 1);
  require_list("dilations", window.window_dilation, input.size(), 1);
  const Dims amounts = paddings(op, *this);
  for (size_t axis = 0; axis < input.size(); ++axis) {
    window.pad_low.push_back(amounts[2 * axis]);
    window.pad_high.push_back(amounts[2 * axis + 1]);
    const int64_t padded = window.pad_low[axis] + input[axis] + window.pad_high[axis];
    // TensorFlow rounds towards zero, so a window that is only a little too large gives nothing.
    output.push_back((padded - extent(axis) + window.strides[axis]) / window.strides[axis]);
    require(output[axis] >= 0, "the window spans {} along axis {}, but the input has only {}",
            extent(axis), axis, padded);
  }
}

int64_t Sliding::extent(size_t axis) const {
  return (window.size[axis] - 1) * window.window_dilation[axis] + 1;
}

Window Sliding::transposed() const {
  Window back = {.size = window.size,
                 .strides = Dims(input.size(), 1),
                 .base_dilation = window.strides,
                 .window_dilation = window.window_dilation};
  for (size_t axis = 0; axis < input.size(); ++axis) {
    const int64_t spread = (output[axis] - 1) * window.strides[axis] + 1;
    back.pad_low.push_back(extent(axis) - 1 - window.pad_low[axis]);
    back.pad_high.push_back(input[axis] + window.pad_low[axis] - spread);
  }
  return back;
}

void Sliding::require_unit_on(int64_t axis, std::string_view name) const {
  require(window.size[axis] == 1 && window.strides[axis] == 1 &&
              window.window_dilation[axis] == 1 && output[axis] == input[axis],
          "the {} axis must have a window, stride and dilation of 1, and no padding", name);
}

void Sliding::require_output(const Expr& x) const {
  require(x.dims() == output, "an input is {}, but the forward op's output has the shape {}",
          x.shape().to_string(), shown_dims(output));
}

Expr windows_of(const Expr& x, const Input& fill, const Sliding& sliding) {
  const Window& window = sliding.window;
  const Expr padded = pad(x, fill, window.pad_low, window.pad_high);
  const Site site(Op::Windows, {padded});
  return site.wrap(site.graph().op(Op::Windows, {site.array(padded)},
                                   {{Attr::WindowSize, window.size},
                                    {Attr::Strides, window.strides},
                                    {Attr::WindowDilation, window.window_dilation}}));
}

Expr lowest_value(const Operation& op, ElementType type) {
  const std::optional<Literal> lowest = identity_of(Op::Maximum, type);
  if (!lowest) reject("the type is {}, but must be a real number", tenfold::to_string(type));
  return op.builder().constant(*lowest);
}

Expr at_least_finite(const Operation& op, const Expr& x) {
  if (!is_float(x.type())) return x;
  const Expr lowest = next_after(lowest_value(op, x.type()), 0);
  return select(x > lowest, x, lowest);
}

}  // namespace tenfold::tensorflow
