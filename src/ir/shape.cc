#include "tenfold/shape.h"

#include <algorithm>

#include "ir/element_type.h"
#include "ir/limits.h"
#include "support/fail.h"
#include "support/join.h"
#include "support/numbers.h"

namespace tenfold {
namespace {

/// Every walk of a shape recurses.
constexpr int kMaxTupleDepth = 512;

int tuple_depth(const Shape& shape) {
  int deepest = 0;
  for (const Shape& element : shape.tuple_elements())
    deepest = std::max(deepest, tuple_depth(element));
  return shape.is_tuple() ? deepest + 1 : 0;
}

void append_leaves(const Shape& shape, std::vector<Shape>& leaves) {
  if (!shape.is_tuple()) leaves.push_back(shape);
  for (const Shape& element : shape.tuple_elements()) append_leaves(element, leaves);
}

}  // namespace

Shape::Shape(ElementType type, Dims dims) : type_(type), dims_(std::move(dims)) {
  if (!is_array() && !dims_.empty()) {
    fail(Code::InvalidArgument, {}, "a {} has no dimensions, but was given {}", info(type).name,
         dims_.size());
  }
  if (dims_.size() > kMaxRank) {
    fail(Code::InvalidArgument, {}, "an array may have at most {} axes, but this one has {}",
         kMaxRank, dims_.size());
  }
  int64_t bytes = byte_width(type);
  for (int64_t size : dims_) {
    if (size < 0) fail(Code::InvalidArgument, {}, "shape {} has a negative size", to_string());
    if (size == 0) continue;
    if (__builtin_mul_overflow(bytes, size, &bytes) || bytes > kMaxArrayBytes) {
      fail(Code::ResourceExhausted, {},
           "shape {} is too large for any memory: an array may have at most {} bytes", to_string(),
           kMaxArrayBytes);
    }
  }
}

Shape Shape::tuple(std::vector<Shape> elements) {
  Shape shape;
  shape.elements_ = std::move(elements);
  if (tuple_depth(shape) > kMaxTupleDepth)
    fail(Code::InvalidArgument, {}, "tuples may nest at most {} deep", kMaxTupleDepth);
  return shape;
}

int64_t Shape::element_count() const {
  if (is_array()) return product(dims_);
  int64_t count = 0;
  for (const Shape& element : elements_) count += element.element_count();
  return count;
}

int64_t Shape::byte_size() const {
  if (is_array()) return product(dims_) * byte_width(type_);
  int64_t bytes = 0;
  for (const Shape& element : elements_) bytes += element.byte_size();
  return bytes;
}

std::vector<Shape> Shape::leaves() const {
  std::vector<Shape> leaves;
  append_leaves(*this, leaves);
  return leaves;
}

std::string Shape::to_string() const {
  if (!is_tuple()) return text("{}[{}]", info(type_).name, join_text(dims_, ","));
  return text("({})",
              join_text(elements_, ", ", [](const Shape& element) { return element.to_string(); }));
}

bool Shape::operator==(const Shape& other) const {
  return type_ == other.type_ && dims_ == other.dims_ && elements_ == other.elements_;
}

}  // namespace tenfold
