#include "passes/partition/local_ops.h"

#include <algorithm>

#include "ir/axes.h"
#include "ir/patterns.h"
#include "passes/arrays.h"
#include "support/fail.h"
#include "support/numbers.h"

namespace tenfold::passes::partition {
namespace {

/// Whether combining this value in more than once changes nothing.
bool may_repeat(Op combiner, Value initial) {
  if (combiner == Op::Maximum || combiner == Op::Minimum || combiner == Op::And ||
      combiner == Op::Or)
    return true;
  return splat_number(initial) == (combiner == Op::Multiply ? 1.0 : 0.0);
}

class LocalOp {
 public:
  LocalOp(const DeviceCode& code, const Node& node, const Split& split, Values operands)
      : code_(code),
        b_(code.builder()),
        node_(node),
        split_(split),
        operands_(std::move(operands)),
        attributes_(node.attributes) {
    for (size_t i = 0; i < node.shapes.size(); ++i)
      shapes_.push_back(code.mesh().tile_shape(node.shapes[i], split.results[i]));
  }

  std::vector<Part> parts() {
    const Values values = build();
    std::vector<Part> parts;
    for (size_t i = 0; i < values.size(); ++i) {
      parts.push_back({values[i], split_.results[i]});
      Digits& unreduced = parts.back().sharding.unreduced;
      if (gives_terms_) unreduced = joined(unreduced, split_.reduced);
      std::ranges::sort(unreduced);
    }
    return parts;
  }

 private:
  Values build() {
    switch (node_.op) {
      case Op::Convolution: return convolution();
      case Op::Dot: return product();
      case Op::DynamicSlice: return {dynamic_slice()};
      case Op::DynamicUpdateSlice: return {dynamic_update_slice()};
      case Op::Gather: return {gather()};
      case Op::Iota: return {iota()};
      case Op::Reduce: return reduce();
      case Op::ReduceWindow: return reduce_window();
      case Op::Scatter: return scatter();
      case Op::Slice: shrink(Attr::Limits); return plain();
      default: return plain();
    }
  }

  Values plain() { return b_.add(node_.op, operands_, attributes_, node_.regions, shapes_); }

  /// Of the first operand.
  const Digits& digits_along(int64_t axis) const { return split_.operands[0].axes[axis]; }
  int64_t tile_size(int64_t axis) const { return operands_[0].dims()[axis]; }

  void set_entry(Attr key, size_t entry, int64_t value) {
    Dims list = attributes_.list(key);
    list[entry] = value;
    attributes_.set({key, std::move(list)});
  }

  /// For a list of sizes or limits along the first operand's axes.
  void shrink(Attr key) {
    for (int64_t axis = 0; axis < operands_[0].rank(); ++axis)
      set_entry(key, axis, std::min(attributes_.list(key)[axis], tile_size(axis)));
  }

  Value iota() {
    const int64_t axis = attributes_.integer(Attr::Axis);
    const Shape& tile = shapes_[0];
    const Digits& digits = split_.results[0].axes[axis];
    if (digits.empty()) return plain()[0];
    const Dims line = {tile.dim(axis)};
    const Value start = b_.broadcast(code_.position(digits, line[0]), line);
    const Value positions = b_.op(Op::Add, {b_.iota(start.shape(), 0), start});
    return b_.broadcast(b_.convert(positions, tile.type()), tile.dims(), {axis});
  }

  // Partial results.

  Values product() {
    gives_terms_ = true;
    const ElementType type = shapes_[0].type();
    if (!split_.reduced.empty() && (type == ElementType::F16 || type == ElementType::BF16))
      shapes_[0] = Shape(ElementType::F32, shapes_[0].dims());
    return plain();
  }

  /// For a reduction or scatter with a known combiner, whose operand `initial` must count once.
  std::optional<Values> combine(size_t initial) {
    const std::optional<Op> combiner = commutative_combiner(*node_.regions[0]);
    if (!combiner) return std::nullopt;
    const std::optional<Literal> identity = identity_of(*combiner, shapes_[0].type());
    if (!identity) return std::nullopt;
    if (!may_repeat(*combiner, node_.operands[initial])) {
      operands_[initial] = code_.only_at(code_.position(split_.reduced), 0, operands_[initial],
                                         b_.constant(*identity));
    }
    gives_terms_ = combiner == Op::Add;
    if (gives_terms_) return plain();
    return Values{code_.all_reduce(plain()[0], node_.regions[0], split_.reduced)};
  }

  Values reduce() {
    if (split_.reduced.empty()) return plain();
    if (std::optional<Values> combined = combine(1)) return *combined;
    // Such as argmax. The devices' results are reduced again, in the order of their tiles.
    Digits order;
    for (const int64_t axis : attributes_.list(Attr::Dimensions))
      order = joined(order, digits_along(axis));
    const Values partial = plain();
    for (size_t i = 0; i < partial.size(); ++i) {
      const Value row = b_.reshape(partial[i], joined({1}, partial[i].dims()));
      operands_[i] = code_.all_gather(row, 0, code_.mesh().groups(order));
    }
    attributes_.set({Attr::Dimensions, Dims{0}});
    return plain();
  }

