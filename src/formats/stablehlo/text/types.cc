#include "formats/stablehlo/text/types.h"

namespace tenfold::mlir {
namespace {

std::vector<Type> read_type_list(Lexer& in, std::string_view open, std::string_view close) {
  std::vector<Type> types;
  in.expect(open);
  in.list(close, [&] { types.push_back(read_type(in)); });
  return types;
}

int64_t read_size(Lexer& in) {
  const int64_t size = in.accept("?") ? kDynamic : in.integer();
  in.expect("x");
  return size;
}

/// After the word "tensor" or "memref", which is at `start`.
Type read_tensor(Lexer& in, const Lexer& start) {
  in.expect("<");
  bool is_supported = !in.accept("*x");
  Dims dims;
  while (in.at_digit() || in.peek() == '?') dims.push_back(read_size(in));
  const Type element = read_type(in);
  if (element.kind != Type::Kind::Scalar) is_supported = false;
  if (in.accept(",")) {  // an encoding, such as the bounds of dynamic sizes
    in.prefixed_name('#');
    if (in.peek() == '<') in.skip_brackets();
    is_supported = false;
  }
  in.expect(">");
  if (!is_supported) return Type::unsupported(std::string(in.since(start)));
  return Type::tensor(element.element, std::move(dims));
}

}  // namespace

Type read_type(Lexer& in) {
  const Nesting nesting(in);
  if (const Lexer* alias = in.accept_alias()) {
    Lexer definition = *alias;
    return read_type(definition);
  }
  if (in.peek() == '(') {
    std::vector<Type> inputs = read_type_list(in, "(", ")");
    in.expect("->");
    return Type::function(std::move(inputs), read_result_types(in));
  }
  const Lexer start = in;
  std::string name(in.peek() == '!' ? in.prefixed_name('!') : in.identifier("a type"));
  // A pinned buffer is used once, and ops say which result it becomes, so it acts as a tensor.
  if (name == "tensor" || name == "memref") return read_tensor(in, start);
  if (name == "tuple") return Type::tuple(read_type_list(in, "<", ">"));
  if (name == "!stablehlo.token") return Type::token();
  if (in.peek() == '<') name += in.skip_brackets();
  const std::optional<ElementType> element = scalar_type_named(name);
  return element ? Type::scalar(*element) : Type::unsupported(std::move(name));
}

std::vector<Type> read_types(Lexer& in) {
  std::vector<Type> types;
  do {
    types.push_back(read_type(in));
  } while (in.accept(","));
  return types;
}

std::vector<Type> read_result_types(Lexer& in) {
  if (in.peek() == '(') return read_type_list(in, "(", ")");
  return {read_type(in)};
}

}  // namespace tenfold::mlir
