// Reading and writing evenly spaced elements. Where they start may be a run-time value, but how
// many there are may not.

#include <bit>

#include "formats/tensorflow/import/importer.h"
#include "formats/tensorflow/ops/bounds.h"
#include "formats/tensorflow/ops/indexing.h"
#include "ir/element_type.h"
#include "ir/limits.h"
#include "support/numbers.h"

namespace tenfold::tensorflow {
namespace {

/// The elements that are selected along one axis.
struct Run {
  int64_t count = 0;
  /// The lowest position, unless there is a `moving_low`, an s64[].
  int64_t low = 0;
  std::optional<Expr> moving_low = {};
  int64_t step = 1;
  bool is_reversed = false;

  int64_t extent() const { return count == 0 ? 0 : (count - 1) * step + 1; }
};

/// A run for each axis of an array. The selection lies within a box of their extents.
class Selection {
 public:
  /// `dims` is the shape in which the selected elements are read or written.
  Selection(const Operation& op, const std::vector<Run>& runs, Dims dims)
      : op_(op), dims_(std::move(dims)) {
    for (const Run& run : runs) {
      if (run.is_reversed) reversed_axes_.push_back(std::ssize(counts_));
      counts_.push_back(run.count);
      steps_.push_back(run.count > 1 ? run.step : 1);
      extents_.push_back(run.extent());
      lows_.push_back(run.low);
      starts_.emplace_back(run.moving_low ? *run.moving_low : op.builder().constant(run.low));
      moves_ |= run.moving_low.has_value();
    }
  }

  const Dims& dims() const { return dims_; }

  Expr read(const Expr& x) const {
    const Expr picked = slice(box_of(x), Dims(extents_.size(), 0), extents_, steps_);
    return reshape(reverse(picked, reversed_axes_), dims_);
  }

  Expr write(const Expr& x, const Expr& values) const {
    Expr box = spread(values);
    if (extents_ != counts_) {
      const Expr is_selected = spread(op_.builder().full({ElementType::Pred, dims_}, true));
      box = select(is_selected, box, box_of(x));
    }
    return dynamic_update_slice(x, box, starts_);
  }

  Expr among_zeros(const Dims& whole, const Expr& values) const {
    const Expr box = spread(values);
    if (moves_)
      return dynamic_update_slice(op_.builder().full({box.type(), whole}, 0), box, starts_);
    Dims high = limits();
    for (size_t axis = 0; axis < whole.size(); ++axis) high[axis] = whole[axis] - high[axis];
    return pad(box, 0, lows_, high);
  }

 private:
  Dims limits() const {
    Dims limits = lows_;
    for (size_t axis = 0; axis < limits.size(); ++axis) limits[axis] += extents_[axis];
    return limits;
  }

  Expr box_of(const Expr& x) const {
    return moves_ ? dynamic_slice(x, starts_, extents_) : slice(x, lows_, limits());
  }

  /// The box, with zeros between the values.
  Expr spread(const Expr& values) const {
    const Dims none(counts_.size(), 0);
    Dims gaps = steps_;
    for (int64_t& gap : gaps) --gap;
    return pad(reverse(reshape(values, counts_), reversed_axes_), 0, none, none, gaps);
  }

  const Operation& op_;
  Dims dims_;
  Dims counts_;
  Dims steps_;
  Dims extents_;
  Dims lows_;
  Dims reversed_axes_;
  std::vector<Input> starts_;
  bool moves_ = false;
};

/// Input `index`, a vector of `count` bounds.
Expr bounds_input(const Operation& op, int64_t index, int64_t count) {
  Expr bounds = op.input(index);
  require(is_signed(bounds.type()) && bounds.dims() == Dims{count},
          "input {} is {}, but must be a vector of {} integers", index, bounds.shape().to_string(),
          count);
  return bounds;
}

/// `count` elements from `begin` on, or all the rest if it is -1.
Run contiguous_run(const Operation& op, const Bound& begin, int64_t count, int64_t axis,
                   int64_t size) {
  require(count >= -1 && count <= size, "cannot take {} elements from axis {}, of size {}", count,
          axis, size);
  const int64_t last = size - std::max<int64_t>(count, 0);
  const std::string problem = text("the slice must begin in [0, {}] along axis {}", last, axis);
  if (const std::optional<int64_t> low = count == -1 ? begin.fixed() : begin.known()) {
    require(*low >= 0 && *low <= last, "{}, but begins at {}", problem, *low);
    return {count == -1 ? size - *low : count, *low};
  }
  if (count == -1) refuse("the length of the slice along axis {} depends on data", axis);
  const Expr low = begin.at_run_time();
  op.check(is_index_below(low, last + 1), problem);
  return {.count = count, .moving_low = low};
}

Results lower_slice(const Operation& op) {
  const Expr x = op.input(0);
  const int64_t rank = x.shape().rank();
  const Expr begin = bounds_input(op, 1, rank);
  bounds_input(op, 2, rank);
  Dims counts = op.integers(2);
  std::vector<Run> runs;
  for (int64_t axis = 0; axis < rank; ++axis) {
    runs.push_back(contiguous_run(op, {op, begin, axis}, counts[axis], axis, x.dims()[axis]));
    counts[axis] = runs.back().count;
  }
  return Selection(op, runs, counts).read(x);
}

/// One axis of a strided slice, with Python's rules for indices.
struct SlicedAxis {
  const Operation& op;
  int64_t axis;
  int64_t size;
  int64_t stride;

