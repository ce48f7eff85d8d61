#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace tenfold {

/// A type of fewer than 8 bits takes a byte an element, and lies in its low bits. The others are
/// ignored in arguments and zero in what is computed.
// clang-format off
enum class ElementType : uint8_t {
  Pred,
  S1, S2, S4, S8, S16, S32, S64,
  U1, U2, U4, U8, U16, U32, U64,
  F4E2M1FN, F6E2M3FN, F6E3M2FN,
  F8E3M4, F8E4M3, F8E4M3FN, F8E4M3FNUZ, F8E4M3B11FNUZ, F8E5M2, F8E5M2FNUZ,
  F8E5M3FNU, F8E8M0FNU,
  F16, BF16, F32, F64,
  C64, C128,
  Token,
  Tuple,
};
// clang-format on

/// The name in HLO text, such as "f32".
std::string to_string(ElementType type);

/// A list of sizes or of axes.
using Dims = std::vector<int64_t>;

/// The type of a value: an array, a token, or a tuple of shapes. Arrays are row-major.
class Shape {
 public:
  /// The empty tuple.
  Shape() = default;
  /// An array. Throws if a size is negative or the array's bytes could not be counted.
  Shape(ElementType type, Dims dims);

  static Shape scalar(ElementType type) { return {type, {}}; }
  static Shape token() { return {ElementType::Token, {}}; }
  static Shape tuple(std::vector<Shape> elements);

  ElementType type() const { return type_; }
  bool is_tuple() const { return type_ == ElementType::Tuple; }
  bool is_token() const { return type_ == ElementType::Token; }
  bool is_array() const { return !is_tuple() && !is_token(); }

  const Dims& dims() const { return dims_; }
  int64_t dim(int64_t axis) const { return dims_[axis]; }
  int64_t rank() const { return static_cast<int64_t>(dims_.size()); }
  /// Zero for a token.
  int64_t element_count() const;
  int64_t byte_size() const;

  Shape with_type(ElementType type) const { return {type, dims_}; }
  Shape with_dims(Dims dims) const { return {type_, std::move(dims)}; }

  const std::vector<Shape>& tuple_elements() const { return elements_; }
  /// The arrays and tokens in this shape, depth first.
  std::vector<Shape> leaves() const;

  /// As in HLO text, without layouts: "f32[2,3]", "(s32[], token[])".
  std::string to_string() const;

  bool operator==(const Shape& other) const;

 private:
  ElementType type_ = ElementType::Tuple;
  Dims dims_;
  std::vector<Shape> elements_;
};

}  // namespace tenfold