  // Windows.

  /// A border from the neighbour `step` before this device, or `fill` at the edge of the array.
  Value border(Value x, int64_t axis, int64_t size, int64_t step, Value fill) const {
    const Digits& digits = digits_along(axis);
    const int64_t start = step > 0 ? x.dims()[axis] - size : 0;
    const Value received = code_.shifted(b_.slice_axis(x, axis, start, start + size), digits, step);
    if (!fill) return received;
    const int64_t edge = step > 0 ? 0 : code_.mesh().size(digits) - 1;
    const Value position = code_.position(digits);
    const Value is_edge =
        b_.compare(Comparison::Eq, position, integers(b_, position.shape(), edge));
    return b_.select(b_.broadcast(is_edge, received.dims()), b_.broadcast(fill, received.dims()),
                     received);
  }

  /// The neighbours' borders take the place of the padding. No fill stands for zero.
  void add_halo(size_t operand, int64_t axis, size_t entry, Halo halo, Value fill) {
    if (digits_along(axis).empty()) return;
    const Value tile = operands_[operand];
    Values pieces = {tile};
    if (halo.low > 0) pieces.insert(pieces.begin(), border(tile, axis, halo.low, 1, fill));
    if (halo.high > 0) pieces.push_back(border(tile, axis, halo.high, -1, fill));
    operands_[operand] = b_.concatenate(pieces, axis);
    set_entry(Attr::PadLow, entry, std::min<int64_t>(halo.low, 0));
    set_entry(Attr::PadHigh, entry, std::min<int64_t>(halo.high, 0));
  }

  Values reduce_window() {
    for (size_t i = 0; i < shapes_.size(); ++i) {
      for (int64_t axis = 0; axis < operands_[0].rank(); ++axis)
        add_halo(i, axis, axis, halo_of(node_, axis), operands_[shapes_.size() + i]);
    }
    return plain();
  }

  Values convolution() {
    const Dims input = attributes_.list(Attr::InputAxes);
    const Dims kernel = attributes_.list(Attr::KernelAxes);
    for (size_t entry = 0; entry + 2 < input.size(); ++entry) {
      const bool is_kernel_split = !split_.operands[1].axes[kernel[entry + 2]].empty();
      const Halo halo =
          is_kernel_split ? halo_of_split_kernel(node_, entry) : halo_of(node_, entry);
      add_halo(0, input[entry + 2], entry, halo, {});
      set_entry(Attr::WindowSize, entry, operands_[1].dims()[kernel[entry + 2]]);
    }
    const int64_t features = operands_[1].dims()[kernel[1]];
    const int64_t batch = shapes_[0].dim(attributes_.list(Attr::OutputAxes)[0]);
    if (features > 0) attributes_.set({Attr::FeatureGroups, tile_size(input[1]) / features});
    if (batch > 0) attributes_.set({Attr::BatchGroups, tile_size(input[0]) / batch});
    return product();
  }

  // Indices.

  /// As s64, with any index that is too large for it still too large for every array.
  Value widened(Value index) const {
    if (index.type() == ElementType::U64) index = with_integer(b_, Op::Minimum, index, INT64_MAX);
    return b_.convert(index, ElementType::S64);
  }

  /// Clamps an index along the first operand's axis as the whole op would, and makes it relative
  /// to this device's tile. `is_here` is cleared where it falls outside.
  Value local_index(Value index, int64_t axis, Value& is_here) const {
    const int64_t last = node_.operands[0].dims()[axis] - 1;
    const Value clamped =
        with_integer(b_, Op::Minimum, with_integer(b_, Op::Maximum, widened(index), 0), last);
    const Value start = code_.position(digits_along(axis), tile_size(axis));
    const Value local = b_.op(Op::Subtract, {clamped, b_.broadcast(start, index.dims())});
    const Value inside =
        b_.compare(Comparison::Lt, b_.bitcast_convert(local, ElementType::U64),
                   integers(b_, Shape(ElementType::U64, index.dims()), tile_size(axis)));
    is_here = is_here ? b_.op(Op::And, {is_here, inside}) : inside;
    return local;
  }

  /// For the ops whose last operands are a start for each axis. Gives whether the window is in
  /// this device's tile, or null if it is in all.
  Value localise_starts(const Dims& window) {
    Value is_here;
    Value* starts = operands_.data() + (operands_.size() - window.size());
    for (int64_t axis = 0; axis < std::ssize(window); ++axis) {
      const bool is_picked = !digits_along(axis).empty() && window[axis] == 1;
      starts[axis] = is_picked ? local_index(starts[axis], axis, is_here) : widened(starts[axis]);
    }
    return is_here;
  }

