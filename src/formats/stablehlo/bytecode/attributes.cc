// How the builtin, VHLO and Shardy dialects encode their attributes.

#include "formats/stablehlo/bytecode/tables.h"
#include "ir/element_type.h"
#include "support/fail.h"
#include "support/join.h"
#include "support/numbers.h"

namespace tenfold::mlir {
namespace {

struct EnumCode {
  uint64_t code;
  std::string_view name;
  std::string_view cases[6];
};

// clang-format off
constexpr EnumCode kVhloEnums[] = {
  {3,  "stablehlo.comparison_direction", {"EQ", "NE", "GE", "GT", "LE", "LT"}},
  {4,  "stablehlo.comparison_type",      {"NOTYPE", "FLOAT", "TOTALORDER", "SIGNED", "UNSIGNED"}},
  {7,  "stablehlo.fft_type",             {"FFT", "IFFT", "RFFT", "IRFFT"}},
  {11, "stablehlo.precision",            {"DEFAULT", "HIGH", "HIGHEST"}},
  {12, "stablehlo.rng_algorithm",        {"DEFAULT", "THREE_FRY", "PHILOX"}},
  {13, "stablehlo.rng_distribution",     {"", "UNIFORM", "NORMAL"}},
  {16, "stablehlo.transpose",            {"TRANSPOSE_INVALID", "NO_TRANSPOSE", "TRANSPOSE", "ADJOINT"}},
};
// clang-format on

/// Stands for an attribute that no import depends on, such as the accuracy asked of a function.
Attribute undecoded(std::string_view dialect, uint64_t code) {
  return Attribute::opaque(text("#{}.undecoded<{}>", dialect, code));
}

Attribute vhlo_enum(uint64_t code, Cursor& in) {
  for (const EnumCode& row : kVhloEnums) {
    if (row.code != code) continue;
    const uint64_t value = in.number();
    if (value >= std::size(row.cases)) in.fail(text("{} has no case {}", row.name, value));
    return Attribute::of_enum(std::string(row.name), std::string(row.cases[value]));
  }
  return undecoded("vhlo", code);
}

Attribute output_operand_alias(Cursor& in) {
  NamedAttributes fields;
  fields.push_back({"output_tuple_indices", Attribute::of_integers(in.signed_numbers())});
  fields.push_back({"operand_index", Attribute::of_integer(in.signed_number())});
  fields.push_back({"operand_tuple_indices", Attribute::of_integers(in.signed_numbers())});
  return Attribute::of_struct("stablehlo.output_operand_alias", std::move(fields));
}

/// In a list, a sharding is written without its name.
std::string_view sdy_body(std::string_view whole) {
  if (!whole.starts_with("#sdy.sharding<")) return whole;
  return whole.substr(whole.find('<'));
}

std::string sdy_axis_set(std::string_view name, const std::string& axes) {
  return axes.empty() ? "" : text(", {}={{{}}}", name, axes);
}

std::string sdy_device_ids(const Dims& ids) {
  return ids.empty() ? "" : text(", device_ids=[{}]", join_text(ids, ", "));
}

}  // namespace

Attribute Tables::builtin_attribute(Cursor in) {
  // clang-format off
  enum : uint8_t {
    kArray, kDictionary, kString, kTypedString, kFlatSymbol, kSymbol, kType, kUnit, kInteger, kFloat,
    kDenseArray = 17, kDense,
  };
  // clang-format on
  switch (const uint64_t code = in.number()) {
    case kArray: return array(in);
    case kDictionary: return dictionary(in);
    case kString:
    case kTypedString: return Attribute::of_string(std::string(string(in)));
    case kFlatSymbol:
    case kSymbol: return Attribute::of_symbol(attribute(in).text);
    case kType: return Attribute::of_type(type(in));
    case kUnit: return {};
    case kInteger:
    case kFloat: return number(in);
    case kDenseArray: return dense_array(in);
    case kDense: return dense(in);
    default: return undecoded("builtin", code);
  }
}

Attribute Tables::vhlo_attribute(Cursor in) {
  // clang-format off
  enum : uint8_t {
    kArray = 1, kBoolean, kApiVersion = 5, kDictionary, kFloat = 8, kInteger, kOutputOperandAlias,
    kString = 14, kTensor, kType = 17,
  };
  // clang-format on
  switch (const uint64_t code = in.number()) {
    case kArray: return array(in);
    case kBoolean: return Attribute::of_flag(in.number() != 0);
    case kApiVersion:
      return Attribute::of_integer(static_cast<int64_t>(in.number()), ElementType::S32);
    case kDictionary: return dictionary(in);
    case kFloat:
    case kInteger: return number(in);
    case kOutputOperandAlias: return output_operand_alias(in);
    case kString: return Attribute::of_string(std::string(string(in)));
    case kTensor: return dense(in);
    case kType: return Attribute::of_type(type(in));
    default: return vhlo_mesh_attribute(code, in);
  }
}

Attribute Tables::vhlo_mesh_attribute(uint64_t code, Cursor& in) {
  enum : uint8_t { kSubAxis = 21, kAxisRef, kMeshGroups, kMeshAxis, kMesh };
  NamedAttributes fields;
  const auto add = [&](const char* name) { fields.push_back({name, attribute(in)}); };
  const auto add_integer = [&](const char* name) {
    fields.push_back({name, Attribute::of_integer(in.signed_number())});
  };
  const auto finish = [&](std::string_view name) {
    return Attribute::of_struct(text("stablehlo.{}", name), std::move(fields));
  };
  switch (code) {
    case kSubAxis:
      add_integer("pre_size");
      add_integer("size");
      return finish("sub_axis_info");
    case kAxisRef:
      add("name");
      if (in.number() != 0) add("sub_axis_info");
      return finish("axis_ref");
    case kMeshGroups:
      add("mesh");
      add("axes");
      return finish("replica_group_mesh_axes");
    case kMeshAxis:
      add("name");
      add_integer("size");
      return finish("mesh_axis");
    case kMesh:
      add("axes");
      if (const auto [ids, has_ids] = in.flagged(); has_ids)
        fields.push_back({"device_ids", attribute_at(ids, in)});
      return finish("mesh");
    default: return vhlo_enum(code, in);
  }
}

Attribute Tables::array(Cursor& in) {
  std::vector<Attribute> elements;
  for (size_t left = in.count(); left > 0; --left) elements.push_back(attribute(in));
  return Attribute::of_array(std::move(elements));
}

Attribute Tables::dictionary(Cursor& in) {
  NamedAttributes fields;
  for (size_t left = in.count(); left > 0; --left) {
    std::string name = attribute(in).text;
    fields.push_back({std::move(name), attribute(in)});
  }
  return Attribute::of_dictionary(std::move(fields));
}

Attribute Tables::number(Cursor& in) {
  const Type scalar = type(in);
  if (scalar.kind != Type::Kind::Scalar || is_complex(scalar.element)) {
    return Attribute::opaque(text("#builtin.undecoded<{}>", to_text(scalar)));
  }
  const ElementType element = scalar.element;
  const int width = info(element).bits;
  const uint64_t stored = width <= 8 ? in.byte() : static_cast<uint64_t>(in.signed_number());
  const int unused = 64 - width;
  const uint64_t bits = stored << unused >> unused;
  if (is_float(element)) return Attribute::of_float(decode_float(element, bits), element);
  const int64_t extended = static_cast<int64_t>(bits << unused) >> unused;
  return Attribute::of_integer(is_signed(element) ? extended : static_cast<int64_t>(bits), element);
}

Attribute Tables::dense(Cursor& in) {
  Type tensor = type(in);
  if (tensor.kind != Type::Kind::Tensor || contains(tensor.dims, kDynamic)) {
    return Attribute::opaque(text("dense<...> : {}", to_text(tensor)));
  }
  const Shape shape(tensor.element, tensor.dims);
  return Attribute::of_dense(std::move(tensor),
                             dense_from_bytes(shape, in.bytes(in.number()), file_.location));
}

Attribute Tables::dense_array(Cursor& in) {
  const Type element = type(in);
  if (element.kind != Type::Kind::Scalar) in.fail("an array's elements are not scalars");
  const Shape shape(element.element, {static_cast<int64_t>(in.count())});
  const std::string_view bytes = in.bytes(in.number());
  if (std::ssize(bytes) != shape.byte_size()) in.fail("an array is not as long as announced");
  return Attribute::of_dense_array(dense_from_bytes(shape, bytes, file_.location));
}

// Shardy's attributes are kept as the text that it prints for them.
Attribute Tables::sdy_attribute(Cursor in) {
  // clang-format off
  enum : uint8_t {
    kManualAxes, kMeshAxis, kMesh, kSubAxis, kAxis, kAxisSharding, kSharding, kShardings,
    kUnreducedSharding = 15, kUnreducedShardings,
  };
  // clang-format on
  const auto quoted = [&] { return to_text(Attribute::of_string(std::string(string(in)))); };
  std::string result;
  switch (const uint64_t code = in.number()) {
    case kMeshAxis:
      result = quoted();
      result += text("={}", in.signed_number());
      break;
    case kManualAxes: result = text("#sdy<manual_axes{{{}}}>", sdy_list(in)); break;
    case kMesh:
      result = text("#sdy.mesh<[{}]", sdy_list(in));
      result += sdy_device_ids(in.signed_numbers()) + ">";
      break;
    case kSubAxis:
      result = text(":({})", in.signed_number());
      result += text("{}", in.signed_number());
      break;
    case kAxis: {
      result = quoted();
      const auto [sub_axis, has_sub_axis] = in.flagged();
      if (has_sub_axis) result += attribute_at(sub_axis, in).text;
      break;
    }
    case kAxisSharding: {
      const std::string axes = sdy_list(in);
      const bool is_closed = in.byte() != 0;
      result = text("{{{}{}}}", axes, is_closed ? "" : axes.empty() ? "?" : ", ?");
      break;
    }
    case kSharding:
    case kUnreducedSharding:
      result = text("#sdy.sharding<{}", to_text(attribute(in)));
      result += text(", [{}]", sdy_list(in));
      result += sdy_axis_set("replicated", sdy_list(in));
      if (code == kUnreducedSharding) result += sdy_axis_set("unreduced", sdy_list(in));
      result += ">";
      break;
    case kShardings:
    case kUnreducedShardings: result = text("#sdy.sharding_per_value<[{}]>", sdy_list(in)); break;
    default: return undecoded("sdy", code);
  }
  return Attribute::opaque(std::move(result));
}

std::string Tables::sdy_list(Cursor& in) {
  std::string list;
  for (size_t left = in.count(); left > 0; --left) {
    list += sdy_body(to_text(attribute(in)));
    if (left > 1) list += ", ";
  }
  return list;
}

}  // namespace tenfold::mlir
