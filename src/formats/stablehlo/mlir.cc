#include "formats/stablehlo/mlir.h"

#include <cstring>
#include <utility>

#include "ir/element_type.h"
#include "ir/elements.h"
#include "support/fail.h"
#include "support/file_content.h"
#include "support/numbers.h"

namespace tenfold::mlir {
namespace {

struct ScalarName {
  std::string_view name;
  ElementType type;
};

// A type is written with the first of its names.
// clang-format off
constexpr ScalarName kScalarNames[] = {
  {"f32", ElementType::F32},   {"f64", ElementType::F64},   {"f16", ElementType::F16},   {"bf16", ElementType::BF16},
  {"i1", ElementType::Pred},   {"i2", ElementType::S2},     {"i4", ElementType::S4},     {"i8", ElementType::S8},
  {"i16", ElementType::S16},   {"i32", ElementType::S32},   {"i64", ElementType::S64},   {"index", ElementType::S64},
  {"ui1", ElementType::U1},    {"ui2", ElementType::U2},    {"ui4", ElementType::U4},    {"ui8", ElementType::U8},
  {"ui16", ElementType::U16},  {"ui32", ElementType::U32},  {"ui64", ElementType::U64},
  {"si1", ElementType::S1},    {"si2", ElementType::S2},    {"si4", ElementType::S4},    {"si8", ElementType::S8},
  {"si16", ElementType::S16},  {"si32", ElementType::S32},  {"si64", ElementType::S64},
  {"complex<f32>", ElementType::C64},      {"complex<f64>", ElementType::C128},
  {"f4E2M1FN", ElementType::F4E2M1FN},     {"f6E2M3FN", ElementType::F6E2M3FN},
  {"f6E3M2FN", ElementType::F6E3M2FN},     {"f8E3M4", ElementType::F8E3M4},
  {"f8E4M3", ElementType::F8E4M3},         {"f8E4M3FN", ElementType::F8E4M3FN},
  {"f8E4M3FNUZ", ElementType::F8E4M3FNUZ}, {"f8E4M3B11FNUZ", ElementType::F8E4M3B11FNUZ},
  {"f8E5M2", ElementType::F8E5M2},         {"f8E5M2FNUZ", ElementType::F8E5M2FNUZ},
  {"f8E5M3FNU", ElementType::F8E5M3FNU},   {"f8E8M0FNU", ElementType::F8E8M0FNU},
};
// clang-format on

Type type_of_kind(Type::Kind kind) {
  Type type;
  type.kind = kind;
  return type;
}

Attribute attribute_of_kind(Attribute::Kind kind, std::string text = {}) {
  Attribute attribute;
  attribute.kind = kind;
  attribute.text = std::move(text);
  return attribute;
}

/// Eight flags to a byte, low bit first.
Literal unpack_flags(const Shape& shape, std::string_view bytes) {
  Literal array(shape);
  int64_t position = 0;
  for (bool& flag : array.mutable_values<bool>()) {
    flag = (static_cast<uint8_t>(bytes[position / 8]) >> (position % 8) & 1) != 0;
    ++position;
  }
  return array;
}

Literal copy_elements(const Shape& shape, std::string_view bytes) {
  Literal array(shape);
  if (bytes.empty()) return array;
  copy_from_input(array.mutable_bytes(), bytes);
  const int bits = info(shape.type()).bits;
  if (bits >= 8) return array;
  for (std::byte& byte : std::span(array.mutable_bytes(), bytes.size())) {
    byte &= static_cast<std::byte>((1 << bits) - 1);
  }
  return array;
}

}  // namespace

Type Type::scalar(ElementType element) {
  Type type = type_of_kind(Kind::Scalar);
  type.element = element;
  return type;
}

Type Type::tensor(ElementType element, Dims dims) {
  Type type = type_of_kind(Kind::Tensor);
  type.element = element;
  type.dims = std::move(dims);
  return type;
}

Type Type::token() {
  return type_of_kind(Kind::Token);
}

Type Type::tuple(std::vector<Type> elements) {
  Type type = type_of_kind(Kind::Tuple);
  type.elements = std::move(elements);
  return type;
}

Type Type::function(std::vector<Type> inputs, std::vector<Type> results) {
  Type type = type_of_kind(Kind::Function);
  type.elements = std::move(inputs);
  type.results = std::move(results);
  return type;
}

Type Type::unsupported(std::string text) {
  Type type;
  type.text = std::move(text);
  return type;
}

Attribute Attribute::of_integer(int64_t value, ElementType type) {
  Attribute attribute = attribute_of_kind(Kind::Integer);
  attribute.integer = value;
  attribute.type = Type::scalar(type);
  return attribute;
}

Attribute Attribute::of_flag(bool value) {
  return of_integer(value ? 1 : 0, ElementType::Pred);
}

Attribute Attribute::of_float(double value, ElementType type) {
  Attribute attribute = attribute_of_kind(Kind::Float);
  attribute.real = value;
  attribute.type = Type::scalar(type);
  return attribute;
}

Attribute Attribute::of_string(std::string text) {
  return attribute_of_kind(Kind::String, std::move(text));
}

Attribute Attribute::of_symbol(std::string text) {
  return attribute_of_kind(Kind::Symbol, std::move(text));
}

Attribute Attribute::of_type(Type type) {
  Attribute attribute = attribute_of_kind(Kind::Type);
  attribute.type = std::move(type);
  return attribute;
}

Attribute Attribute::of_array(std::vector<Attribute> elements) {
  Attribute attribute = attribute_of_kind(Kind::Array);
  attribute.elements = std::move(elements);
  return attribute;
}

Attribute Attribute::of_dense_array(Literal values) {
  Attribute attribute = attribute_of_kind(Kind::DenseArray);
  attribute.type = Type::tensor(values.shape().type(), values.shape().dims());
  attribute.literal = std::move(values);
  return attribute;
}

Attribute Attribute::of_integers(const Dims& values) {
  return of_dense_array(Literal::of(values));
}

Attribute Attribute::of_dense(Type type, Literal values) {
  Attribute attribute = attribute_of_kind(Kind::Dense);
  attribute.type = std::move(type);
  attribute.literal = std::move(values);
  return attribute;
}

Attribute Attribute::of_dictionary(std::vector<NamedAttribute> fields) {
  Attribute attribute = attribute_of_kind(Kind::Dictionary);
  attribute.fields = std::move(fields);
  return attribute;
}

Attribute Attribute::of_struct(std::string name, std::vector<NamedAttribute> fields) {
  Attribute attribute = attribute_of_kind(Kind::Struct);
  attribute.name = std::move(name);
  attribute.fields = std::move(fields);
  return attribute;
}

Attribute Attribute::of_enum(std::string name, std::string text) {
  Attribute attribute = attribute_of_kind(Kind::Enum, std::move(text));
  attribute.name = std::move(name);
  return attribute;
}

Attribute Attribute::opaque(std::string text) {
  return attribute_of_kind(Kind::Opaque, std::move(text));
}

const Attribute* Attribute::find(std::string_view field) const {
  return mlir::find(fields, field);
}

const Attribute* Operation::find(std::string_view attribute) const {
  return mlir::find(attributes, attribute);
}

const Attribute* find(const NamedAttributes& attributes, std::string_view name) {
  for (const NamedAttribute& attribute : attributes) {
    if (attribute.name == name) return &attribute.value;
  }
  return nullptr;
}

std::optional<ElementType> scalar_type_named(std::string_view name) {
  for (const ScalarName& row : kScalarNames) {
    if (row.name == name) return row.type;
  }
  return std::nullopt;
}

std::string_view scalar_type_name(ElementType type) {
  for (const ScalarName& row : kScalarNames) {
    if (row.type == type) return row.name;
  }
  return "none";
}

Literal dense_from_bytes(const Shape& shape, std::string_view bytes, const Location& location) {
  const int64_t size = std::ssize(bytes);
  if (size == shape.byte_size()) return copy_elements(shape, bytes);
  if (shape.type() == ElementType::Pred && size == ceil_div(shape.element_count(), 8)) {
    return unpack_flags(shape, bytes);
  }
  if (size == byte_width(shape.type())) return copy_elements(Shape::scalar(shape.type()), bytes);
  fail(Code::InvalidArgument, location, "a constant has {} bytes, but {} needs {}", size,
       shape.to_string(), shape.byte_size());
}

Literal expanded(const Attribute& dense) {
  if (dense.kind != Attribute::Kind::Dense || dense.literal.shape().dims() == dense.type.dims) {
    return dense.literal;
  }
  return repeat_scalar(dense.literal, dense.literal.shape().with_dims(dense.type.dims));
}

}  // namespace tenfold::mlir
