// Building programs. python/tenfold/array/_tracing.py is the other side. It gets each value as a
// tuple of a capsule, a dtype and a shape, and gives back only the capsule.

#include <cstring>

#include "algorithms/arrays.h"
#include "algorithms/eig.h"
#include "algorithms/linear_systems.h"
#include "algorithms/sorted_search.h"
#include "formats/hlo/attributes.h"
#include "ir/builder/trace.h"
#include "ir/op_info.h"
#include "python/arrays.h"
#include "python/programs.h"
#include "support/fail.h"

namespace tenfold::python {
namespace {

constexpr char kBuilderName[] = "tenfold.Builder";
constexpr char kExprName[] = "tenfold.Expr";
using BuilderCapsule = Capsule<Builder, kBuilderName>;
using ExprCapsule = Capsule<Expr, kExprName>;

Site site_of(const Builder& builder, std::string_view op) {
  return {Site::trace_of(builder), op, std::source_location::current()};
}

Object describe(const Expr& expr) {
  const Object dims(PyTuple_New(expr.shape().rank()));
  for (int64_t axis = 0; axis < expr.shape().rank(); ++axis)
    PyTuple_SetItem(dims.get(), axis, Object::of(expr.dims()[axis]).release());
  const Object capsule = ExprCapsule::wrap(expr);
  return Object(Py_BuildValue("(OOO)", capsule.get(), dtype_of(expr.type()).get(), dims.get()));
}

Object describe_all(const Expr& tuple) {
  return Object::list(elements_of(tuple), describe);
}

Expr tuple_from(const Builder& builder, const Object& capsules) {
  std::vector<Expr> arrays;
  for (const Object& capsule : capsules.items())
    arrays.push_back(ExprCapsule::unwrap(capsule.get()));
  return tuple_of(builder, arrays);
}

Dims integers_from(const Object& sequence) {
  Dims integers;
  for (const Object& item : sequence.items()) integers.push_back(item.integer());
  return integers;
}

/// From a dtype and a sequence of sizes.
Shape shape_from(const Site& site, const Object& pair) {
  return site.shape(element_type_of_dtype(pair[0]), integers_from(pair[1]));
}

/// Python's functions take and return lists, and ours tuples.
UnaryFunction as_function(const Builder& builder, PyObject* function) {
  return [&builder, function](const Expr& arguments) {
    const Object results(PyObject_CallFunction(function, "(O)", describe_all(arguments).get()));
    return tuple_from(builder, results);
  };
}

/// Adds a value to the entry, whichever region is open, so that any region may use it.
Object in_entry(const Builder& builder, FunctionRef<Value(GraphBuilder&)> add) {
  const std::shared_ptr<Trace>& trace = Site::trace_of(builder);
  TENFOLD_ASSERT(!trace->open_scopes.empty());
  const std::shared_ptr<Scope>& entry = trace->open_scopes.front();
  entry->graph.set_location(trace->location.value_or(Location()));
  const Bundle value = Bundle::of(add(entry->graph));
  return describe(Expr(std::make_shared<const Expr::State>(Expr::State{trace, entry, value})));
}

/// From the dtypes of its parameters and a function.
FunctionPtr scalar_region(const Builder& builder, const Site& site, const Object& pair) {
  const TracedRegion region = site.trace_region([&](Scope& scope) {
    Values parameters;
    for (const Object& dtype : pair[0].items())
      parameters.push_back(scope.graph.parameter(Shape::scalar(element_type_of_dtype(dtype))));
    return as_function(builder, pair[1].get())(site.wrap_tuple(parameters));
  });
  TENFOLD_ASSERT(region.scope->captured.empty());
  return region.finish();
}

/// Python has checked the operands. `options` are flags or axes.
std::vector<Expr> add_algorithm(std::string_view name, const std::vector<Expr>& x,
                                const Dims& options) {
  using namespace algorithms;
  if (name == "solve" || name == "inverse") {
    const Expr factors = lu(x[0]);
    return {nan_if_singular(factors, name == "solve" ? solve(factors, x[1]) : inverse(factors))};
  }
  if (name == "determinant") return {determinant(lu(x[0]))};
  if (name == "log_determinant") {
    const auto [sign, logarithm] = log_determinant(lu(x[0]));
    return {sign, logarithm};
  }
  if (name == "eig") {
    const Eigensystem system = eig(x[0], {.right = options[0] != 0});
    return system.right ? Exprs{system.values, *system.right} : Exprs{system.values};
  }
  if (name == "search_sorted") {
    return {search_sorted(x[0], x[1], options[0] != 0 ? Side::Right : Side::Left, precedes)};
  }
  if (name == "precedes") return {precedes(x[0], x[1])};
  if (name == "unit_scale") return {unit_scale(x[0], options)};
  TENFOLD_UNREACHABLE();
}

}  // namespace

extern "C" PyObject* tenfold_new_builder(PyObject* name) {
  return entry(
      [&] { return BuilderCapsule::wrap(Builder(std::string(Object::borrow(name).text()))); });
}

/// Says where the next ops come from.
extern "C" PyObject* tenfold_locate(PyObject* builder, PyObject* file, PyObject* line,
                                    PyObject* scope) {
  return entry([&] {
    Location location = Location::in_file(std::string(Object::borrow(file).bytes()),
                                          static_cast<int>(Object::borrow(line).integer()));
    const std::string_view name = Object::borrow(scope).text();
    if (!name.empty()) location.scope = std::make_shared<const std::string>(name);
    Site::trace_of(BuilderCapsule::unwrap(builder))->location = std::move(location);
    return Object::none();
  });
}

extern "C" PyObject* tenfold_add_parameter(PyObject* capsule, PyObject* given) {
  return entry([&] {
    const Builder& builder = BuilderCapsule::unwrap(capsule);
    const Shape shape = shape_from(site_of(builder, "parameter"), Object::borrow(given));
    Site::trace_of(builder)->program.parameter_shapes.push_back(shape);
    return in_entry(builder, [&](GraphBuilder& graph) { return graph.parameter(shape); });
  });
}

extern "C" PyObject* tenfold_add_constant(PyObject* capsule, PyObject* given) {
  return entry([&] {
    Object array = Object::borrow(given);
    const NumpyView view = make_readable(array);
    Literal literal(view.shape());
    const int64_t bytes = literal.shape().byte_size();
    if (bytes > 0) std::memcpy(literal.mutable_bytes(), view.data, bytes);

    return in_entry(BuilderCapsule::unwrap(capsule),
                    [&](GraphBuilder& graph) { return graph.constant(std::move(literal)); });
  });
}

/// Any op by its name in HLO text, with pairs of an attribute's name and text.
extern "C" PyObject* tenfold_add_op(PyObject* capsule, PyObject* name, PyObject* operands,
                                    PyObject* attributes, PyObject* regions, PyObject* declared) {
  return entry([&] {
    const Builder& builder = BuilderCapsule::unwrap(capsule);
    const std::optional<Op> op = op_named(Object::borrow(name).text());
    if (!op) TENFOLD_UNREACHABLE();
    const Site site = site_of(builder, info(*op).name);
    const Values values = site.read(tuple_from(builder, Object::borrow(operands))).leaves;
    std::vector<std::pair<std::string, std::string>> fields;
    for (const Object& pair : Object::borrow(attributes).items())
      fields.emplace_back(pair[0].text(), pair[1].text());
    std::vector<FunctionPtr> functions;
    for (const Object& pair : Object::borrow(regions).items())
      functions.push_back(scalar_region(builder, site, pair));
    std::vector<Shape> shapes;
    for (const Object& pair : Object::borrow(declared).items())
      shapes.push_back(shape_from(site, pair));

    Values results =
        site.graph().add(*op, values, hlo::read_attributes(*op, fields), functions, shapes);
    std::erase_if(results, [](Value result) { return result.shape().is_token(); });
    return describe_all(site.wrap_tuple(results));
  });
}

extern "C" PyObject* tenfold_add_algorithm(PyObject* capsule, PyObject* name, PyObject* operands,
                                           PyObject* options) {
  return entry([&] {
    const Builder& builder = BuilderCapsule::unwrap(capsule);
    const std::vector<Expr> results = add_algorithm(
        Object::borrow(name).text(), elements_of(tuple_from(builder, Object::borrow(operands))),
        integers_from(Object::borrow(options)));
    return describe_all(tuple_of(builder, results));
  });
}

extern "C" PyObject* tenfold_add_while(PyObject* capsule, PyObject* initial, PyObject* condition,
                                       PyObject* body) {
  return entry([&] {
    const Builder& builder = BuilderCapsule::unwrap(capsule);
    const auto goes_on = [&](const Expr& state) {
      return as_function(builder, condition)(state)[0];
    };
    return describe_all(while_loop(tuple_from(builder, Object::borrow(initial)), goes_on,
                                   as_function(builder, body)));
  });
}

/// Each branch is given an empty list.
extern "C" PyObject* tenfold_add_conditional(PyObject* capsule, PyObject* selector,
                                             PyObject* functions) {
  return entry([&] {
    const Builder& builder = BuilderCapsule::unwrap(capsule);
    const std::vector<Object> all = Object::borrow(functions).items();
    std::vector<Branch> branches;
    branches.reserve(all.size());
    for (const Object& function : all)
      branches.emplace_back(
          [&] { return as_function(builder, function.get())(tuple_of(builder, {})); });
    return describe_all(conditional(ExprCapsule::unwrap(selector), branches));
  });
}

extern "C" PyObject* tenfold_build(PyObject* capsule, PyObject* results) {
  return entry([&] {
    Builder& builder = BuilderCapsule::unwrap(capsule);
    return ProgramCapsule::wrap(builder.build(tuple_from(builder, Object::borrow(results))));
  });
}

}  // namespace tenfold::python