  // Bounds are clamped to these.
  int64_t lowest() const { return stride > 0 ? 0 : -1; }
  int64_t highest() const { return stride > 0 ? size : size - 1; }

  int64_t from_front(int64_t index) const { return index < 0 ? index + size : index; }
  Expr from_front(const Expr& index) const { return select(index < 0, index + size, index); }

  Run single(const Bound& index) const {
    require(stride > 0, "the stride is {}, but must be positive for a single index", stride);
    if (const std::optional<int64_t> known = index.known()) {
      require(*known >= -size && *known < size, "slice index {} of dimension {} out of bounds",
              *known, axis);
      return {1, from_front(*known)};
    }
    require(size > 0, "slice index of dimension {} out of bounds, as it is empty", axis);
    const Expr low = from_front(index.at_run_time());
    op.check(is_index_below(low, size), text("slice index of dimension {} out of bounds", axis));
    return {.count = 1, .moving_low = low};
  }

  /// A bound that is absent is the end of the axis.
  Run range(const std::optional<Bound>& begin, const std::optional<Bound>& end) const {
    KnownValues& known = op.importer().known_values();
    const std::set<int> before = known.specialized();
    std::optional<int64_t> distance = begin && end ? begin->known_distance_to(*end) : std::nullopt;
    const std::optional<int64_t> start = fixed_position(begin, stride > 0 ? lowest() : highest());
    const std::optional<int64_t> stop = fixed_position(end, stride > 0 ? highest() : lowest());
    if (start && stop) {
      Run run = covering(*stop - *start);
      if (run.count > 0) run.low = stride > 0 ? *start : *start - run.extent() + 1;
      // A whole window is likely to be whole at the next position that is fed, too.
      const bool is_fed_window = distance == *stop - *start && known.specialized() != before;
      if (!is_fed_window || run.count == 0 || !op.importer().speculate()) return run;
    }
    known.restore_specialized(before);
    if (begin && end && !distance) distance = begin->fixed_distance_to(*end);
    if (!begin || !end || !distance || *distance < -size || *distance > size)
      refuse("the length of the slice along axis {} depends on data", axis);
    return moving_range(*begin, *end, *distance);
  }

  std::optional<int64_t> fixed_position(const std::optional<Bound>& bound, int64_t absent) const {
    if (!bound) return absent;
    const std::optional<int64_t> index = bound->fixed();
    if (!index) return std::nullopt;
    return std::clamp(from_front(*index), lowest(), highest());
  }

  Run covering(int64_t distance) const {
    const int64_t step = std::abs(stride);
    const int64_t ahead = std::max<int64_t>(stride > 0 ? distance : -distance, 0);
    return {.count = ceil_div(ahead, step), .step = step, .is_reversed = stride < 0};
  }

  Run moving_range(const Bound& begin, const Bound& end, int64_t distance) const {
    Run run = covering(distance);
    const Expr start = clamp(lowest(), from_front(begin.at_run_time()), highest());
    const Expr stop = clamp(lowest(), from_front(end.at_run_time()), highest());
    const Expr ahead = maximum(stride > 0 ? stop - start : start - stop, 0);
    op.check(
        (ahead >= run.extent()) & (ahead <= run.count * run.step),
        text("the slice along axis {} crosses an end of the array, but was compiled to have {} "
             "elements",
             axis, run.count));
    run.moving_low = stride > 0 ? start : start - (run.extent() - 1);
    return run;
  }
};

/// Bit i of a mask is about entry i of the bounds.
struct Masks {
  Masks(const Operation& op, int64_t entries) {
    require(entries < 32, "the slice has {} entries, but may have at most 31", entries);
    const auto read = [&](std::string_view name) {
      return static_cast<uint64_t>(op.attr.integer(name, 0)) & ((uint64_t{1} << entries) - 1);
    };
    no_begin = read("begin_mask");
    no_end = read("end_mask");
    ellipsis = read("ellipsis_mask");
    new_axis = read("new_axis_mask") & ~ellipsis;
    single = read("shrink_axis_mask");
    require(std::popcount(ellipsis) <= 1, "Multiple ellipses in slice spec not allowed");
    indexed_axes = entries - std::popcount(ellipsis | new_axis);
    if (ellipsis == 0) ellipsis = uint64_t{1} << entries;
  }

