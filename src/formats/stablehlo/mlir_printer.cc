// Types and attributes as MLIR text.

#include <algorithm>
#include <cctype>
#include <cmath>

#include "formats/stablehlo/mlir.h"
#include "ir/element_type.h"
#include "ir/elements.h"
#include "support/fail.h"
#include "support/join.h"
#include "support/numbers.h"

namespace tenfold::mlir {
namespace {

template <typename T>
std::string list_text(const std::vector<T>& items) {
  return join_text(items, ", ", [](const T& item) { return to_text(item); });
}

std::string string_text(std::string_view content) {
  std::string result = "\"";
  for (const char c : content) {
    const bool is_plain = c >= ' ' && c <= '~' && c != '"' && c != '\\';
    result += is_plain ? std::string(1, c) : text("\\{:02X}", static_cast<uint8_t>(c));
  }
  return result + '"';
}

std::string name_text(const std::string& name) {
  const auto is_plain = [](unsigned char c) { return std::isalnum(c) || c == '_' || c == '.'; };
  const bool is_bare = !name.empty() && std::isalpha(static_cast<unsigned char>(name[0])) &&
                       std::all_of(name.begin(), name.end(), is_plain);
  return is_bare ? name : string_text(name);
}

std::string fields_text(const NamedAttributes& fields) {
  return join_text(fields, ", ", [](const auto& field) {
    const std::string name = name_text(field.name);
    if (field.value.kind == Attribute::Kind::Unit) return text("{}", name);
    return text("{} = {}", name, to_text(field.value));
  });
}

/// MLIR writes infinities and NaNs as their bits.
std::string float_text(double value, ElementType type) {
  return std::isfinite(value) ? text("{:.16e}", value) : text("0x{:X}", encode_float(type, value));
}

std::string integer_text(int64_t value, ElementType type) {
  if (type == ElementType::Pred) return value != 0 ? "true" : "false";
  return is_unsigned(type) ? text("{}", static_cast<uint64_t>(value)) : text("{}", value);
}

std::string element_text(const Literal& array, int64_t position) {
  const ElementType type = array.shape().type();
  const auto part = [&](int index) {
    return float_text(element_as_double(array, position, index), real_type(type));
  };
  if (is_complex(type)) return text("({}, {})", part(0), part(1));
  return is_float(type) ? part(0) : element_to_string(array, position);
}

std::string elements_text(const Literal& array) {
  return join_text(sequence(array.shape().element_count()), ", ",
                   [&](int64_t i) { return element_text(array, i); });
}

std::string dense_text(const Literal& array) {
  if (!array.shape().is_array()) return "";
  if (array.shape().rank() == 0 || array.shape().element_count() == 0) return elements_text(array);
  if (array.shape().rank() == 1) return text("[{}]", elements_text(array));
  std::string digits;
  for (int64_t i = 0; i < array.shape().byte_size(); ++i) {
    digits += text("{:02X}", static_cast<uint8_t>(array.bytes()[i]));
  }
  return text("\"0x{}\"", digits);
}

std::string enum_text(const Attribute& attribute) {
  std::string name = attribute.name;
  std::replace(name.begin(), name.end(), '.', '<');
  return text("#{} {}>", name, attribute.text);
}

}  // namespace

std::string to_text(const Type& type) {
  switch (type.kind) {
    case Type::Kind::Scalar: return std::string(scalar_type_name(type.element));
    case Type::Kind::Tensor: {
      std::string sizes;
      for (const int64_t size : type.dims) sizes += size == kDynamic ? "?x" : text("{}x", size);
      return text("tensor<{}{}>", sizes, scalar_type_name(type.element));
    }
    case Type::Kind::Token: return "!stablehlo.token";
    case Type::Kind::Tuple: return text("tuple<{}>", list_text(type.elements));
    case Type::Kind::Function:
      return text("({}) -> ({})", list_text(type.elements), list_text(type.results));
    case Type::Kind::Unsupported: return type.text;
  }
  TENFOLD_UNREACHABLE();
}

std::string to_text(const Attribute& attribute) {
  using Kind = Attribute::Kind;
  const ElementType element = attribute.type.element;
  switch (attribute.kind) {
    case Kind::Unit: return "unit";
    case Kind::Integer:
      if (element == ElementType::Pred) return integer_text(attribute.integer, element);
      return text("{} : {}", integer_text(attribute.integer, element), to_text(attribute.type));
    case Kind::Float:
      return text("{} : {}", float_text(attribute.real, element), to_text(attribute.type));
    case Kind::String: return string_text(attribute.text);
    case Kind::Symbol: return "@" + name_text(attribute.text);
    case Kind::Type: return to_text(attribute.type);
    case Kind::Array: return text("[{}]", list_text(attribute.elements));
    case Kind::DenseArray: {
      const Shape& shape = attribute.literal.shape();
      return text("array<{}{}{}>", scalar_type_name(shape.type()),
                  shape.element_count() > 0 ? ": " : "", elements_text(attribute.literal));
    }
    case Kind::Dense:
      return text("dense<{}> : {}", dense_text(attribute.literal), to_text(attribute.type));
    case Kind::Dictionary: return text("{{{}}}", fields_text(attribute.fields));
    case Kind::Struct: return text("#{}<{}>", attribute.name, fields_text(attribute.fields));
    case Kind::Enum: return enum_text(attribute);
    case Kind::Opaque: return attribute.text;
  }
  TENFOLD_UNREACHABLE();
}

}  // namespace tenfold::mlir
