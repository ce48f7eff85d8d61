#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "ir/graph_builder.h"
#include "support/function_ref.h"
#include "tenfold/builder.h"

// The machinery behind the public builder.
namespace tenfold {

/// A function under construction: the entry, or a region whose C++ function is being called.
struct Scope {
  explicit Scope(std::string name) : graph(std::move(name)) {}

  /// What stands for `outer`, a value of the enclosing scope, in this one. Regions capture
  /// nothing, so a constant is copied and any other value becomes one more parameter.
  Value capture(Value outer);

  GraphBuilder graph;
  Values captured;            ///< In the enclosing scope.
  Values capture_parameters;  ///< One for each of `captured`.
  std::map<std::pair<int, int>, Value> stand_ins;
};

/// What a Builder and its values share.
struct Trace {
  Program program;
  /// The entry first. New nodes go into the last. Empty once the program is built.
  std::vector<std::shared_ptr<Scope>> open_scopes;
  /// Where an importer is in its own input. It stands in for the line of C++ that adds an op.
  std::optional<Location> location;
};

struct Expr::State {
  std::shared_ptr<Trace> trace;
  std::shared_ptr<Scope> scope;
  Bundle bundle;  ///< Its leaves are valid while `scope` is open.
};

/// A region whose C++ function has returned, but which can still take more parameters.
struct TracedRegion {
  std::shared_ptr<Scope> scope;
  Bundle result;

  FunctionPtr finish() const { return scope->graph.finish(result.leaves); }
};

/// One call of the public API: which program it adds to, and from which line.
class Site {
 public:
  Site(std::shared_ptr<Trace> trace, std::string_view op, const std::source_location& caller);
  /// At least one of the inputs must be an Expr.
  Site(std::string_view op, const std::vector<Input>& inputs);
  Site(Op op, const std::vector<Input>& inputs);

  static const std::shared_ptr<Trace>& trace_of(const Builder& builder) { return builder.trace_; }
  static const Expr::State& state_of(const Expr& expr) { return *expr.state_; }

  const Location& location() const { return location_; }
  [[noreturn]] void fail(const std::string& problem) const;

  /// The innermost open function, set to this site's location.
  GraphBuilder& graph() const;

  /// The input, as values of the innermost function. A number becomes a constant of `number_type`,
  /// or by default of its own.
  Bundle read(const Input& input, std::optional<ElementType> number_type = {}) const;
  Value array(const Input& input, std::optional<ElementType> number_type = {}) const;
  /// Numbers get the type of the first Expr among them.
  Values arrays(const std::vector<Input>& inputs) const;
  /// The leaves of an array or of a flat tuple of arrays.
  Bundle array_or_arrays(const Input& input, std::optional<ElementType> number_type = {}) const;

  /// Like Shape's constructor, with errors at this site.
  Shape shape(ElementType type, const Dims& dims) const;

  Expr wrap(Bundle bundle) const;
  Expr wrap(Value value) const { return wrap(Bundle::of(value)); }
  Expr wrap_tuple(const Values& values) const;

  /// Calls `build` with a new innermost function, to which it adds parameters and nodes.
  TracedRegion trace_region(FunctionRef<Expr(Scope&)> build) const;
  /// The same with a function that was traced before, to add to it and give it another result.
  TracedRegion resume_region(const std::shared_ptr<Scope>& scope,
                             FunctionRef<Expr(Scope&)> build) const;

 private:
  Literal number_as(const Literal& number, ElementType type) const;

  std::shared_ptr<Trace> trace_;
  std::string_view op_;
  Location location_;
};

/// A loop that has yet to be added. What its functions capture follows the state in `operands`.
struct TracedLoop {
  Shape state;
  Values operands;
  FunctionPtr condition;
  FunctionPtr body;
};

TracedLoop trace_loop(const Site& site, const Input& initial, const UnaryFunction& condition,
                      const UnaryFunction& body);
Expr add_while(const Site& site, const TracedLoop& loop);
Expr add_conditional(const Site& site, const Input& selector,
                     const std::vector<TracedRegion>& branches);

/// A region that takes an element of each array, twice over.
FunctionPtr combiner(const Site& site, const Bundle& arrays, const BinaryFunction& function);

/// Unlike `tuple`, this can make the empty one.
Expr tuple_of(const Builder& builder, const std::vector<Expr>& arrays);
std::vector<Expr> elements_of(const Expr& tuple_of_arrays);

/// New parameters of `graph`, one for each leaf of `shape`.
Bundle add_parameters(GraphBuilder& graph, const Shape& shape);

/// The lists of a window of `rank` axes, completed with their defaults.
Attributes window_attributes(const Window& window, int64_t rank);

}  // namespace tenfold
