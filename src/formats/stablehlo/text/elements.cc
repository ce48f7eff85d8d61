#include "formats/stablehlo/text/elements.h"

#include <charconv>

#include "formats/number_text.h"
#include "formats/stablehlo/text/types.h"
#include "ir/element_type.h"
#include "ir/elements.h"
#include "support/numbers.h"

namespace tenfold::mlir {
namespace {

std::optional<uint64_t> parse_bits(std::string_view digits, int base, int width) {
  uint64_t bits = 0;
  const char* const last = digits.data() + digits.size();
  const auto [end, error] = std::from_chars(last - digits.size(), last, bits, base);
  if (error != std::errc() || end != last || (width < 64 && bits >> width != 0)) return {};
  return bits;
}

std::optional<uint64_t> parse_mlir_number(std::string_view word, ElementType type) {
  const int width = info(type).bits;
  if (word.starts_with("0x")) return parse_bits(word.substr(2), 16, width);
  if (const std::optional<uint64_t> bits = parse_number(word, type)) return bits;
  // MLIR's integers have no sign, so 255 is an i8. Its floats overflow without complaint.
  if (!is_float(type)) return parse_bits(word, 10, width);
  const std::optional<uint64_t> wide = parse_number(word, ElementType::F64);
  if (!wide) return {};
  return encode_float(type, decode_float(ElementType::F64, *wide));
}

/// The bits of numbers in row-major order, with two for each complex element.
using Parts = std::vector<uint64_t>;

void read_element(Lexer& in, ElementType type, Parts& parts) {
  if (!is_complex(type)) return parts.push_back(read_number(in, type));
  in.expect("(");
  parts.push_back(read_number(in, real_type(type)));
  in.expect(",");
  parts.push_back(read_number(in, real_type(type)));
  in.expect(")");
}

void read_nested(Lexer& in, const Shape& shape, int64_t axis, Parts& parts) {
  if (axis == shape.rank()) return read_element(in, shape.type(), parts);
  const Nesting nesting(in);
  const Lexer start = in;
  int64_t count = 0;
  in.expect("[");
  in.list("]", [&] {
    read_nested(in, shape, axis + 1, parts);
    ++count;
  });
  if (count != shape.dim(axis)) {
    start.fail("this list has {} items, but axis {} of {} needs {}", count, axis, shape.to_string(),
               shape.dim(axis));
  }
}

Literal from_parts(const Shape& shape, const Parts& parts) {
  Literal array(shape);
  const int per_element = is_complex(shape.type()) ? 2 : 1;
  for (int64_t i = 0; i < std::ssize(parts); ++i) {
    set_element_bits(array, i / per_element, parts[i], static_cast<int>(i % per_element));
  }
  return array;
}

std::string read_hex_bytes(Lexer& in) {
  const Lexer start = in;
  const std::string_view digits = in.raw_string();
  bool is_valid = digits.starts_with("0x") && digits.size() % 2 == 0;
  std::string bytes;
  bytes.reserve(digits.size() / 2);
  for (size_t i = 2; is_valid && i < digits.size(); i += 2) {
    const int high = hex_digit(digits[i]);
    const int low = hex_digit(digits[i + 1]);
    is_valid = high >= 0 && low >= 0;
    bytes += static_cast<char>(16 * high + low);
  }
  if (!is_valid) start.fail("expected \"0x\" and pairs of hexadecimal digits in this string");
  return bytes;
}

Literal read_dense_contents(Lexer& in, const Shape& shape) {
  const Location location = in.location();
  if (in.peek() == '"') return dense_from_bytes(shape, read_hex_bytes(in), location);
  if (in.peek() == '>' && shape.element_count() == 0) return Literal(shape);
  const Shape written = in.peek() == '[' ? shape : Shape::scalar(shape.type());
  Parts parts;
  read_nested(in, written, 0, parts);
  return from_parts(written, parts);
}

Shape static_shape(const Type& type, const Lexer& place) {
  if (type.kind != Type::Kind::Tensor || contains(type.dims, kDynamic)) {
    place.fail("a constant needs a tensor type with known sizes, but has {}", to_text(type));
  }
  try {
    return {type.element, type.dims};
  } catch (const Error& error) {
    place.fail("{}", error.message());
  }
}

/// Reads `<contents> : type`. The contents come first, but only the type says what they mean.
Attribute read_typed_contents(Lexer& in, Literal (*read_contents)(Lexer&, const Shape&)) {
  Lexer contents = in;
  contents.expect("<");
  in.skip_brackets();
  in.expect(":");
  const Lexer type_start = in;
  Type type = read_type(in);
  if (type.kind == Type::Kind::Unsupported) return Attribute::of_dense(std::move(type), {});
  Literal values = read_contents(contents, static_shape(type, type_start));
  contents.expect(">");
  return Attribute::of_dense(std::move(type), std::move(values));
}

Literal read_resource_contents(Lexer& in, const Shape& shape) {
  constexpr size_t kAlignmentBytes = 4;  // which come before the data
  const Lexer start = in;
  const std::string name = in.key("the name of a resource");
  if (name == "__elided__") {
    start.fail(
        "the elements of this constant were left out when the text was printed; print it without "
        "--mlir-elide-elementsattrs-if-larger, or in Python without large_elements_limit");
  }
  const auto found = in.document().resources.find(name);
  if (found == in.document().resources.end()) {
    start.fail(
        "the text does not hold the resource {}; print it without "
        "--mlir-elide-resource-strings-if-larger, or in Python without large_resource_limit",
        excerpt(name));
  }
  Lexer definition = found->second;
  return dense_from_bytes(shape, read_hex_bytes(definition).erase(0, kAlignmentBytes),
                          start.location());
}

}  // namespace

uint64_t read_number(Lexer& in, ElementType type) {
  const std::string_view word = in.peek_word();
  const std::optional<uint64_t> bits = parse_mlir_number(word, type);
  if (!bits) in.fail_expected(text("a number of type {}", scalar_type_name(type)));
  in.advance(word.size());
  return *bits;
}

Attribute read_dense(Lexer& in) {
  return read_typed_contents(in, read_dense_contents);
}

Attribute read_dense_resource(Lexer& in) {
  return read_typed_contents(in, read_resource_contents);
}

Attribute read_dense_array(Lexer& in) {
  in.expect("<");
  const std::optional<ElementType> type = scalar_type_named(in.peek_identifier());
  if (!type) in.fail_expected("an integer or float type");
  in.advance(in.peek_identifier().size());
  in.accept(":");
  Parts parts;
  in.list(">", [&] { parts.push_back(read_number(in, *type)); });
  return Attribute::of_dense_array(from_parts(Shape(*type, {std::ssize(parts)}), parts));
}

}  // namespace tenfold::mlir
