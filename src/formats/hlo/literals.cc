#include "formats/hlo/literals.h"

#include <algorithm>
#include <cstring>

#include "formats/hlo/shapes.h"
#include "formats/number_text.h"
#include "ir/element_type.h"
#include "tenfold/text.h"

namespace tenfold::hlo {
namespace {

/// Gathers an array's bytes as the text gives them, so that a shape alone allocates nothing.
void refuse_if_elided(const Scanner& in) {
  Scanner ahead = in;
  while (ahead.peek() == '{') ahead.advance(1);
  if (!ahead.accept("...")) return;
  in.fail(
      "the elements of this constant were left out when the text was printed; dump it with "
      "XLA_FLAGS=--xla_dump_large_constants, set print_large_constants in HloPrintOptions, or in "
      "JAX save jit(f).lower(...).as_text()");
}

class ArrayReader {
 public:
  ArrayReader(Scanner& in, const Shape& shape)
      : in_(in), shape_(shape), part_type_(real_type(shape.type())) {}

  Literal read() {
    Scanner ahead = in_;
    if (shape_.element_count() == 0 && ahead.accept("{") && ahead.accept("}")) {
      in_ = ahead;
    } else {
      read_axis(0);
    }
    Literal array(shape_);
    if (!bytes_.empty()) std::memcpy(array.mutable_bytes(), bytes_.data(), bytes_.size());
    return array;
  }

 private:
  void read_axis(int64_t axis) {
    if (axis == shape_.rank()) return read_element();
    const Scanner start = in_;
    in_.expect("{");
    int64_t count = 0;
    in_.list("}", [&] {
      read_axis(axis + 1);
      ++count;
    });
    if (count != shape_.dim(axis)) {
      start.fail("this list has {} elements, but axis {} of {} needs {}", count, axis,
                 shape_.to_string(), shape_.dim(axis));
    }
  }

  void read_element() {
    if (part_type_ == shape_.type()) return read_part();
    in_.expect("(");
    read_part();
    in_.expect(",");
    read_part();
    in_.expect(")");
  }

  void read_part() {
    const uint64_t bits = read_number(in_, part_type_);
    bytes_.append(reinterpret_cast<const char*>(&bits), byte_width(part_type_));
  }

  Scanner& in_;
  const Shape& shape_;
  ElementType part_type_;
  std::string bytes_;
};

Literal read_tuple(Scanner& in, const Shape& shape) {
  std::vector<Literal> elements;
  in.expect("(");
  for (const Shape& element : shape.tuple_elements()) {
    if (!elements.empty()) in.expect(",");
    elements.push_back(read_contents(in, element));
  }
  in.expect(")");
  return Literal::tuple(std::move(elements));
}

/// Whether the parentheses here hold a shape, which contents follow, rather than literals.
bool at_tuple_shape(const Scanner& in) {
  Scanner after = in;
  int64_t depth = 0;
  do {
    if (after.peek() == '(') ++depth;
    if (after.peek() == ')') --depth;
    after.advance(1);
  } while (depth > 0 && !after.at_end());
  return after.peek() == '(';
}

}  // namespace

uint64_t read_number(Scanner& in, ElementType type) {
  std::string_view spelling = in.peek_word();
  if (spelling.ends_with("nan") && in.rest().substr(spelling.size()).starts_with('(')) {
    spelling = in.rest().substr(0, in.rest().find(')') + 1);
  }
  const std::optional<uint64_t> bits = parse_number(spelling, type);
  if (!bits) in.fail_expected(text("a value that {} can hold", to_string(type)));
  in.advance(spelling.size());
  return *bits;
}

Literal read_contents(Scanner& in, const Shape& shape) {
  refuse_if_elided(in);
  if (shape.is_tuple()) return read_tuple(in, shape);
  if (at_array_shape(in)) {  // older dumps repeat the shape
    const Scanner start = in;
    const Shape repeated = read_literal_shape(in);
    if (repeated != shape) {
      start.fail("expected a literal of {}, but found {}", shape.to_string(), repeated.to_string());
    }
  }
  if (shape.is_array()) return ArrayReader(in, shape).read();
  in.accept_word("token");
  return Literal(shape);
}

Literal read_literal(Scanner& in, int depth) {
  check_tuple_depth(in, depth);
  if (in.peek() != '(' || at_tuple_shape(in)) return read_contents(in, read_literal_shape(in));
  std::vector<Literal> elements;
  in.expect("(");
  in.list(")", [&] { elements.push_back(read_literal(in, depth + 1)); });
  return Literal::tuple(std::move(elements));
}

}  // namespace tenfold::hlo

namespace tenfold {

Literal parse_literal(std::string_view text) {
  const Source source(text, "<string>");
  Scanner in(source);
  Literal literal = hlo::read_literal(in);
  if (!in.at_end()) in.fail_expected("the end of the literal");
  return literal;
}

}  // namespace tenfold
