#include "tenfold/literal.h"

#include <cstring>

#include "ir/elements.h"
#include "support/fail.h"
#include "support/join.h"
#include "support/memory.h"
#include "support/numbers.h"

namespace tenfold {
namespace {

/// XLA's parser wants every empty list of an f32[3,0] written out. Ours also takes a single one.
constexpr int64_t kMaxEmptyLists = 1 << 16;

std::shared_ptr<std::byte> allocate_zeroed(const Shape& shape) {
  std::shared_ptr<std::byte> memory = try_allocate(shape.byte_size(), Contents::Zeros);
  if (!memory) {
    fail(Code::ResourceExhausted, {}, "out of memory: an array of shape {} needs {} bytes",
         shape.to_string(), shape.byte_size());
  }
  return memory;
}

void append_leaves(const Literal& literal, std::vector<Literal>& leaves) {
  if (!literal.shape().is_tuple()) leaves.push_back(literal);
  for (const Literal& element : literal.tuple_elements()) append_leaves(element, leaves);
}

/// Consumes the leaves it uses from the front of `leaves`.
Literal assemble(const Shape& shape, std::span<const Literal>& leaves) {
  if (shape.is_tuple()) {
    std::vector<Literal> elements;
    for (const Shape& element : shape.tuple_elements())
      elements.push_back(assemble(element, leaves));
    return Literal::tuple(std::move(elements));
  }
  const Literal& leaf = leaves.front();
  if (leaf.shape() != shape) {
    fail(Code::InvalidArgument, {}, "a leaf of shape {} was given where {} is needed",
         leaf.shape().to_string(), shape.to_string());
  }
  leaves = leaves.subspan(1);
  return leaf;
}

/// The items are the elements or, if an axis is empty, the empty lists along the first such axis.
std::string array_to_string(const Literal& array) {
  const Dims& dims = array.shape().dims();
  const auto first_empty = std::find(dims.begin(), dims.end(), 0);
  const Dims outer(dims.begin(), first_empty);
  const int64_t count = product(outer);
  if (first_empty != dims.end() && count > kMaxEmptyLists) return "{}";

  Dims list_sizes = row_major_strides(outer);
  for (size_t axis = 0; axis < outer.size(); ++axis) list_sizes[axis] *= outer[axis];

  std::string result;
  for (int64_t item = 0; item < count; ++item) {
    if (item > 0) result += ", ";
    for (int64_t size : list_sizes) result += item % size == 0 ? "{ " : "";
    result += first_empty == dims.end() ? element_to_string(array, item) : "{}";
    for (int64_t size : list_sizes) result += (item + 1) % size == 0 ? " }" : "";
  }
  return result;
}

}  // namespace

Literal::Literal(Shape shape) : shape_(std::move(shape)) {
  if (!shape_.is_tuple()) data_ = allocate_zeroed(shape_);
  for (const Shape& element : shape_.tuple_elements()) elements_.emplace_back(element);
}

Literal Literal::with_count(Shape shape, int64_t count) {
  if (count != shape.element_count()) {
    fail(Code::InvalidArgument, {}, "shape {} has {} elements, but {} were given",
         shape.to_string(), shape.element_count(), count);
  }
  return Literal(std::move(shape));
}

Literal Literal::stack(ElementType type, const std::vector<Literal>& rows) {
  const Shape row_shape = rows.empty() ? Shape::scalar(type) : rows[0].shape();
  Literal array(row_shape.with_dims(joined({std::ssize(rows)}, row_shape.dims())));
  std::byte* next = array.mutable_bytes();
  for (const Literal& row : rows) {
    if (row.shape() != row_shape) {
      fail(Code::InvalidArgument, {}, "a list holds both {} and {}, but its items must be alike",
           row_shape.to_string(), row.shape().to_string());
    }
    next = std::copy_n(row.bytes(), row_shape.byte_size(), next);
  }
  return array;
}

size_t Literal::count_of(ElementType type) const {
  if (type != shape_.type()) {
    fail(Code::InvalidArgument, {}, "cannot read the elements of {} as {}", shape_.to_string(),
         tenfold::to_string(type));
  }
  return shape_.element_count();
}

Literal Literal::tuple(std::vector<Literal> elements) {
  std::vector<Shape> shapes;
  shapes.reserve(elements.size());
  for (const Literal& element : elements) shapes.push_back(element.shape());
  Literal result;
  result.shape_ = Shape::tuple(std::move(shapes));
  result.elements_ = std::move(elements);
  return result;
}

Literal Literal::from_leaves(const Shape& shape, std::span<const Literal> leaves) {
  const size_t needed = shape.leaves().size();
  if (leaves.size() != needed) {
    fail(Code::InvalidArgument, {}, "shape {} has {} leaves, but {} were given", shape.to_string(),
         needed, leaves.size());
  }
  return assemble(shape, leaves);
}

Literal Literal::full(Shape shape, double value) {
  if (!shape.is_array()) {
    fail(Code::InvalidArgument, {},
         "only an array can be filled with a number, but the shape is {}", shape.to_string());
  }
  Literal scalar(Shape::scalar(shape.type()));
  set_element_from_double(scalar, 0, value);
  return repeat_scalar(scalar, std::move(shape));
}

std::vector<Literal> Literal::leaves() const {
  std::vector<Literal> leaves;
  append_leaves(*this, leaves);
  return leaves;
}

std::byte* Literal::mutable_bytes() {
  if (data_.use_count() > 1) {
    std::shared_ptr<std::byte> own = allocate_zeroed(shape_);
    std::memcpy(own.get(), data_.get(), shape_.byte_size());
    data_ = std::move(own);
  }
  return data_.get();
}

Literal Literal::reinterpreted(Shape shape) const {
  if (!shape_.is_array() || !shape.is_array() || shape.byte_size() != shape_.byte_size()) {
    fail(Code::InvalidArgument, {}, "cannot read {} as {}: both must be arrays of one byte size",
         shape_.to_string(), shape.to_string());
  }
  Literal result;
  result.shape_ = std::move(shape);
  result.data_ = data_;
  return result;
}

std::string Literal::to_string() const {
  if (shape_.is_token()) return "token";
  if (shape_.is_array()) return array_to_string(*this);
  return text("({})", join_text(elements_, ", ",
                                [](const Literal& element) { return element.to_string(); }));
}

bool Literal::operator==(const Literal& other) const {
  if (shape_ != other.shape_) return false;
  if (shape_.is_tuple()) return elements_ == other.elements_;
  return data_ == other.data_ || std::memcmp(bytes(), other.bytes(), shape_.byte_size()) == 0;
}

}  // namespace tenfold
