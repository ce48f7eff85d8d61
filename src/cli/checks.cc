#include "checks.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>

#include "ir/element_type.h"
#include "ir/elements.h"
#include "support/fail.h"
#include "support/numbers.h"

namespace tenfold::cli {
namespace {

constexpr const char* kTarget = "tenfold.check";
constexpr uint64_t kInfinitelyFar = std::numeric_limits<uint64_t>::max();

struct Form {
  std::string_view name;
  bool is_custom_call;
  Check::Kind kind;
  double tolerance = 0;
  uint64_t max_ulps = 0;
};

// The custom calls have wider bounds than the ops, as they do in StableHLO.
constexpr Form kForms[] = {
    {"check.expect_eq", false, Check::Kind::Equal},
    {"check.expect_eq_const", false, Check::Kind::Equal},
    {"check.expect_almost_eq", false, Check::Kind::AlmostEqual, 1e-4},
    {"check.expect_almost_eq_const", false, Check::Kind::AlmostEqual, 1e-4},
    {"check.expect_close", false, Check::Kind::Close, 0, 1},
    {"check.expect_eq", true, Check::Kind::Equal},
    {"check.expect_almost_eq", true, Check::Kind::AlmostEqual, 1e-3},
    {"check.expect_close", true, Check::Kind::Close, 0, 3},
};

const Form* form_of(const mlir::Operation& op) {
  const mlir::Attribute* target = op.find("call_target_name");
  const std::string& name = target ? target->text : op.name;
  for (const Form& form : kForms) {
    if (form.name == name && form.is_custom_call == (target != nullptr)) return &form;
  }
  return nullptr;
}

const mlir::Attribute* find_of_kind(const mlir::Operation& op, std::string_view name,
                                    mlir::Attribute::Kind kind) {
  const mlir::Attribute* attribute = op.find(name);
  if (attribute && attribute->kind != kind) {
    fail(Code::InvalidArgument, op.location, "{}: {} cannot be {}", op.name, name,
         to_text(*attribute));
  }
  return attribute;
}

Check read_check(const mlir::Operation& op, const Form& form) {
  using enum mlir::Attribute::Kind;
  Check check{form.kind, form.tolerance, 0, form.max_ulps, {}, op.location};
  if (const auto* given = find_of_kind(op, "tolerance", Float)) check.tolerance = given->real;
  if (const auto* given = find_of_kind(op, "min_ulp_difference", Integer)) {
    check.min_ulps = given->integer;
  }
  if (const auto* given = find_of_kind(op, "max_ulp_difference", Integer)) {
    check.max_ulps = given->integer;
  }
  if (const auto* given = find_of_kind(op, "value", Dense)) check.expected = expanded(*given);
  return check;
}

/// One real number: an element, or a part of a complex one.
struct Number {
  uint64_t bits;
  double value;

  Number(const Literal& array, int64_t position, int part)
      : bits(element_bits(array, position, part)),
        value(element_as_double(array, position, part)) {}
};

/// How many steps from one float of `type` to the next lead from `a` to `b`.
uint64_t ulps_between(ElementType type, Number a, Number b) {
  if (a.bits == b.bits || (std::isnan(a.value) && std::isnan(b.value))) return 0;
  if (!std::isfinite(a.value) || !std::isfinite(b.value)) return kInfinitelyFar;
  const uint64_t x = encode_float(type, std::abs(a.value));
  const uint64_t y = encode_float(type, std::abs(b.value));
  if (std::signbit(a.value) != std::signbit(b.value)) return x + y;
  return std::max(x, y) - std::min(x, y);
}

bool almost_equal(double a, double b, double tolerance) {
  if (a == b || (std::isnan(a) && std::isnan(b))) return true;
  return std::signbit(a) == std::signbit(b) && std::abs(a - b) <= tolerance;
}

/// Says how the element at `position` breaks the check, if it does.
std::optional<std::string> mismatch(const Check& check, const Literal& actual,
                                    const Literal& expected, int64_t position) {
  const ElementType type = real_type(actual.shape().type());
  uint64_t ulps = 0;
  for (int part = 0; part < (is_complex(actual.shape().type()) ? 2 : 1); ++part) {
    const Number a(actual, position, part);
    const Number b(expected, position, part);
    if (!is_float(type)) {
      if (a.bits != b.bits) return "";
    } else if (check.kind == Check::Kind::Close) {
      ulps = std::max(ulps, ulps_between(type, a, b));
    } else if (check.kind == Check::Kind::Equal) {
      if (a.value != b.value) return "";
    } else if (!almost_equal(a.value, b.value, check.tolerance)) {
      return text(" (within {}, and of the same sign)", check.tolerance);
    }
  }
  if (ulps >= check.min_ulps && ulps <= check.max_ulps) return std::nullopt;
  return text(" ({} ulps apart, where {} to {} are allowed)",
              ulps == kInfinitelyFar ? "countless" : std::to_string(ulps), check.min_ulps,
              check.max_ulps);
}

std::string index_text(const Dims& dims, int64_t position) {
  std::string result;
  for (const int64_t stride : row_major_strides(dims)) {
    result += text("{}{}", result.empty() ? "" : ", ", position / stride);
    position %= stride;
  }
  return result;
}

void compare(const Check& check, const Literal& actual, const Literal& expected) {
  const Shape& shape = actual.shape();
  for (int64_t position = 0; position < shape.element_count(); ++position) {
    const std::optional<std::string> how = mismatch(check, actual, expected, position);
    if (!how) continue;
    fail(Code::InvalidArgument, check.location, "element [{}] of {} is {}, but should be {}{}",
         index_text(shape.dims(), position), shape.to_string(), element_to_string(actual, position),
         element_to_string(expected, position), *how);
  }
}

}  // namespace

std::optional<std::vector<Bundle>> Checks::import(const mlir::Operation& op,
                                                  std::span<const Bundle> operands,
                                                  GraphBuilder& builder) {
  const Form* form = form_of(op);
  if (!form) return std::nullopt;
  Check check = read_check(op, *form);
  const size_t needed = check.expected ? 1 : 2;
  if (operands.size() != needed) {
    fail(Code::InvalidArgument, op.location, "{} has {} operands, but needs {}", form->name,
         operands.size(), needed);
  }
  const Shape& shape = operands[0].shape;
  const Shape& other = check.expected ? check.expected->shape() : operands[1].shape;
  if (!shape.is_array() || shape != other) {
    fail(Code::InvalidArgument, op.location, "{} compares {} with {}, but needs arrays of one type",
         form->name, shape.to_string(), other.to_string());
  }
  builder.add(Op::CustomCall, Bundle::tuple(operands).leaves,
              {{Attr::Target, std::string(kTarget)},
               {Attr::Config, std::to_string(checks_.size())},
               {Attr::SideEffect, true}},
              {}, {Shape::token()});
  checks_.push_back(std::move(check));
  return std::vector<Bundle>();
}

CustomCalls Checks::custom_calls(int64_t& count) const {
  const auto run = [this, &count](const Node& node, std::span<const void* const> operands,
                                  std::span<void* const> /*results*/) {
    const Check& check = checks_.at(std::stoul(node.attributes.text(Attr::Config)));
    const Shape& shape = node.operands.at(0).shape();
    ++count;
    compare(check, copy_of(shape, operands[0]),
            check.expected ? *check.expected : copy_of(shape, operands.back()));
  };
  return {{kTarget, run}};
}

}  // namespace tenfold::cli
