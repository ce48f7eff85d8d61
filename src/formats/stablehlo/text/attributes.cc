#include "formats/stablehlo/text/attributes.h"

#include <algorithm>

#include "formats/stablehlo/text/elements.h"
#include "formats/stablehlo/text/types.h"
#include "ir/element_type.h"

namespace tenfold::mlir {
namespace {

bool at_number(const Lexer& in) {
  return in.at_digit() || in.peek() == '-';
}

Attribute read_scalar(Lexer& in, ElementType type) {
  const uint64_t bits = read_number(in, type);
  if (is_float(type)) return Attribute::of_float(decode_float(type, bits), type);
  const int unused = is_signed(type) ? 64 - info(type).bits : 0;
  return Attribute::of_integer(static_cast<int64_t>(bits << unused) >> unused, type);
}

Attribute read_untyped_number(Lexer& in) {
  const bool has_point = in.peek_word().find('.') != std::string_view::npos;
  return read_scalar(in, has_point ? ElementType::F64 : ElementType::S64);
}

Attribute read_number_attribute(Lexer& in) {
  Lexer after = in;
  after.word("a number");
  if (!after.accept(":")) return read_untyped_number(in);
  const Type type = read_type(after);
  const bool is_known = type.kind == Type::Kind::Scalar && !is_complex(type.element);
  Attribute number =
      is_known ? read_scalar(in, type.element) : Attribute::opaque(std::string(after.since(in)));
  in = after;
  return number;
}

Attribute read_array(Lexer& in) {
  std::vector<Attribute> elements;
  in.expect("[");
  in.list("]", [&] { elements.push_back(read_attribute(in)); });
  return Attribute::of_array(std::move(elements));
}

/// After `#dialect`: `<kind VALUE>`.
std::optional<Attribute> accept_enum(Lexer& in, std::string_view dialect) {
  Lexer ahead = in;
  if (!ahead.accept("<") || ahead.peek_identifier().empty()) return {};
  const std::string_view kind = ahead.identifier("a name");
  const std::string_view value = ahead.peek_identifier();
  ahead.advance(value.size());
  if (value.empty() || !ahead.accept(">")) return {};
  in = ahead;
  return Attribute::of_enum(text("{}.{}", dialect, kind), std::string(value));
}

/// After `#name`: `<a = 1, b = [2]>`.
std::optional<Attribute> accept_struct(Lexer& in, std::string_view name) {
  if (!name.starts_with("stablehlo.") && !name.starts_with("chlo.")) return {};
  Lexer ahead = in;
  if (!ahead.accept("<")) return {};
  NamedAttributes fields;
  if (name == "stablehlo.conv" && ahead.peek() == '[') {
    read_convolution_axes(ahead, fields);
    ahead.expect(">");
  } else if (ahead.accept_keyword("raw") || ahead.at_assignment() || ahead.peek() == '>') {
    read_fields(ahead, "", ">", fields);
  } else {
    return {};
  }
  in = ahead;
  return Attribute::of_struct(std::string(name), std::move(fields));
}

/// `<a = 1>`: within a struct, another goes without its name.
Attribute read_nameless_struct(Lexer& in) {
  NamedAttributes fields;
  read_fields(in, "<", ">", fields);
  return Attribute::of_struct("stablehlo.struct", std::move(fields));
}

/// `(2)4`
std::optional<Attribute> accept_sub_axis(Lexer& in) {
  Lexer ahead = in;
  if (!ahead.accept("(") || !ahead.at_digit()) return {};
  NamedAttributes fields = {{"pre_size", Attribute::of_integer(ahead.integer())}};
  ahead.expect(")");
  fields.push_back({"size", Attribute::of_integer(ahead.integer())});
  in = ahead;
  return Attribute::of_struct("stablehlo.sub_axis_info", std::move(fields));
}

Attribute read_dialect_attribute(Lexer& in) {
  const Lexer start = in;
  const std::string_view name = in.prefixed_name('#').substr(1);
  if (std::optional<Attribute> found = accept_struct(in, name)) return std::move(*found);
  if (name.find('.') == name.npos) {
    if (in.peek() != '<') start.fail("the alias {} is not defined", excerpt(in.since(start)));
    if (std::optional<Attribute> found = accept_enum(in, name)) return std::move(*found);
  }
  return Attribute::opaque(text("#{}{}", name, in.peek() == '<' ? in.skip_brackets() : ""));
}

Attribute read_named_attribute(Lexer& in) {
  if (std::optional<Attribute> found = accept_sub_axis(in)) return std::move(*found);
  if (in.accept_keyword("true")) return Attribute::of_flag(true);
  if (in.accept_keyword("false")) return Attribute::of_flag(false);
  if (in.accept_keyword("unit")) return {};
  if (in.accept_keyword("dense")) return read_dense(in);
  if (in.accept_keyword("dense_resource")) return read_dense_resource(in);
  if (in.accept_keyword("array")) return read_dense_array(in);
  if (in.accept_keyword("loc")) return Attribute::opaque(text("loc{}", in.skip_brackets()));
  if (in.peek_identifier().empty() && in.peek() != '(' && in.peek() != '!') {
    in.fail_expected("an attribute");
  }
  return Attribute::of_type(read_type(in));
}

/// An axis of a convolution's operand or result that is written as a letter.
struct LetterAxis {
  std::string_view letter;
  std::string_view role;
};

/// `[b, 0, 1, f]`
void read_axis_roles(Lexer& in, std::string_view array, LetterAxis first, LetterAxis second,
                     NamedAttributes& fields) {
  const Lexer start = in;
  std::vector<std::string_view> labels;
  in.expect("[");
  in.list("]", [&] { labels.push_back(in.word("a letter or a number")); });
  const auto axis_of = [&](std::string_view label) {
    const auto found = std::find(labels.begin(), labels.end(), label);
    if (found == labels.end()) start.fail("the axes of the {} lack '{}'", array, label);
    return found - labels.begin();
  };
  for (const LetterAxis& axis : {first, second}) {
    fields.push_back(
        {text("{}_{}_dimension", array, axis.role), Attribute::of_integer(axis_of(axis.letter))});
  }
  Dims spatial;
  for (size_t i = 0; i + 2 < labels.size(); ++i) spatial.push_back(axis_of(std::to_string(i)));
  fields.push_back({text("{}_spatial_dimensions", array), Attribute::of_integers(spatial)});
}

}  // namespace

Attribute read_attribute(Lexer& in) {
  const Nesting nesting(in);
  if (at_number(in)) return read_number_attribute(in);
  switch (in.peek()) {
    case '"': return Attribute::of_string(in.string());
    case '@': return Attribute::of_symbol(in.symbol());
    case '[': return read_array(in);
    case '<': return read_nameless_struct(in);
    case '{': {
      NamedAttributes fields;
      read_fields(in, "{", "}", fields);
      return Attribute::of_dictionary(std::move(fields));
    }
    case '#':
      if (const Lexer* alias = in.accept_alias()) {
        Lexer definition = *alias;
        return read_attribute(definition);
      }
      return read_dialect_attribute(in);
    default: return read_named_attribute(in);
  }
}

Attribute read_untyped_attribute(Lexer& in) {
  return at_number(in) ? read_untyped_number(in) : read_attribute(in);
}

void read_fields(Lexer& in, std::string_view open, std::string_view close,
                 NamedAttributes& fields) {
  in.expect(open);
  in.list(close, [&] {
    std::string name = in.key("an attribute's name");
    fields.push_back({std::move(name), in.accept("=") ? read_attribute(in) : Attribute()});
  });
}

void accept_dictionary(Lexer& in, NamedAttributes& fields) {
  if (in.peek() == '{' && !in.rest().starts_with("{-#")) read_fields(in, "{", "}", fields);
}

void read_convolution_axes(Lexer& in, NamedAttributes& fields) {
  read_axis_roles(in, "input", {"b", "batch"}, {"f", "feature"}, fields);
  in.expect("x");
  read_axis_roles(in, "kernel", {"i", "input_feature"}, {"o", "output_feature"}, fields);
  in.expect("->");
  read_axis_roles(in, "output", {"b", "batch"}, {"f", "feature"}, fields);
}

}  // namespace tenfold::mlir