  uint64_t no_begin;
  uint64_t no_end;
  /// If the graph has none, one follows the last entry.
  uint64_t ellipsis;
  uint64_t new_axis;
  uint64_t single;
  int64_t indexed_axes;
};

/// What inputs 1 to 3, the begins, ends and strides, select from an array of `whole`.
Selection strided_selection(const Operation& op, const Dims& whole) {
  const Dims strides = integer_vector(op, 3);
  const int64_t entries = std::ssize(strides);
  const Expr begins = bounds_input(op, 1, entries);
  const Expr ends = bounds_input(op, 2, entries);
  const Masks masks(op, entries);
  require(masks.indexed_axes <= std::ssize(whole), "the slice indexes {} axes, but the array is {}",
          masks.indexed_axes, shown_dims(whole));

  std::vector<Run> runs;
  Dims dims;
  for (int64_t entry = 0; entry <= entries; ++entry) {
    const auto is = [&](uint64_t mask) { return ((mask >> entry) & 1) != 0; };
    const int64_t axis = std::ssize(runs);
    if (is(masks.ellipsis)) {
      for (int64_t size : pick(whole, sequence(std::ssize(whole) - masks.indexed_axes, axis))) {
        runs.push_back({size});
        dims.push_back(size);
      }
    } else if (is(masks.new_axis)) {
      dims.push_back(1);
    } else if (entry < entries) {
      require(strides[entry] != 0, "strides[{}] must be non-zero", entry);
      const SlicedAxis sliced = {op, axis, whole[axis],
                                 std::clamp(strides[entry], -kMaxArrayBytes, kMaxArrayBytes)};
      const auto unless = [&](uint64_t mask, const Expr& bounds) {
        return is(mask) ? std::nullopt : std::optional(Bound(op, bounds, entry));
      };
      runs.push_back(is(masks.single) ? sliced.single({op, begins, entry})
                                      : sliced.range(unless(masks.no_begin, begins),
                                                     unless(masks.no_end, ends)));
      if (!is(masks.single)) dims.push_back(runs.back().count);
    }
  }
  return {op, runs, dims};
}

Results lower_strided_slice(const Operation& op) {
  const Expr x = op.input(0);
  return strided_selection(op, x.dims()).read(x);
}

Results lower_strided_slice_grad(const Operation& op) {
  const Expr gradient = op.input(4);
  const Shape whole = gradient.shape().with_dims(integer_vector(op, 0));
  const Selection selection = strided_selection(op, whole.dims());
  require(gradient.dims() == selection.dims(),
          "the gradient has the shape {}, but the slice has {}", shown_dims(gradient.dims()),
          shown_dims(selection.dims()));
  return selection.among_zeros(whole.dims(), gradient);
}

/// `x` with input 4 broadcast over the slice.
Expr with_slice_replaced(const Operation& op, const Expr& x) {
  const Expr values = op.input(4);
  const Selection selection = strided_selection(op, x.dims());
  const Dims& dims = selection.dims();
  // As in NumPy, the values may have extra leading axes of size 1.
  const Dims padded = broadcast_dims(dims, Dims(values.shape().rank(), 1));
  require(broadcast_dims(values.dims(), dims) == padded, "cannot assign {} to a slice of shape {}",
          values.shape().to_string(), shown_dims(dims));
  return selection.write(x, broadcast(values, padded));
}

Results lower_strided_slice_update(const Operation& op) {
  return with_slice_replaced(op, op.input(0));
}

Results lower_strided_slice_assign(const Operation& op) {
  op.write_variable(0, with_slice_replaced(op, op.read_variable(0)));
  return variable_outputs(op);
}

constexpr OpRow kSliceOps[] = {
    {"Slice", lower_slice},
    {"StridedSlice", lower_strided_slice},
    {"StridedSliceGrad", lower_strided_slice_grad},
    {"TensorStridedSliceUpdate", lower_strided_slice_update},
    {"StridedSliceAssign ResourceStridedSliceAssign", lower_strided_slice_assign},
};

}  // namespace

OpRows slice_ops() {
  return kSliceOps;
}

}  // namespace tenfold::tensorflow
