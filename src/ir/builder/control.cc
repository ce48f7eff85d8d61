#include "ir/builder/trace.h"
#include "support/fail.h"
#include "support/numbers.h"

namespace tenfold {
namespace {

/// The region's parameters are the leaves of `shape`, then `shared`, then what else it captures.
TracedRegion trace_function(const Site& site, const Shape& shape, const UnaryFunction& function,
                            const Values& shared = {}) {
  return site.trace_region([&](Scope& scope) {
    const Expr argument = site.wrap(add_parameters(scope.graph, shape));
    for (Value value : shared) scope.capture(value);
    return function(argument);
  });
}

void require_result(const Site& site, std::string_view name, const TracedRegion& region,
                    const Shape& needed) {
  if (region.result.shape == needed) return;
  site.fail(text("{} returns {}, but must return {}", name, region.result.shape.to_string(),
                 needed.to_string()));
}

Expr add_call(Op op, const Input& argument, const UnaryFunction& function) {
  const Site site(op, {argument});
  const Bundle operand = site.read(argument);
  const TracedRegion region = trace_function(site, operand.shape, function);
  const Values operands = joined(operand.leaves, region.scope->captured);
  return site.wrap({region.result.shape, site.graph().add(op, operands, {}, {region.finish()})});
}

}  // namespace

Expr tuple(const std::vector<Input>& elements) {
  const Site site(Op::Tuple, elements);
  std::vector<Bundle> bundles;
  bundles.reserve(elements.size());
  for (const Input& element : elements) bundles.push_back(site.read(element));
  return site.wrap(Bundle::tuple(bundles));
}

Expr copy(const Input& x) {
  const Site site(Op::Copy, {x});
  Bundle bundle = site.read(x);
  for (Value& leaf : bundle.leaves) leaf = site.graph().op(Op::Copy, {leaf});
  return site.wrap(std::move(bundle));
}

Expr optimization_barrier(const Input& x) {
  const Site site(Op::OptimizationBarrier, {x});
  const Bundle bundle = site.read(x);
  return site.wrap({bundle.shape, site.graph().add(Op::OptimizationBarrier, bundle.leaves)});
}

Expr add_dependency(const Input& x, const Input& token) {
  const Site site(Op::AddDependency, {x, token});
  Bundle bundle = site.read(x);
  const Values dependency = site.read(token).leaves;
  for (Value& leaf : bundle.leaves)
    leaf = site.graph().op(Op::AddDependency, joined({leaf}, dependency));
  return site.wrap(std::move(bundle));
}

Expr check(const Input& condition, std::string message) {
  const Site site(Op::Check, {condition});
  return site.wrap(
      site.graph().op(Op::Check, {site.array(condition)}, {{Attr::Message, std::move(message)}}));
}

Expr call(const Input& argument, const UnaryFunction& function) {
  return add_call(Op::Call, argument, function);
}

Expr fusion(const Input& argument, const UnaryFunction& function) {
  return add_call(Op::Fusion, argument, function);
}

Expr tuple_of(const Builder& builder, const std::vector<Expr>& arrays) {
  const Site site(Site::trace_of(builder), "tuple", std::source_location::current());
  return site.wrap_tuple(site.arrays({arrays.begin(), arrays.end()}));
}

std::vector<Expr> elements_of(const Expr& tuple_of_arrays) {
  const Site site(Op::GetTupleElement, {tuple_of_arrays});
  std::vector<Expr> elements;
  for (Value leaf : site.read(tuple_of_arrays).leaves) elements.push_back(site.wrap(leaf));
  return elements;
}

Expr add_conditional(const Site& site, const Input& selector,
                     const std::vector<TracedRegion>& branches) {
  Values operands = {site.array(selector)};
  std::vector<FunctionPtr> regions;
  const Shape result = branches.empty() ? Shape() : branches[0].result.shape;
  for (const TracedRegion& branch : branches) {
    require_result(site, text("branch {}", regions.size()), branch, result);
    operands = joined(std::move(operands), branch.scope->captured);
    regions.push_back(branch.finish());
  }
  return site.wrap({result, site.graph().add(Op::Conditional, operands, {}, regions)});
}

Expr conditional(const Input& selector, const std::vector<Branch>& branches) {
  const Site site(Op::Conditional, {selector});
  std::vector<TracedRegion> regions;
  regions.reserve(branches.size());
  for (const Branch& branch : branches)
    regions.push_back(site.trace_region([&](Scope&) { return branch(); }));
  return add_conditional(site, selector, regions);
}

// What either function captures joins the loop's state, and the body hands it on unchanged.
TracedLoop trace_loop(const Site& site, const Input& initial, const UnaryFunction& condition,
                      const UnaryFunction& body) {
  const Bundle state = site.read(initial);
  const TracedRegion test = trace_function(site, state.shape, condition);
  require_result(site, "the condition", test, Shape::scalar(ElementType::Pred));
  TracedRegion step = trace_function(site, state.shape, body, test.scope->captured);
  require_result(site, "the body", step, state.shape);

  const Values& captured = step.scope->captured;
  for (Value value : captured) test.scope->capture(value);
  step.result.leaves = joined(step.result.leaves, step.scope->capture_parameters);
  return {state.shape, joined(state.leaves, captured), test.finish(), step.finish()};
}

Expr add_while(const Site& site, const TracedLoop& loop) {
  Values results = site.graph().add(Op::While, loop.operands, {}, {loop.condition, loop.body});
  results.resize(loop.state.leaves().size());
  return site.wrap({loop.state, std::move(results)});
}

Expr while_loop(const Input& initial, const UnaryFunction& condition, const UnaryFunction& body) {
  const Site site(Op::While, {initial});
  return add_while(site, trace_loop(site, initial, condition, body));
}

}  // namespace tenfold
