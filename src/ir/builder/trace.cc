#include "ir/builder/trace.h"

#include <algorithm>

#include "ir/element_type.h"
#include "ir/elements.h"
#include "ir/op_info.h"
#include "support/fail.h"

namespace tenfold {
namespace {

Location location_of(const std::source_location& caller) {
  return Location::in_file(caller.file_name(), static_cast<int>(caller.line()));
}

}  // namespace

Value Scope::capture(Value outer) {
  Value& inner = stand_ins[{outer.node->id, outer.index}];
  if (inner) return inner;
  if (outer.op() == Op::Constant) {
    inner = graph.copy(*outer.node, {})[0];
  } else {
    inner = graph.parameter(outer.shape());
    captured.push_back(outer);
    capture_parameters.push_back(inner);
  }
  return inner;
}

Site::Site(std::shared_ptr<Trace> trace, std::string_view op, const std::source_location& caller)
    : trace_(std::move(trace)), op_(op), location_(location_of(caller)) {
  if (!trace_) fail("was given a builder that has been moved from");
  if (trace_->location) location_ = *trace_->location;
}

Site::Site(std::string_view op, const std::vector<Input>& inputs) : op_(op) {
  if (!inputs.empty()) location_ = location_of(inputs[0].caller());
  for (const Input& input : inputs) {
    const Expr* expr = std::get_if<Expr>(&input.value_);
    if (expr && expr->state_ && !trace_) trace_ = expr->state_->trace;
  }
  if (!trace_) fail("needs at least one operand that is an Expr; Builder::constant makes one");
  if (trace_->location) location_ = *trace_->location;
}

Site::Site(Op op, const std::vector<Input>& inputs) : Site(info(op).name, inputs) {}

void Site::fail(const std::string& problem) const {
  tenfold::fail(Code::InvalidArgument, location_, "{}: {}", op_, problem);
}

GraphBuilder& Site::graph() const {
  if (trace_->open_scopes.empty())
    fail(text("program '{}' is already built", trace_->program.name));
  GraphBuilder& innermost = trace_->open_scopes.back()->graph;
  innermost.set_location(location_);
  return innermost;
}

Literal Site::number_as(const Literal& number, ElementType type) const {
  const ElementType own = number.shape().type();
  if (own == type) return number;
  Literal result = Literal::full(Shape::scalar(type), element_as_double(number, 0));
  if (is_complex(type)) set_element_from_double(result, 0, element_as_double(number, 0, 1), 1);
  bool fits = is_complex(type) || !is_complex(own);
  if (is_integer(type) && is_integer(own)) {
    result = full_integer(Shape::scalar(type), element_as_integer(number, 0));
    fits = result.to_string() == number.to_string();
  } else if (!is_float(real_type(type))) {
    fits = fits && element_as_double(result, 0) == element_as_double(number, 0);
  }
  if (!fits)
    fail(text("the number {} does not fit the type {}", number.to_string(), to_string(type)));
  return result;
}

Bundle Site::read(const Input& input, std::optional<ElementType> number_type) const {
  GraphBuilder& innermost = graph();
  if (const Literal* number = std::get_if<Literal>(&input.value_)) {
    return Bundle::of(innermost.constant(number_type ? number_as(*number, *number_type) : *number));
  }
  const Expr::State* state = std::get<Expr>(input.value_).state_.get();
  if (state == nullptr) fail("an operand has been moved from");
  if (state->trace != trace_) fail("an operand belongs to another builder");
  const auto& scopes = trace_->open_scopes;
  auto scope = std::find(scopes.begin(), scopes.end(), state->scope);
  if (scope == scopes.end()) fail("an operand was made inside a function that has returned");
  Bundle bundle = state->bundle;
  while (++scope != scopes.end()) {
    for (Value& leaf : bundle.leaves) leaf = (*scope)->capture(leaf);
  }
  return bundle;
}

Value Site::array(const Input& input, std::optional<ElementType> number_type) const {
  const Bundle bundle = read(input, number_type);
  if (!bundle.shape.is_array()) {
    fail(text("an operand is {}, but must be an array", bundle.shape.to_string()));
  }
  return bundle.leaves[0];
}

Values Site::arrays(const std::vector<Input>& inputs) const {
  std::optional<ElementType> number_type;
  for (const Input& input : inputs) {
    if (!number_type && std::holds_alternative<Expr>(input.value_))
      number_type = array(input).type();
  }
  Values values;
  values.reserve(inputs.size());
  for (const Input& input : inputs) values.push_back(array(input, number_type));
  return values;
}

Bundle Site::array_or_arrays(const Input& input, std::optional<ElementType> number_type) const {
  Bundle bundle = read(input, number_type);
  const std::vector<Shape>& elements = bundle.shape.tuple_elements();
  const bool is_flat_tuple = !elements.empty() && std::all_of(elements.begin(), elements.end(),
                                                              std::mem_fn(&Shape::is_array));
  if (!bundle.shape.is_array() && !is_flat_tuple) {
    fail(text("an operand is {}, but must be an array or a tuple of arrays",
              bundle.shape.to_string()));
  }
  return bundle;
}

Shape Site::shape(ElementType type, const Dims& dims) const {
  try {
    return {type, dims};
  } catch (const Error& error) {
    tenfold::fail(error.code(), location_, "{}: {}", op_, error.message());
  }
}

Expr Site::wrap(Bundle bundle) const {
  return Expr(std::make_shared<const Expr::State>(
      Expr::State{trace_, trace_->open_scopes.back(), std::move(bundle)}));
}

Expr Site::wrap_tuple(const Values& values) const {
  return wrap({Shape::tuple(shapes_of(values)), values});
}

TracedRegion Site::trace_region(FunctionRef<Expr(Scope&)> build) const {
  return resume_region(std::make_shared<Scope>(text("{}_region", op_)), build);
}

TracedRegion Site::resume_region(const std::shared_ptr<Scope>& scope,
                                 FunctionRef<Expr(Scope&)> build) const {
  auto& scopes = trace_->open_scopes;
  scope->graph.set_location(location_);
  scopes.push_back(scope);
  try {
    TracedRegion region{scope, read(build(*scope))};
    scopes.pop_back();
    return region;
  } catch (...) {
    scopes.pop_back();
    throw;
  }
}

Bundle add_parameters(GraphBuilder& graph, const Shape& shape) {
  return {shape, graph.parameters(shape.leaves())};
}

Attributes window_attributes(const Window& window, int64_t rank) {
  const auto completed = [&](const Dims& list, int64_t absent) {
    return list.empty() ? Dims(rank, absent) : list;
  };
  return {{Attr::WindowSize, window.size},
          {Attr::Strides, completed(window.strides, 1)},
          {Attr::PadLow, completed(window.pad_low, 0)},
          {Attr::PadHigh, completed(window.pad_high, 0)},
          {Attr::BaseDilation, completed(window.base_dilation, 1)},
          {Attr::WindowDilation, completed(window.window_dilation, 1)}};
}

}  // namespace tenfold
