#include "pjrt/ffi/attributes.h"

#include <algorithm>
#include <bit>

#include "ir/element_type.h"
#include "support/fail.h"

namespace tenfold::pjrt::ffi {

DataType data_type(ElementType type) {
  switch (type) {
    using enum ElementType;
    case Pred: return 1;
    case S8: return 2;
    case S16: return 3;
    case S32: return 4;
    case S64: return 5;
    case U8: return 6;
    case U16: return 7;
    case U32: return 8;
    case U64: return 9;
    case F16: return 10;
    case F32: return 11;
    case F64: return 12;
    case C64: return 15;
    case BF16: return 16;
    case Token: return 17;
    case C128: return 18;
    case F8E5M2: return 19;
    case F8E4M3FN: return 20;
    case F8E4M3B11FNUZ: return 23;
    case F8E5M2FNUZ: return 24;
    case F8E4M3FNUZ: return 25;
    case F8E4M3: return 28;
    case F8E3M4: return 29;
    case F8E8M0FNU: return 33;
    case F8E5M3FNU: return 37;
    default:
      fail(Code::Unimplemented, {}, "a handler takes types of at least 8 bits, but was given {}",
           to_string(type));
  }
}

EncodedAttributes::EncodedAttributes(const mlir::NamedAttributes& attributes)
    : dictionary_(encode(attributes)) {}

template <typename T>
const T* EncodedAttributes::keep(T value) {
  const auto kept = std::make_shared<const T>(std::move(value));
  kept_.push_back(kept);
  return kept.get();
}

Dictionary EncodedAttributes::encode(const mlir::NamedAttributes& attributes) {
  std::vector<const mlir::NamedAttribute*> sorted;
  sorted.reserve(attributes.size());
  for (const mlir::NamedAttribute& attribute : attributes) sorted.push_back(&attribute);
  std::ranges::sort(sorted, {}, &mlir::NamedAttribute::name);

  std::vector<Kind> kinds;
  std::vector<const String*> names;
  std::vector<const void*> values;
  for (const mlir::NamedAttribute* attribute : sorted) {
    const Entry entry = encode(*attribute);
    kinds.push_back(entry.kind);
    names.push_back(encode_string(attribute->name));
    values.push_back(entry.value);
  }
  return {.count = std::ssize(sorted),
          .kinds = keep(std::move(kinds))->data(),
          .names = keep(std::move(names))->data(),
          .values = keep(std::move(values))->data()};
}

EncodedAttributes::Entry EncodedAttributes::encode(const mlir::NamedAttribute& attribute) {
  using Given = mlir::Attribute::Kind;
  const mlir::Attribute& value = attribute.value;
  const ElementType type = value.type.element;
  switch (value.kind) {
    case Given::Integer:
      return encode_scalar(type, type == ElementType::Pred ? value.integer != 0 : value.integer);
    case Given::Float: return encode_scalar(type, encode_float(type, value.real));
    case Given::String: return {kStringKind, encode_string(value.text)};
    case Given::Dictionary: return {kDictionaryKind, keep(encode(value.fields))};
    case Given::DenseArray:
    case Given::Dense: {
      const Literal& elements = *keep(mlir::expanded(value));
      const auto size = static_cast<size_t>(elements.shape().element_count());
      return {kArrayKind, keep(Array{data_type(elements.shape().type()), size, elements.bytes()})};
    }
    default:
      fail(Code::InvalidArgument, {},
           "attribute '{}' is {}, but must be a number, a string, an array or a dictionary",
           attribute.name, mlir::to_text(value));
  }
}

EncodedAttributes::Entry EncodedAttributes::encode_scalar(ElementType type, uint64_t bits) {
  static_assert(std::endian::native == std::endian::little, "a narrow value is the first bytes");
  return {kScalarKind, keep(Scalar{data_type(type), keep(bits)})};
}

const String* EncodedAttributes::encode_string(const std::string& text) {
  return keep(String{keep(text)->c_str(), text.size()});
}

}  // namespace tenfold::pjrt::ffi
