// How the builtin and VHLO dialects encode their types.

#include "formats/stablehlo/bytecode/tables.h"
#include "support/fail.h"

namespace tenfold::mlir {
namespace {

struct NamedCode {
  uint64_t code;
  std::string_view name;
};

// The types that their code alone describes, or that we only name in errors.
// clang-format off
constexpr NamedCode kBuiltinNames[] = {
  {1, "index"}, {3, "bf16"}, {4, "f16"}, {5, "f32"}, {6, "f64"}, {7, "f80"}, {8, "f128"},
  {12, "none"}, {18, "tensor<*x...>"},
};
constexpr NamedCode kVhloNames[] = {
  {0, "i1"}, {2, "bf16"}, {3, "f16"}, {4, "f32"}, {5, "f64"}, {6, "f8E4M3FN"}, {7, "f8E5M2"},
  {9, "index"}, {10, "i4"}, {11, "i8"}, {12, "i16"}, {13, "i32"}, {14, "i64"},
  {15, "ui4"}, {16, "ui8"}, {17, "ui16"}, {18, "ui32"}, {19, "ui64"},
  {24, "!quant.uniform<...>"}, {25, "tensor<*x...>"}, {26, "!shape.witness"},
  {27, "f8E4M3FNUZ"}, {28, "f8E5M2FNUZ"}, {29, "f8E4M3B11FNUZ"}, {30, "!quant.uniform<...>"},
  {31, "i2"}, {32, "ui2"}, {33, "none"}, {34, "tf32"}, {35, "f8E4M3"}, {36, "f8E3M4"},
  {37, "f4E2M1FN"}, {38, "f6E2M3FN"}, {39, "f6E3M2FN"}, {40, "f8E8M0FNU"},
  {42, "!stablehlo.future<...>"}, {43, "f8E5M3FNU"},
};
// clang-format on

Type type_named(std::string_view name) {
  const std::optional<ElementType> scalar = scalar_type_named(name);
  return scalar ? Type::scalar(*scalar) : Type::unsupported(std::string(name));
}

Type type_with_code(std::span<const NamedCode> names, uint64_t code) {
  for (const NamedCode& row : names) {
    if (row.code == code) return type_named(row.name);
  }
  return Type::unsupported(text("a type with the unknown code {}", code));
}

Type complex_of(const Type& part) {
  return type_named(text("complex<{}>", to_text(part)));
}

Type integer_type(uint64_t width_and_sign) {
  constexpr std::string_view kPrefixes[] = {"i", "si", "ui", "?i"};
  return type_named(text("{}{}", kPrefixes[width_and_sign & 3], width_and_sign >> 2));
}

}  // namespace

Type Tables::builtin_type(Cursor in) {
  enum : uint8_t {
    kInteger,
    kFunction = 2,
    kComplex = 9,
    kBuffer,
    kTensor = 13,
    kEncodedTensor,
    kTuple
  };
  switch (const uint64_t code = in.number()) {
    case kInteger: return integer_type(in.number());
    case kFunction: return function_type(in);
    case kComplex: return complex_of(type(in));
    case kEncodedTensor: in.number(); return tensor_type(in);
    case kBuffer:
    case kTensor: return tensor_type(in);
    case kTuple: return Type::tuple(types(in));
    default: return type_with_code(kBuiltinNames, code);
  }
}

Type Tables::vhlo_type(Cursor in) {
  enum : uint8_t {
    kComplex = 1,
    kFunction = 8,
    kTensor = 20,
    kEncodedTensor,
    kToken,
    kTuple,
    kBuffer = 41
  };
  switch (const uint64_t code = in.number()) {
    case kComplex: return complex_of(type(in));
    case kFunction: return function_type(in);
    case kEncodedTensor: in.number(); return tensor_type(in);
    case kBuffer:
    case kTensor: return tensor_type(in);
    case kToken: return Type::token();
    case kTuple: return Type::tuple(types(in));
    default: return type_with_code(kVhloNames, code);
  }
}

Type Tables::tensor_type(Cursor& in) {
  Dims dims = in.signed_numbers();
  for (int64_t& size : dims) size = size < 0 ? kDynamic : size;
  const Type element = type(in);
  if (element.kind == Type::Kind::Scalar) return Type::tensor(element.element, std::move(dims));
  return Type::unsupported(text("tensor<...x{}>", to_text(element)));
}

Type Tables::function_type(Cursor& in) {
  std::vector<Type> inputs = types(in);
  return Type::function(std::move(inputs), types(in));
}

std::vector<Type> Tables::types(Cursor& in) {
  std::vector<Type> list;
  for (size_t left = in.count(); left > 0; --left) list.push_back(type(in));
  return list;
}

}  // namespace tenfold::mlir
