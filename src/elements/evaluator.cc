#include "elements/evaluator.h"

#include <algorithm>
#include <utility>

#include "elements/views.h"
#include "ir/axes.h"
#include "ir/fusion.h"
#include "ir/op_info.h"
#include "ir/patterns.h"
#include "ir/shifts.h"
#include "support/fail.h"
#include "support/numbers.h"

namespace tenfold::elements {
namespace {

/// Whether the lanes have constant positions, some inside [low, high] and some outside. Each lane
/// can then be resolved at compile time, with no select.
bool has_static_lanes_across(const Index& index, int64_t low, int64_t high) {
  return index.is_static() && index.lanes() > 1 && !index.is_within(low, high) &&
         index.high() >= low && index.low() <= high;
}

/// Whether the lanes are neighbours along `axis` alone, in a shift.
bool has_adjacent_lanes(const Node& node, const Point& point, size_t axis) {
  return shifted_array(node) && point[axis].lane_step() == 1 &&
         std::ranges::count_if(point, [](const Index& index) { return index.lanes() > 1; }) == 1;
}

}  // namespace

Elements apply_expression(const Context& context, const Function& region,
                          std::span<const Element> arguments, std::span<const Value> wanted) {
  Bindings bindings(region);
  for (size_t i = 0; i < arguments.size(); ++i) {
    bindings.bind(region.parameters[i],
                  Storage::of_scalar(region.parameters[i].type(), arguments[i]));
  }
  Evaluator evaluate(context, bindings);
  for (const auto& node : region.nodes) {
    if (node->op == Op::Constant) {
      bindings.bind(node->result(),
                    Storage::of_constant(context.builder, node->attributes.literal(Attr::Value)));
    }
    // Going in order keeps the recursion shallow.
    if (node->shape().rank() == 0) evaluate(node->result(), {});
  }
  Elements results;
  for (Value value : wanted) results.push_back(evaluate(value, {}));
  return results;
}

size_t Evaluator::PointHash::operator()(const Point& point) const {
  size_t hash = point.size();
  for (const Index& index : point) hash = hash_combine(hash, index.hash());
  return hash;
}

size_t Evaluator::KeyHash::operator()(const Key& key) const {
  return hash_combine(reinterpret_cast<uintptr_t>(key.point) + key.value.index,
                      static_cast<size_t>(key.value.node->id) << 32);
}

Element Evaluator::operator()(Value value, const Point& point) {
  return recall(value, *points_.insert(point).first);
}

Element Evaluator::recall(Value value, const Point& point) {
  const Key key{value, &point};
  if (const auto found = elements_.find(key); found != elements_.end()) return found->second;
  const Storage* storage = bindings_.find(value);
  const Element element =
      storage != nullptr ? storage->read(builder_, point) : compute(value, point);
  elements_.emplace(key, element);
  return element;
}

Element Evaluator::compute(Value value, const Point& point) {
  const Node& node = *value.node;
  if (has_trait(node.op, kView)) {
    const Point source = viewed_point(builder_, node, point);
    const bool lanes_change_rows = std::ranges::all_of(point, &Index::is_static) &&
                                   !std::ranges::all_of(source, &Index::is_static);
    return lanes_change_rows ? lane_by_lane(node, point) : (*this)(node.operands[0], source);
  }
  switch (node.op) {
    case Op::Iota: return iota(node, point);
    case Op::Pad: return pad(node, point);
    case Op::Concatenate: return concatenate(node, point);
    case Op::Gather: return gather(node, point);
    case Op::DynamicUpdateSlice: return dynamic_update_slice(node, point);
    case Op::Reduce: return short_reduction(value, point);
    case Op::DynamicSlice: {
      Point source = slice_start(node);
      for (size_t axis = 0; axis < source.size(); ++axis) source[axis] = source[axis] + point[axis];
      return (*this)(node.operands[0], source);
    }
    default: {
      TENFOLD_ASSERT(is_fusible(node));
      Elements operands;
      operands.reserve(node.operands.size());
      for (Value operand : node.operands) operands.push_back(recall(operand, point));
      return emit_elementwise(node, operands);
    }
  }
}

Element Evaluator::lane_by_lane(const Node& node, const Point& point) {
  Elements lanes;
  for (int lane = 0; lane < lanes_of(point); ++lane) {
    lanes.push_back((*this)(node.result(), lane_of(point, lane)));
  }
  return pack(lanes);
}

Element Evaluator::iota(const Node& node, const Point& point) {
  const Index& index = point[node.attributes.integer(Attr::Axis)];
  if (index.is_static() && index.lanes() > 1) return lane_by_lane(node, point);
  const kernel::Value number = index.emit(builder_);
  const bool is_wide = number.type().scalar == kernel::Scalar::S64;
  return convert({number}, is_wide ? ElementType::S64 : ElementType::S32, node.shape().type());
}

Element Evaluator::pad(const Node& node, const Point& point) {
  const Element fill = (*this)(node.operands[1], {});
  kernel::Value inside = builder_.constant(kernel::Scalar::Bool, 1);
  Point source;
  std::optional<size_t> overhang;
  for (size_t axis = 0; axis < point.size(); ++axis) {
    const int64_t last = node.operands[0].dims()[axis] - 1;
    const int64_t spacing = node.attributes.list(Attr::PadInterior)[axis] + 1;
    const Index shifted = point[axis] - node.attributes.list(Attr::PadLow)[axis];
    const bool has_static_holes = spacing > 1 && shifted.is_static() && shifted.lanes() > 1;
    if (has_static_holes) return lane_by_lane(node, point);
    if (has_static_lanes_across(shifted, 0, last)) {
      if (!has_adjacent_lanes(node, point, axis)) return lane_by_lane(node, point);
      overhang = axis;
    }
    const auto [position, hole] = divide(builder_, shifted, spacing);
    inside =
        inside & hole.emit_is_within(builder_, 0, 0) & position.emit_is_within(builder_, 0, last);
    source.push_back(overhang == axis ? shifted : clamp(builder_, position, 0, last));
  }
  if (inside.integer_constant() == 0) return fill;
  const Value array = node.operands[0];
  return select(inside, overhang ? overhanging(array, source, *overhang) : (*this)(array, source),
                fill);
}

// Takes the nearest vector within the array, and moves its lanes.
Element Evaluator::overhanging(Value value, Point point, size_t axis) {
  const int64_t extent = value.dims()[axis];
  const int64_t wanted = point[axis].constant();
  std::vector<int> mask(point[axis].lanes());
  const auto count = static_cast<int>(std::min(std::ssize(mask), extent));
  const int64_t first = std::clamp<int64_t>(wanted, 0, extent - count);
  for (int lane = 0; lane < std::ssize(mask); ++lane)
    mask[lane] = std::clamp(static_cast<int>(wanted - first) + lane, 0, count - 1);
  point[axis] = Index::lane_numbers(count) + first;
  return (*this)(value, point).map([&](kernel::Value part) {
    return part.lanes() == 1 ? part : shuffle(part, mask);
  });
}

std::optional<Element> Evaluator::rotation(const Node& node, const Point& point) {
  const int64_t axis = node.attributes.integer(Attr::Axis);
  if (point[axis].lanes() > 1 || point[axis].is_static() || !shifted_array(node)) return {};
  Value array;
  Point chosen;
  int64_t end = 0;
  for (Value piece : node.operands) {
    const int64_t start = std::exchange(end, end + piece.dims()[axis]);
    if (point[axis].low() >= end || point[axis].high() < start) continue;
    Point source = point;
    source[axis] = clamp(builder_, point[axis] - start, 0, end - start - 1);
    for (; has_trait(piece.op(), kView) && !bindings_.find(piece); piece = piece.node->operands[0])
      source = viewed_point(builder_, *piece.node, source);
    if (array == Value()) {
      array = piece;
      chosen = source;
    }
    if (piece != array) return {};
    for (size_t i = 0; i < source.size(); ++i) {
      const Index& here = source[i];
      if (here == chosen[i]) continue;
      if (here.lanes() > 1 || chosen[i].lanes() > 1) return {};
      chosen[i] =
          Index::of(kernel::select(point[axis].emit(builder_) >= start, here.emit(builder_),
                                   chosen[i].emit(builder_)),
                    std::min(here.low(), chosen[i].low()), std::max(here.high(), chosen[i].high()));
    }
  }
  return (*this)(array, chosen);
}

Element Evaluator::concatenate(const Node& node, const Point& point) {
  if (const std::optional<Element> element = rotation(node, point)) return *element;
  const int64_t axis = node.attributes.integer(Attr::Axis);
  std::optional<Element> result;
  int64_t end = 0;
  for (Value piece : node.operands) {
    const int64_t start = end;
    end += piece.dims()[axis];
    if (point[axis].low() >= end) continue;
    if (point[axis].high() < start) break;
    const bool overhangs = has_static_lanes_across(point[axis], start, end - 1);
    if (overhangs && !has_adjacent_lanes(node, point, axis)) return lane_by_lane(node, point);
    Point source = point;
    source[axis] = point[axis] - start;
    if (!overhangs) source[axis] = clamp(builder_, source[axis], 0, end - start - 1);
    const Element element = overhangs ? overhanging(piece, source, axis) : (*this)(piece, source);
    const kernel::Value inside = point[axis].emit_is_within(builder_, start, end - 1);
    result = result ? select(inside, element, *result) : element;
  }
  TENFOLD_ASSERT(result.has_value());
  return *result;
}

Element Evaluator::gather(const Node& node, const Point& point) {
  const Value operand = node.operands[0];
  const Value indices = node.operands[1];
  const Dims& axes = node.attributes.list(Attr::IndexMap);
  Point source = window_point(node, indices, point);
  for (int64_t component = 0; component < std::ssize(axes); ++component) {
    const int64_t axis = axes[component];
    const int64_t size = std::max<int64_t>(node.attributes.list(Attr::SliceSizes)[axis], 1);
    const Element start = (*this)(indices, start_index_point(node, indices, point, component));
    source[axis] = source[axis] + Index::clamped(start.re, operand.dims()[axis] - size);
  }
  return (*this)(operand, source);
}

Point Evaluator::slice_start(const Node& node) {
  const bool is_update = node.op == Op::DynamicUpdateSlice;
  const Dims& sizes = is_update ? node.operands[1].dims() : node.shape().dims();
  const Dims strides = is_update ? update_strides(node) : Dims(sizes.size(), 1);
  Point start;
  for (size_t axis = 0; axis < sizes.size(); ++axis) {
    const int64_t span = (sizes[axis] - 1) * strides[axis] + 1;
    const Element given = (*this)(node.operands[(is_update ? 2 : 1) + axis], {});
    start.push_back(Index::clamped(given.re, node.operands[0].dims()[axis] - span));
  }
  return start;
}

Element Evaluator::dynamic_update_slice(const Node& node, const Point& point) {
  const Value update = node.operands[1];
  kernel::Value inside = builder_.constant(kernel::Scalar::Bool, 1);
  Point source = slice_start(node);
  for (size_t axis = 0; axis < source.size(); ++axis) {
    const int64_t last = update.dims()[axis] - 1;
    const Index shifted = point[axis] - source[axis];
    if (has_static_lanes_across(shifted, 0, last)) return lane_by_lane(node, point);
    inside = inside & shifted.emit_is_within(builder_, 0, last);
    source[axis] = clamp(builder_, shifted, 0, last);
  }
  return select(inside, (*this)(update, source), recall(node.operands[0], point));
}

Element Evaluator::short_reduction(Value value, const Point& point) {
  const Node& node = *value.node;
  const size_t count = node.shapes.size();
  const Dims dims = reduced_dims(node);
  Elements totals;
  for (size_t i = 0; i < count; ++i) totals.push_back((*this)(node.operands[count + i], {}));
  for (int64_t term = 0; term < product(dims); ++term) {
    const Point source = reduced_point(node, point, unflatten(builder_, term, dims));
    for (size_t i = 0; i < count; ++i) totals.push_back((*this)(node.operands[i], source));
    totals = apply_region(context_, *node.regions[0], totals);
  }
  return totals[value.index];
}

Elements apply_region(const Context& context, const Function& region,
                      std::span<const Element> arguments) {
  if (is_expression(region)) return apply_expression(context, region, arguments, region.results);

  int lanes = 1;
  for (const Element& argument : arguments) lanes = std::max(lanes, lanes_of(argument));
  std::vector<Elements> lanes_by_result(region.results.size());
  for (int lane = 0; lane < lanes; ++lane) {
    Elements scalars;
    for (const Element& argument : arguments) scalars.push_back(extract(argument, lane));
    const Elements results = context.call_region(region, scalars);
    for (size_t i = 0; i < results.size(); ++i) lanes_by_result[i].push_back(results[i]);
  }
  Elements results;
  for (const Elements& scalars : lanes_by_result) results.push_back(pack(scalars));
  return results;
}

}  // namespace tenfold::elements
