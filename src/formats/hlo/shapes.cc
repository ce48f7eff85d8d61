#include "formats/hlo/shapes.h"

#include <algorithm>

#include "ir/element_type.h"
#include "ir/limits.h"
#include "support/numbers.h"

namespace tenfold::hlo {
namespace {

constexpr int kMaxTupleDepth = 64;

ElementType read_element_type(Scanner& in) {
  if (!at_array_shape(in)) in.fail_expected("a shape such as f32[2,3]");
  const Scanner start = in;
  const std::string_view name = in.word("an element type");
  if (name == "token") return ElementType::Token;
  const std::optional<ElementType> type = element_type_named(name);
  if (type && *type != ElementType::Tuple) return *type;

  std::string known;
  for (const TypeInfo& candidate : array_types()) known += text("{}, ", candidate.name);
  fail(Code::Unimplemented, start.location(), "element type {} is not one of {}token",
       excerpt(name), known);
}

/// Without the layout.
Shape read_array_shape(Scanner& in) {
  const Scanner start = in;
  const ElementType type = read_element_type(in);
  Dims dims;
  in.expect("[");
  in.list("]", [&] {
    if (in.peek() == '<' || in.peek() == '?') {
      fail(Code::Unimplemented, in.location(), "this size is dynamic, but shapes must be static");
    }
    if (dims.size() == kMaxRank) start.fail("an array may have at most {} axes", kMaxRank);
    dims.push_back(in.integer());
  });
  if (type == ElementType::Token && !dims.empty()) start.fail("a token has no axes: write token[]");
  try {
    return {type, std::move(dims)};
  } catch (const Error& error) {
    throw Error(error.code(), start.location(), error.message());
  }
}

/// The body of a computation may follow a shape too, but starts with a name.
bool at_layout(Scanner in) {
  return in.accept("{") && (in.at_digit() || in.peek() == ':' || in.peek() == '}');
}

Layout read_layout(Scanner& in, const Shape& shape) {
  const Scanner start = in;
  Layout layout;
  in.expect("{");
  while (in.at_digit()) {
    layout.minor_to_major.push_back(in.integer());
    in.accept(",");
  }
  if (in.accept(":")) {
    while (in.peek() != '}') {
      layout.tiled |= in.skip_value().find("T(") != std::string_view::npos;
    }
  }
  in.expect("}");

  Dims axes = layout.minor_to_major;
  std::sort(axes.begin(), axes.end());
  if (axes != sequence(shape.rank())) {
    start.fail("the layout of {} must list each of its {} axes once", shape.to_string(),
               shape.rank());
  }
  return layout;
}

DeclaredShape read_nested_shape(Scanner& in, int depth) {
  check_tuple_depth(in, depth);
  if (in.accept("b(")) {  // A pinned buffer acts as its array.
    DeclaredShape array = read_nested_shape(in, depth + 1);
    in.expect(")");
    return array;
  }
  if (in.accept("(")) {
    std::vector<Shape> elements;
    Layout layout;
    in.list(")", [&] {
      DeclaredShape element = read_nested_shape(in, depth + 1);
      elements.push_back(std::move(element.shape));
      layout.elements.push_back(std::move(element.layout));
    });
    return {Shape::tuple(std::move(elements)), std::move(layout)};
  }
  DeclaredShape result{read_array_shape(in)};
  if (at_layout(in)) result.layout = read_layout(in, result.shape);
  return result;
}

}  // namespace

bool at_array_shape(Scanner in) {
  const std::string_view type = in.peek_word();
  return !type.empty() && in.accept(type) && in.peek() == '[';
}

bool at_shape(const Scanner& in) {
  return in.peek() == '(' || in.rest().starts_with("b(") || at_array_shape(in);
}

DeclaredShape read_shape(Scanner& in) {
  return read_nested_shape(in, 0);
}

Shape read_literal_shape(Scanner& in) {
  if (in.peek() == '(') return read_shape(in).shape;
  Shape shape = read_array_shape(in);
  if (!at_layout(in)) return shape;

  // A layout holds no braces, and an array's contents start with one.
  Scanner after = in;
  after.advance(std::min(in.rest().find('}'), in.rest().size() - 1) + 1);
  if (shape.rank() == 0 || after.peek() == '{') read_layout(in, shape);
  return shape;
}

void check_tuple_depth(const Scanner& in, int depth) {
  if (depth > kMaxTupleDepth) in.fail("tuples may nest at most {} deep", kMaxTupleDepth);
}

}  // namespace tenfold::hlo
