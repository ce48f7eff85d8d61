#include "formats/tensorflow/files/tensors.h"

#include <algorithm>
#include <cstring>

#include "formats/tensorflow/errors.h"
#include "formats/tensorflow/files/messages.h"
#include "ir/element_type.h"
#include "ir/elements.h"
#include "support/file_content.h"

namespace tenfold::tensorflow {
namespace {

/// The bits of the listed elements. A complex one has two entries.
std::vector<int64_t> listed_bits(const Message& tensor, ElementType type) {
  using enum ElementType;
  switch (type) {
    case Pred: return tensor.integers(TensorField::kBool);
    case S64: return tensor.integers(TensorField::kInt64);
    case U32: return tensor.integers(TensorField::kUint32);
    case U64: return tensor.integers(TensorField::kUint64);
    case F16:
    case BF16: return tensor.integers(TensorField::kHalf);
    case F32: return tensor.integers(TensorField::kFloat, WireType::Fixed32);
    case F64: return tensor.integers(TensorField::kDouble, WireType::Fixed64);
    case C64: return tensor.integers(TensorField::kComplex64, WireType::Fixed32);
    case C128: return tensor.integers(TensorField::kComplex128, WireType::Fixed64);
    default: break;
  }
  if (is_integer(type)) return tensor.integers(TensorField::kInt);
  const std::string_view bytes = tensor.bytes(TensorField::kFloat8);
  return {bytes.begin(), bytes.end()};
}

/// A short list may stand for a vast tensor, whose repeats are then left to the program.
Shape stored_shape(const Shape& shape, int64_t listed) {
  constexpr int64_t kFewElements = 4096;
  constexpr int64_t kMostGrowth = 16;
  const int64_t count = shape.element_count();
  if (listed <= 1 && count > 1) return shape.with_dims({});
  return count <= std::max(kFewElements, kMostGrowth * listed) ? shape : shape.with_dims({listed});
}

/// The last element repeats to fill the shape, and none stands for zeros.
Literal array_from_list(const Message& tensor, const Shape& shape) {
  const std::vector<int64_t> bits = listed_bits(tensor, shape.type());
  const int parts = is_complex(shape.type()) ? 2 : 1;
  const int64_t listed = std::ssize(bits) / parts;
  Literal array(stored_shape(shape, listed));
  if (listed == 0) return array;
  for (int64_t i = 0, count = array.shape().element_count(); i < count; ++i) {
    for (int part = 0; part < parts; ++part) {
      set_element_bits(array, i, bits[std::min(i, listed - 1) * parts + part], part);
    }
  }
  return array;
}

Literal array_from_content(std::string_view content, const Shape& shape) {
  require(std::ssize(content) == shape.byte_size(), "a tensor of {} needs {} bytes, but has {}",
          shape.to_string(), shape.byte_size(), content.size());
  Literal array(shape);
  copy_from_input(array.mutable_bytes(), content);
  return array;
}

/// All the lengths come before all the characters.
std::vector<std::string> strings_from_content(std::string_view content, const Dims& dims) {
  std::vector<uint64_t> lengths;
  for (int64_t left = Shape(ElementType::U8, dims).element_count(); left > 0; --left) {
    lengths.push_back(protobuf::take_integer(content));
  }
  std::vector<std::string> strings;
  strings.reserve(lengths.size());
  for (const uint64_t length : lengths) strings.emplace_back(protobuf::take_bytes(content, length));
  return strings;
}

}  // namespace

DataType decode_type(int64_t number) {
  constexpr int64_t kReferenceOffset = 100;
  if (number < 0 || number >= 2 * kReferenceOffset) return DataType::Invalid;
  return static_cast<DataType>(number % kReferenceOffset);
}

PartialDims decode_shape(const Message& shape) {
  if (shape.integer(ShapeField::kUnknownRank) != 0) return std::nullopt;
  Dims dims;
  for (const Message& dim : shape.messages(ShapeField::kDim)) {
    dims.push_back(std::max<int64_t>(dim.integer(DimField::kSize), -1));
  }
  return dims;
}

Dims decode_dims(const Message& shape) {
  const PartialDims dims = decode_shape(shape);
  if (dims && is_complete(dims)) return *dims;
  reject("a stored tensor has {}, but all its sizes must be known", shown_partial(dims));
}

TensorProto decode_tensor(const Message& tensor) {
  TensorProto decoded{.type = decode_type(tensor.integer(TensorField::kType)),
                      .dims = decode_dims(tensor.message(TensorField::kShape))};
  const std::string_view content = tensor.bytes(TensorField::kContent);
  if (const std::optional<ElementType> type = element_type(decoded.type)) {
    const Shape shape(*type, decoded.dims);
    Literal array =
        content.empty() ? array_from_list(tensor, shape) : array_from_content(content, shape);
    clear_unused_bits(array);
    decoded.array = std::move(array);
  } else if (decoded.type == DataType::String && !content.empty()) {
    decoded.strings = strings_from_content(content, decoded.dims);
  } else {
    const std::vector<std::string_view> listed = tensor.strings(TensorField::kString);
    decoded.strings.assign(listed.begin(), listed.end());
  }
  return decoded;
}

void clear_unused_bits(Literal& array) {
  const ElementType type = array.shape().type();
  if (info(type).bits >= 8) return;
  const auto mask = static_cast<std::byte>((1 << info(type).bits) - 1);
  for (std::byte& byte : std::span(array.mutable_bytes(), array.shape().byte_size())) {
    byte = type == ElementType::Pred ? static_cast<std::byte>(byte != std::byte{0}) : byte & mask;
  }
}

}  // namespace tenfold::tensorflow
