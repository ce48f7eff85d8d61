#include "ir/shape_rules/node_check.h"

#include <algorithm>

#include "ir/graph_builder.h"
#include "ir/limits.h"
#include "support/join.h"
#include "support/numbers.h"

namespace tenfold {

std::string shown(const Shape& shape) {
  return shape.to_string();
}

std::string shown(const Shapes& shapes) {
  return shapes.size() == 1 ? shapes[0].to_string() : Shape::tuple(shapes).to_string();
}

std::string shown(const Dims& list) {
  return text("{{{}}}", join_text(list, ","));
}

std::string shown(ElementType type) {
  return to_string(type);
}

Shapes NodeCheck::operands() const {
  return shapes_of(node_.operands);
}

void NodeCheck::require_operand(int64_t index, std::string_view name, const Shape& needed) const {
  require(operand(index) == needed, "operand {} ({}) is {}, but must be {}", index, name,
          operand(index), needed);
}

void NodeCheck::require_same_dims(int64_t first, int64_t count) const {
  for (int64_t i = first + 1; i < first + count; ++i) {
    require(operand(i).dims() == operand(first).dims(),
            "operand {} is {} and operand {} is {}, but they must have the same dimensions", first,
            operand(first), i, operand(i));
  }
}

Shapes NodeCheck::scalars(int64_t count) const {
  return arrays(count, {});
}

Shapes NodeCheck::arrays(int64_t count, const Dims& dims) const {
  Shapes shapes;
  shapes.reserve(count);
  for (int64_t i = 0; i < count; ++i) shapes.push_back(operand(i).with_dims(dims));
  return shapes;
}

const Shape& NodeCheck::declared() const {
  require(node_.shapes.size() == 1 && node_.shape().is_array(),
          "the result is declared as {}, but must be one array", node_.shapes);
  return node_.shape();
}

int64_t NodeCheck::integer(Attr key, std::string_view name, int64_t lowest, int64_t highest) const {
  const int64_t value = node_.attributes.integer(key);
  require(value >= lowest, "{} is {}, but must be at least {}", name, value, lowest);
  require(value <= highest, "{} is {}, but must be at most {}", name, value, highest);
  return value;
}

const Dims& NodeCheck::list(Attr key, std::string_view name, int64_t count, int64_t lowest) const {
  const Dims& values = node_.attributes.list(key);
  require(std::ssize(values) == count, "{} {} has {} entries, but must have {}", name, values,
          values.size(), count);
  for (int64_t value : values) {
    require(value >= lowest, "{} is {}, but each entry must be at least {}", name, values, lowest);
    require(value <= kMaxArrayBytes, "{} is {}, but each entry must be at most {}", name, values,
            kMaxArrayBytes);
  }
  return values;
}

int64_t NodeCheck::axis(const Shape& shape) const {
  const int64_t value = node_.attributes.integer(Attr::Axis);
  require(value >= 0 && value < shape.rank(), "axis {} is out of range for {}, which has {} axes",
          value, shape, shape.rank());
  return value;
}

const Dims& NodeCheck::axes(Attr key, std::string_view name, int64_t rank) const {
  const Dims& values = node_.attributes.list(key);
  std::vector<bool> seen(rank);
  for (int64_t axis : values) {
    require(axis >= 0 && axis < rank, "{} {} names axis {}, which is out of range for rank {}",
            name, values, axis, rank);
    require(!seen[axis], "{} {} names axis {} twice", name, values, axis);
    seen[axis] = true;
  }
  return values;
}

const Dims& NodeCheck::sorted_axes(Attr key, std::string_view name, int64_t rank) const {
  const Dims& values = axes(key, name, rank);
  require(std::is_sorted(values.begin(), values.end()), "{} {} must be in increasing order", name,
          values);
  return values;
}

const Dims& NodeCheck::permutation(Attr key, std::string_view name, int64_t rank) const {
  list(key, name, rank, 0);
  return axes(key, name, rank);
}

void NodeCheck::require_disjoint(const Dims& a, std::string_view a_name, const Dims& b,
                                 std::string_view b_name) const {
  for (int64_t axis : a) {
    require(!contains(b, axis), "axis {} is in both {} {} and {} {}, but may be in only one", axis,
            a_name, a, b_name, b);
  }
}

Shapes NodeCheck::call(int64_t region, std::string_view name, const Shapes& arguments) const {
  const Function& function = *node_.regions[region];
  const Shapes parameters = shapes_of(function.parameters);
  require(parameters == arguments, "{} '{}' takes {}, but is given {}", name, function.name,
          parameters, arguments);
  return shapes_of(function.results);
}

void NodeCheck::require_region(int64_t region, std::string_view name, const Shapes& arguments,
                               const Shapes& results) const {
  const Shapes actual = call(region, name, arguments);
  require(actual == results, "{} '{}' returns {}, but must return {}", name,
          node_.regions[region]->name, actual, results);
}

int64_t NodeCheck::dilated(int64_t size, int64_t step) const {
  if (size == 0) return 0;
  require(size - 1 <= kMaxArrayBytes / step, "{} elements that lie {} apart span too many to count",
          size, step);
  return (size - 1) * step + 1;
}

void NodeCheck::require_addressable(const Dims& extents) const {
  int64_t positions = 1;
  for (int64_t extent : extents) {
    require(extent <= kMaxArrayBytes / positions,
            "with its padding and strides, the operand spans {}, which is too large to index",
            extents);
    positions *= std::max<int64_t>(extent, 1);
  }
}

}  // namespace tenfold