  Value term_if(Value is_here, const Dims& axes, Value x) {
    if (!is_here) return x;
    gives_terms_ = true;
    return b_.select(b_.broadcast(is_here, x.dims(), axes), x,
                     b_.broadcast(code_.no_term(x.type()), x.dims()));
  }

  Value dynamic_slice() {
    const Value is_here = localise_starts(node_.shape().dims());
    shrink(Attr::SliceSizes);
    return term_if(is_here, {}, plain()[0]);
  }

  Value dynamic_update_slice() {
    if (const Value is_here = localise_starts(node_.operands[1].dims())) {
      const Dims& window = operands_[1].dims();
      const Value old =
          b_.dynamic_slice(operands_[0], {operands_.begin() + 2, operands_.end()}, window);
      operands_[1] = b_.select(b_.broadcast(is_here, window), operands_[1], old);
    }
    return plain()[0];
  }

  /// Replaces each component of the index vectors that picks from a split axis.
  void change_indices(size_t operand, FunctionRef<bool(int64_t axis)> is_picked,
                      FunctionRef<Value(Value index, int64_t axis)> change) {
    const Dims axes = attributes_.list(Attr::IndexMap);
    if (std::ranges::none_of(axes, is_picked)) return;
    const int64_t vector_axis = attributes_.integer(Attr::IndexVectorDim);
    Value vectors = widened(operands_[operand]);
    if (vector_axis == vectors.rank()) vectors = b_.reshape(vectors, joined(vectors.dims(), {1}));
    Values components;
    for (int64_t i = 0; i < std::ssize(axes); ++i) {
      const Value index = take(b_, vectors, vector_axis, i);
      components.push_back(is_picked(axes[i]) ? change(index, axes[i]) : index);
    }
    operands_[operand] = stack(b_, components, vector_axis);
  }

  Value gather() {
    Value is_here;
    const auto is_picked = [&](int64_t axis) {
      return !common(digits_along(axis), split_.reduced).empty();
    };
    change_indices(1, is_picked,
                   [&](Value index, int64_t axis) { return local_index(index, axis, is_here); });
    shrink(Attr::SliceSizes);
    return term_if(is_here, other_axes(shapes_[0].rank(), attributes_.list(Attr::WindowDims)),
                   plain()[0]);
  }

  // An update outside the tile is dropped, like any outside the array. Along an axis that it fills,
  // it is split like the array, and fits only at index 0 in either.
  Values scatter() {
    const Digits of_updates = split_.operands.back().tiled();
    const auto is_picked = [&](int64_t axis) {
      return !without(digits_along(axis), of_updates).empty();
    };
    change_indices(shapes_.size(), is_picked, [&](Value index, int64_t axis) {
      const Value start = code_.position(digits_along(axis), tile_size(axis));
      return b_.op(Op::Subtract,
                   {with_integer(b_, Op::Maximum, index, -1), b_.broadcast(start, index.dims())});
    });
    if (split_.reduced.empty()) return plain();
    const std::optional<Values> combined = combine(0);
    TENFOLD_ASSERT(combined.has_value());
    return *combined;
  }

  const DeviceCode& code_;
  GraphBuilder& b_;
  const Node& node_;
  const Split& split_;
  Values operands_;
  Attributes attributes_;
  std::vector<Shape> shapes_;
  bool gives_terms_ = false;
};

FunctionPtr branch_with(const Node& node) {
  GraphBuilder b("here");
  return b.finish(b.copy(node, b.parameters(shapes_of(node.operands))));
}

FunctionPtr branch_without(const Node& node) {
  GraphBuilder b("elsewhere");
  Values results;
  for (const Shape& shape : node.shapes)
    results.push_back(shape.is_token() ? b.op(Op::AfterAll, {}) : b.full(shape, 0));
  return b.finish(results);
}

}  // namespace

std::vector<Part> add_local_op(const DeviceCode& code, const Node& node, const Split& split,
                               Values operands) {
  return LocalOp(code, node, split, std::move(operands)).parts();
}

Values add_on_one_partition(const DeviceCode& code, const Node& node, const Values& operands,
                            int64_t partition) {
  GraphBuilder& b = code.builder();
  const int64_t count = code.mesh().partitions();
  if (partition >= count) {
    fail(Code::InvalidArgument, node.location, "{}: is placed on partition {}, but there are {}",
         to_string(node.op), partition, count);
  }
  const Value id = b.op(Op::PartitionId, {});
  const Value is_here = b.compare(Comparison::Eq, id, integers(b, id.shape(), partition));
  Values results = b.add(Op::Conditional, joined({is_here}, operands), {},
                         {branch_with(node), branch_without(node)});
  const Dims from_here = joined({partition}, other_axes(count, Dims{partition}));
  for (Value& result : results) {
    if (result.shape().is_array())
      result = b.op(Op::CollectiveBroadcast, {result}, code.among({from_here}));
  }
  return results;
}

}  // namespace tenfold::passes::partition
