// Ops that round floats to the levels that a quantised model will have.

#include <cmath>
#include <limits>

#include "formats/tensorflow/ops/elementwise.h"
#include "support/numbers.h"

namespace tenfold::tensorflow {
namespace {

/// Scalars, or vectors with an element for each index along `axis` of the array to be rounded.
struct Range {
  Expr low;
  Expr high;
  std::optional<int64_t> axis = {};

  /// From the range's own shape to that of the array.
  Expr spread(const Expr& value, const Expr& x) const {
    return axis ? broadcast(value, x.dims(), {*axis}) : value;
  }
};

Range range_of_inputs(const Operation& op, int64_t first, const Expr& x,
                      std::optional<int64_t> axis) {
  const Dims dims = axis ? Dims{x.dims()[*axis]} : Dims{};
  for (const Expr& bound : op.inputs(first, 2)) {
    require(bound.dims() == dims, "a bound of the range is {}, but must have the shape {}",
            bound.shape().to_string(), shown_dims(dims));
  }
  return {op.input(first), op.input(first + 1), axis};
}

Expr clipped(const Expr& x, const Range& range) {
  return maximum(minimum(x, range.spread(range.high, x)), range.spread(range.low, x));
}

Expr is_within(const Expr& x, const Range& range) {
  return (x >= range.spread(range.low, x)) & (x <= range.spread(range.high, x));
}

enum class Bounds : uint8_t { Attributes, Scalars, PerChannel };

/// The range of a FakeQuant op, whose inputs list it after the array.
Range fake_range(const Operation& op, Bounds bounds, int64_t array_index) {
  const Expr x = op.input(array_index);
  if (bounds == Bounds::Scalars) return range_of_inputs(op, array_index + 1, x, {});
  if (bounds == Bounds::PerChannel)
    return range_of_inputs(op, array_index + 1, x, normal_axis(-1, x.shape().rank()));
  const double low = op.attr.real("min", -6);
  const double high = op.attr.real("max", 6);
  require(low < high, "min has to be smaller than max, but they are {} and {}", low, high);
  return {op.builder().constant<float>(low), op.builder().constant<float>(high)};
}

/// Evenly spaced levels, shifted from the given range so that zero is among them.
struct Levels {
  Range range;
  Expr step;
  Expr per_unit;
  /// A range from 0 to 0 has not been learnt yet.
  Expr is_unset;
};

Levels fake_levels(const Operation& op, const Range& given) {
  const int64_t bits = op.attr.integer("num_bits", 8);
  require(bits >= 2 && bits <= 16, "num_bits is {}, but must be between 2 and 16", bits);
  const int first = op.attr.flag("narrow_range") ? 1 : 0;
  const int last = (1 << bits) - 1;
  const Expr width = given.high - given.low;
  const Expr step = width / (last - first);
  const Expr zero = round(clamp(first, first - given.low / step, last));
  return {.range = {(first - zero) * step, (last - zero) * step, given.axis},
          .step = step,
          .per_unit = (last - first) / width,
          .is_unset = (given.low == 0) & (given.high == 0)};
}

template <Bounds Kind>
Results fake_quantize(const Operation& op) {
  const Expr x = op.input(0);
  const Levels levels = fake_levels(op, fake_range(op, Kind, 0));
  const auto spread = [&](const Expr& value) { return levels.range.spread(value, x); };
  const Expr height = clipped(x, levels.range) - spread(levels.range.low);
  // The two round differently, and TensorFlow's kernels differ in this way.
  const Expr level =
      Kind == Bounds::Scalars ? height / levels.step : height * spread(levels.per_unit);
  const Expr zero = floor(0.5 - levels.range.low * levels.per_unit);
  return select(spread(levels.is_unset), 0,
                floor(level - spread(zero) + 0.5) * spread(levels.step));
}

template <Bounds Kind>
Results fake_quantize_gradient(const Operation& op) {
  require_same_dims(op, 2);
  const Expr dy = op.input(0);
  const Expr x = op.input(1);
  const Levels levels = fake_levels(op, fake_range(op, Kind, 1));
  const Range& range = levels.range;
  const auto masked = [&](const Expr& mask) { return dy * convert(mask, dy.type()); };
  const Expr dx = select(range.spread(levels.is_unset, x), dy, masked(is_within(x, range)));
  if (Kind == Bounds::Attributes) return dx;
  const Dims axes = sequence(x.shape().rank() - (range.axis ? 1 : 0));
  const auto total = [&](const Expr& mask) {
    return select(levels.is_unset, 0, sum(op, masked(mask), axes));
  };
  return Exprs{dx, total(x < range.spread(range.low, x)), total(x > range.spread(range.high, x))};
}

std::optional<int64_t> channel_axis(const Operation& op, const Expr& x) {
  const int64_t axis = op.attr.integer("axis", -1);
  require(axis >= -1 && axis < x.shape().rank(), "the axis is {}, but must be in [-1, {})", axis,
          x.shape().rank());
  return axis < 0 ? std::nullopt : std::optional(axis);
}

Range measured_range(const Operation& op, const Expr& x) {
  const std::optional<int64_t> axis = channel_axis(op, x);
  const Dims axes = other_axes(x.shape().rank(), Dims{axis.value_or(-1)});
  return {reduce_with(op, Op::Minimum, x, axes), reduce_with(op, Op::Maximum, x, axes), axis};
}

Expr round_level(const Operation& op, const Expr& level) {
  const std::string mode = op.attr.text("round_mode", "HALF_TO_EVEN");
  if (mode == "HALF_UP") return floor(level + 0.5);
  require(mode == "HALF_TO_EVEN", "round_mode is '{}', but must be HALF_UP or HALF_TO_EVEN", mode);
  return round_nearest_even(level);
}

/// Rounds to multiples of the least step that lets integers of `bits` bits cover the range.
Expr round_trip(const Operation& op, int64_t bits, const std::optional<Range>& given) {
  const Expr x = op.input(0);
  const bool has_sign = op.attr.flag("signed_input", true);
  require(bits > 0 && bits < (has_sign ? 62 : 63), "num_bits is out of range: {}", bits);
  const double count = std::ldexp(1.0, static_cast<int>(bits));
  const double last = (has_sign ? count / 2 : count) - 1;
  const double first = has_sign ? (op.attr.flag("narrow_range") ? -last : -count / 2) : 0;
  if (given) op.check(~(given->low > given->high), "Invalid range: input_min > input_max");
  const Range range = given ? *given : measured_range(op, x);

  const double largest = x.type() == ElementType::F64 ? std::numeric_limits<double>::max()
                                                      : std::numeric_limits<float>::max();
  const auto scale_for = [&](double level, const Expr& bound) {
    return select(level * bound > 0, level / bound, largest);
  };
  const Expr low_scale = scale_for(first, range.low);
  const Expr high_scale = scale_for(last, range.high);
  const Expr low_decides = low_scale < high_scale;
  const Expr scale = select(low_decides, low_scale, high_scale);
  const Expr step = select(low_decides, range.low / first, range.high / last);
  const Range covered = {select(low_decides, range.low, first * step),
                         select(low_decides, last * step, range.high), range.axis};
  const Expr level = (given ? clipped(x, covered) : x) * range.spread(scale, x);
  return round_level(op, level) * range.spread(step, x);
}

std::optional<Range> given_range(const Operation& op, bool by_default) {
  if (!op.attr.flag("range_given", by_default)) return {};
  const Expr x = op.input(0);
  return range_of_inputs(op, 1, x, channel_axis(op, x));
}

Results round_trip_v2(const Operation& op) {
  return round_trip(op, op.attr.integer("num_bits", 8), given_range(op, false));
}

Results round_trip_v3(const Operation& op) {
  return round_trip(op, op.integer(3), given_range(op, true));
}

Results round_trip_gradient(const Operation& op) {
  require_same_dims(op, 2);
  const Expr x = op.input(1);
  const Range range = range_of_inputs(op, 2, x, channel_axis(op, x));
  const Expr zeros = full_like(range.low, 0);
  return Exprs{op.input(0) * convert(is_within(x, range), x.type()), zeros, zeros};
}

constexpr std::string_view kFakeGradients = "backprops_wrt_input backprop_wrt_min backprop_wrt_max";

constexpr OpRow kQuantizationOps[] = {
    {"FakeQuantWithMinMaxArgs", fake_quantize<Bounds::Attributes>},
    {"FakeQuantWithMinMaxArgsGradient", fake_quantize_gradient<Bounds::Attributes>},
    {"FakeQuantWithMinMaxVars", fake_quantize<Bounds::Scalars>},
    {"FakeQuantWithMinMaxVarsGradient", fake_quantize_gradient<Bounds::Scalars>, kFakeGradients},
    {"FakeQuantWithMinMaxVarsPerChannel", fake_quantize<Bounds::PerChannel>},
    {"FakeQuantWithMinMaxVarsPerChannelGradient", fake_quantize_gradient<Bounds::PerChannel>,
     kFakeGradients},
    {"QuantizeAndDequantizeV2 QuantizeAndDequantizeV4", round_trip_v2},
    {"QuantizeAndDequantizeV3", round_trip_v3},
    {"QuantizeAndDequantizeV4Grad", round_trip_gradient,
     "input_backprop input_min_backprop input_max_backprop"},
};

}  // namespace

OpRows quantization_ops() {
  return kQuantizationOps;
}

}  // namespace tenfold::tensorflow
