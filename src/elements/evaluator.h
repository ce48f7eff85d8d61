#pragma once

#include <optional>
#include <span>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "elements/bindings.h"
#include "support/function_ref.h"

namespace tenfold::elements {

using Elements = std::vector<Element>;

/// What the code for an element needs from its target.
struct Context {
  kernel::Builder& builder;
  /// Runs a scalar region that is more than one expression, for one lane.
  FunctionRef<Elements(const Function& region, const Elements& arguments)> call_region;
};

/// Generates the code for single elements of arrays: a read for a stored value, and otherwise the
/// expression that leads back to stored values. This is all that fusion takes.
///
/// Results are memoised by value and point, so use an Evaluator within one block only.
class Evaluator {
 public:
  Evaluator(const Context& context, const Bindings& bindings)
      : context_(context), builder_(context.builder), bindings_(bindings) {}

  /// The point must be within the array.
  Element operator()(Value value, const Point& point);

  /// The clamped start along each axis for a dynamic-slice or dynamic-update-slice.
  Point slice_start(const Node& node);

 private:
  struct PointHash {
    size_t operator()(const Point& point) const;
  };
  struct Key {
    Value value;
    const Point* point;
    bool operator==(const Key& other) const = default;
  };
  struct KeyHash {
    size_t operator()(const Key& key) const;
  };

  /// The memoised lookup. `point` is interned in `points_`, so its address is the key.
  Element recall(Value value, const Point& point);
  Element compute(Value value, const Point& point);
  Element iota(const Node& node, const Point& point);
  Element pad(const Node& node, const Point& point);
  Element concatenate(const Node& node, const Point& point);
  /// For lanes that run along `axis` and partly off the array. Those outside get any element.
  Element overhanging(Value value, Point point, size_t axis);
  /// A concatenation of views of one array, by choosing where to read it. Nothing for any other.
  std::optional<Element> rotation(const Node& node, const Point& point);
  Element gather(const Node& node, const Point& point);
  Element dynamic_update_slice(const Node& node, const Point& point);
  Element short_reduction(Value value, const Point& point);
  Element lane_by_lane(const Node& node, const Point& point);

  const Context& context_;
  kernel::Builder& builder_;
  const Bindings& bindings_;
  std::unordered_set<Point, PointHash> points_;
  std::unordered_map<Key, Element, KeyHash> elements_;
};

/// The `wanted` scalars of a region that is one expression.
Elements apply_expression(const Context& context, const Function& region,
                          std::span<const Element> arguments, std::span<const Value> wanted);

/// Applies a region that takes and returns scalars, to every lane.
Elements apply_region(const Context& context, const Function& region,
                      std::span<const Element> arguments);

}  // namespace tenfold::elements
