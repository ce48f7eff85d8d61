#include "formats/protobuf/text.h"

#include <algorithm>
#include <charconv>

#include "formats/scanner.h"
#include "ir/element_type.h"
#include "support/join.h"
#include "support/utf8.h"

namespace tenfold::protobuf {
namespace {

constexpr int kMaxDepth = 100;

// Numbers that Protocol Buffers reserves, so no real field has them.
constexpr uint64_t kLineField = 19000;
constexpr uint64_t kColumnField = 19001;

/// Binary messages have control characters in their keys, and text has them only as escapes.
bool is_text(std::string_view content) {
  return std::ranges::none_of(content,
                              [](unsigned char c) { return c < ' ' && (c < '\t' || c > '\r'); });
}

template <typename T, typename... Base>
std::optional<T> parse_whole(std::string_view word, Base... base) {
  T value{};
  const auto [stop, error] = std::from_chars(word.begin(), word.end(), value, base...);
  return error == std::errc() && stop == word.end() ? std::optional(value) : std::nullopt;
}

/// In two's complement.
std::optional<uint64_t> parse_integer(std::string_view word) {
  const bool negative = word.starts_with('-');
  if (negative) word.remove_prefix(1);
  const bool hexadecimal = word.starts_with("0x") || word.starts_with("0X");
  const std::optional<uint64_t> magnitude =
      hexadecimal ? parse_whole<uint64_t>(word.substr(2), 16)
                  : parse_whole<uint64_t>(word, word.starts_with('0') ? 8 : 10);
  if (!magnitude || !negative) return magnitude;
  return *magnitude <= uint64_t{1} << 63 ? std::optional(-*magnitude) : std::nullopt;
}

std::optional<uint64_t> parse_float(std::string_view word, ElementType type) {
  std::optional<double> value = parse_whole<double>(word);
  if (!value && (word.ends_with('f') || word.ends_with('F'))) {
    value = parse_whole<double>(word.substr(0, word.size() - 1));
  }
  return value ? std::optional(encode_float(type, *value)) : std::nullopt;
}

std::optional<uint64_t> parse_flag(std::string_view word) {
  if (word == "true" || word == "True" || word == "t" || word == "1") return 1;
  if (word == "false" || word == "False" || word == "f" || word == "0") return 0;
  return std::nullopt;
}

std::optional<uint64_t> parse_enum(std::string_view word, const FieldRow& field) {
  const std::optional<int64_t> named = field.number_named(word);
  return named ? std::optional<uint64_t>(*named) : parse_integer(word);
}

struct Scalar {
  std::optional<uint64_t> bits;
  WireType type;
  std::string_view description;
};

Scalar parse_scalar(std::string_view word, const FieldRow& field) {
  using enum FieldKind;
  switch (field.kind) {
    case Integer: return {parse_integer(word), WireType::Varint, "an integer"};
    case Fixed64: return {parse_integer(word), WireType::Fixed64, "an integer"};
    case Flag: return {parse_flag(word), WireType::Varint, "true or false"};
    case Float: return {parse_float(word, ElementType::F32), WireType::Fixed32, "a number"};
    case Double: return {parse_float(word, ElementType::F64), WireType::Fixed64, "a number"};
    case Enum: return {parse_enum(word, field), WireType::Varint, "a known name"};
    case Bytes:
    case Nested: break;
  }
  TENFOLD_UNREACHABLE();
}

std::string list_fields(const Schema& schema) {
  return join_text(schema.fields, ", ",
                   [](const FieldRow& field) { return text("'{}'", field.name); });
}

class Translator {
 public:
  explicit Translator(const Source& source) : scanner_(source) {}

  std::string translate(const Schema& schema) {
    std::string binary;
    while (!next().at_end()) read_field(schema, binary);
    return binary;
  }

 private:
  /// The scanner, past any comments.
  Scanner& next() {
    while (scanner_.peek() == '#') {
      scanner_.advance(std::min(scanner_.rest().find('\n'), scanner_.rest().size()));
    }
    return scanner_;
  }

  bool at_message() { return next().peek() == '{' || next().peek() == '<'; }
  bool at_string() { return next().peek() == '"' || next().peek() == '\''; }

  /// Null for a field that is passed over.
  const FieldRow* read_name(const Schema& schema) {
    const auto field = std::ranges::find(schema.fields, next().peek_word(), &FieldRow::name);
    const bool is_known = field != schema.fields.end();
    if (!is_known && schema.is_complete) {
      scanner_.fail_expected(text("one of the fields {}", list_fields(schema)));
    }
    if (scanner_.peek() == '[') {
      scanner_.skip_value();  // the name of an extension, or of the type in an Any
    } else {
      scanner_.word("the name of a field");
    }
    return is_known ? &*field : nullptr;
  }

  void read_field(const Schema& schema, std::string& binary) {
    const Scanner start = next();
    const FieldRow* field = read_name(schema);
    if (!next().accept(":") && !at_message() && next().peek() != '[') {
      scanner_.fail_expected("':' or '{'");
    }
    if (next().accept("[")) {
      while (!next().accept("]")) {
        read_value(field, next(), binary);
        if (next().peek() != ']') scanner_.expect(",");
      }
    } else {
      read_value(field, start, binary);
    }
    if (!next().accept(",")) scanner_.accept(";");
  }

  void read_value(const FieldRow* field, const Scanner& start, std::string& binary) {
    if (field == nullptr) return skip_value();
    if (field->kind == FieldKind::Bytes) return append_field(binary, field->number, read_string());
    if (field->kind == FieldKind::Nested) {
      return append_field(binary, field->number, read_message(*field->schema, start));
    }
    const std::string_view word = next().peek_word();
    const Scalar scalar = parse_scalar(word, *field);
    if (!scalar.bits) scanner_.fail_expected(text("{} for '{}'", scalar.description, field->name));
    scanner_.advance(word.size());
    append_field(binary, field->number, scalar.type, *scalar.bits);
  }

  void skip_value() {
    if (at_message()) {
      read_message({}, scanner_);
    } else if (at_string()) {
      read_string();
    } else {
      scanner_.word("a value");
    }
  }

  std::string read_string() {
    std::string joined = next().quoted();
    while (at_string()) joined += scanner_.quoted();
    return joined;
  }

  std::string read_message(const Schema& schema, const Scanner& start) {
    if (!at_message()) scanner_.fail_expected("'{'");
    if (++depth_ > kMaxDepth) scanner_.fail("messages nest more than {} deep", kMaxDepth);
    std::string binary;
    if (schema.keeps_location) {
      const Location location = start.location();
      append_field(binary, kLineField, WireType::Varint, location.line);
      append_field(binary, kColumnField, WireType::Varint, location.column);
    }
    const Scanner opening = scanner_;
    scanner_.advance(1);
    while (!next().accept(opening.peek() == '{' ? "}" : ">")) {
      if (scanner_.at_end()) opening.fail("this bracket is never closed");
      read_field(schema, binary);
    }
    --depth_;
    return binary;
  }

  Scanner scanner_;
  int depth_ = 0;
};

}  // namespace

std::string_view as_binary(std::string_view content, const Schema& schema, const Location& file,
                           std::string& storage) {
  if (!is_text(content) && !is_utf16(content)) return content;
  const Source source(content, file.to_string());
  storage = Translator(source).translate(schema);
  return storage;
}

Location location_of(const Message& message, const Location& file) {
  return {file.file, static_cast<int>(message.integer(kLineField)),
          static_cast<int>(message.integer(kColumnField)), nullptr};
}

}  // namespace tenfold::protobuf
