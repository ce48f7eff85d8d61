#include "formats/stablehlo/import/site.h"

#include <algorithm>

#include "formats/scanner.h"
#include "ir/element_type.h"
#include "ir/elements.h"
#include "support/join.h"
#include "support/numbers.h"

namespace tenfold::mlir {
namespace {

/// No list of axes or of devices is longer, so a splat cannot ask for any amount of memory.
constexpr int64_t kMaxListLength = 1 << 20;

}  // namespace

std::optional<Shape> static_shape(const Type& type) {
  if (type.kind == Type::Kind::Token) return Shape::token();
  if (type.kind == Type::Kind::Tensor && !contains(type.dims, kDynamic)) {
    return Shape(type.element, type.dims);
  }
  if (type.kind != Type::Kind::Tuple) return std::nullopt;
  std::vector<Shape> elements;
  for (const Type& element : type.elements) {
    std::optional<Shape> shape = static_shape(element);
    if (!shape) return std::nullopt;
    elements.push_back(*std::move(shape));
  }
  return Shape::tuple(std::move(elements));
}

Shape required_shape(const Type& type, const Operation& op, std::string_view role) {
  if (std::optional<Shape> shape = static_shape(type)) return *std::move(shape);
  fail(Code::Unimplemented, op.location, "{}: {} is {}, but {}", op.name, role,
       excerpt(to_text(type)),
       type.kind == Type::Kind::Tensor ? "its sizes must be static" : "that type is not supported");
}

void Site::fail_with(Code code, const std::string& message) const {
  fail(code, op_.location, "{}: {}", op_.name, message);
}

void Site::expect_operands(size_t count) const {
  if (operands_.size() == count) return;
  reject("needs {} operand{}, but has {}", count, count == 1 ? "" : "s", operands_.size());
}

Value Site::operand(size_t index) const {
  if (index >= operands_.size()) {
    reject("needs at least {} operands, but has {}", index + 1, operands_.size());
  }
  const Bundle& bundle = operands_[index];
  if (bundle.shape.is_tuple()) {
    reject("operand {} is the tuple {}, but must be an array", index, bundle.shape.to_string());
  }
  return bundle.leaves.front();
}

Values Site::arrays() const {
  Values values(operands_.size());
  for (size_t i = 0; i < values.size(); ++i) values[i] = operand(i);
  return values;
}

Dims Site::known_operand(size_t index) const {
  if (std::optional<Dims> known = scope_.known_integers(operand(index))) return *std::move(known);
  unsupported("operand {} is computed when the program runs, but must be a constant", index);
}

const Type& Site::declared_result(size_t index) const {
  if (index >= op_.results.size()) {
    reject("needs at least {} results, but has {}", index + 1, op_.results.size());
  }
  return op_.results[index].type;
}

Shape Site::result_shape(size_t index) const {
  return required_shape(declared_result(index), op_, "a result");
}

std::vector<Shape> Site::result_leaves() const {
  std::vector<Shape> leaves;
  for (size_t i = 0; i < op_.results.size(); ++i) {
    leaves = joined(std::move(leaves), result_shape(i).leaves());
  }
  return leaves;
}

ElementType Site::result_type() const {
  const Type& type = declared_result(0);
  if (type.kind == Type::Kind::Tensor) return type.element;
  reject("the result is {}, but must be a tensor", result_shape().to_string());
}

Bundles Site::as_results(const Values& leaves) const {
  std::vector<Shape> shapes;
  for (size_t i = 0; i < op_.results.size(); ++i) shapes.push_back(result_shape(i));
  const Shape declared = Shape::tuple(shapes);
  if (declared.leaves() != shapes_of(leaves)) {
    reject("the results are declared as {}, but are {}", declared.to_string(),
           Shape::tuple(shapes_of(leaves)).to_string());
  }
  return grouped(shapes, leaves);
}

void Site::expect_regions(size_t count) const {
  if (op_.regions.size() == count) return;
  reject("needs {} region{}, but has {}", count, count == 1 ? "" : "s", op_.regions.size());
}

std::vector<FunctionPtr> Site::scalar_regions() const {
  std::vector<FunctionPtr> regions;
  if (op_.regions.empty()) return regions;
  const Captures captures = scope_.captures(op_);
  if (!captures.passed.empty()) {
    unsupported("a region uses a computed value from outside it, but may use only constants");
  }
  regions.reserve(op_.regions.size());
  for (const Region& region : op_.regions) {
    regions.push_back(scope_.import_region(op_, region, captures));
  }
  return regions;
}

const Attribute* Site::find(std::string_view name) const {
  if (const Attribute* own = op_.find(name)) return own;
  for (const NamedAttribute& group : op_.attributes) {
    if (group.value.kind != Attribute::Kind::Struct) continue;
    if (const Attribute* field = group.value.find(name)) return field;
  }
  return nullptr;
}

const Attribute& Site::attribute(std::string_view name) const {
  if (const Attribute* found = find(name)) return *found;
  reject("the attribute {} is missing", name);
}

void Site::reject_kind(std::string_view name, const Attribute& value,
                       std::string_view needed) const {
  reject("{} is {}, but must be {}", name, excerpt(to_text(value)), needed);
}

int64_t Site::integer(std::string_view name) const {
  const Attribute& value = attribute(name);
  if (value.kind != Attribute::Kind::Integer) reject_kind(name, value, "an integer");
  return value.integer;
}

int64_t Site::integer(std::string_view name, int64_t absent) const {
  return find(name) ? integer(name) : absent;
}

double Site::real(std::string_view name) const {
  const Attribute& value = attribute(name);
  if (value.kind != Attribute::Kind::Float) reject_kind(name, value, "a float");
  return value.real;
}

const std::string& Site::string(std::string_view name) const {
  const Attribute& value = attribute(name);
  if (value.kind != Attribute::Kind::String && value.kind != Attribute::Kind::Symbol) {
    reject_kind(name, value, "a string");
  }
  return value.text;
}

Dims Site::integers(std::string_view name) const {
  const Attribute* list = find(name);
  return list ? integers_in(*list, name) : Dims();
}

Dims Site::integers(std::string_view name, int64_t count, int64_t absent) const {
  const Dims values = integers(name);
  return values.empty() ? Dims(count, absent) : values;
}

Dims Site::integers_in(const Attribute& list, std::string_view name) const {
  using Kind = Attribute::Kind;
  Dims values;
  if (list.kind == Kind::Array) {
    for (const Attribute& element : list.elements) {
      if (element.kind != Kind::Integer) reject_kind(name, list, "a list of integers");
      values.push_back(element.integer);
    }
    return values;
  }
  const bool is_dense = list.kind == Kind::Dense || list.kind == Kind::DenseArray;
  const ElementType type = list.literal.shape().type();
  if (!is_dense || (!is_integer(type) && type != ElementType::Pred) ||
      Shape(type, list.type.dims).element_count() > kMaxListLength) {
    reject_kind(name, list, "a list of integers");
  }
  const Literal array = expanded(list);
  values.resize(array.shape().element_count());
  for (int64_t i = 0; i < std::ssize(values); ++i) values[i] = element_as_integer(array, i);
  return values;
}

int64_t Site::choice(const Attribute& value, std::initializer_list<std::string_view> cases) const {
  const auto* found = std::find(cases.begin(), cases.end(), value.text);
  if (found != cases.end()) return found - cases.begin();
  reject("{} is given, but one of {} is needed", excerpt(to_text(value)), join_text(cases, ", "));
}

}  // namespace tenfold::mlir
