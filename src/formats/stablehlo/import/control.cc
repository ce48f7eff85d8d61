// Calls, loops, branches, tuples and tokens.

#include "formats/stablehlo/import/handlers.h"
#include "support/numbers.h"

namespace tenfold::mlir {
namespace {

Bundles call(const Site& site, const std::string& callee) {
  Scope& scope = site.scope();
  const Location& location = site.op().location;
  // Only the entry can be given hidden constants, so its callees become part of it.
  if (scope.hides_constants()) {
    const Operation& function = scope.module().definition(callee, location);
    return scope.run(function, function.regions[0], site.operands());
  }
  const FunctionPtr function = scope.module().function(callee, location);
  return site.as_results(site.builder().add(Op::Call, leaves_of(site.operands()), {}, {function}));
}

Bundles import_call(const Site& site) {
  return call(site, site.string("callee"));
}

Bundles import_composite(const Site& site) {
  std::optional<Bundles> own =
      import_own_op(site, site.string("name"), site.find("composite_attributes"));
  return own ? *std::move(own) : call(site, site.string("decomposition"));
}

/// What the regions use from outside joins the loop's state.
Bundles import_while(const Site& site) {
  site.expect_regions(2);
  Scope& scope = site.scope();
  const Operation& op = site.op();
  const Captures captures = scope.captures(op);
  const FunctionPtr condition = scope.import_region(op, op.regions[0], captures);
  const FunctionPtr body =
      scope.import_region(op, op.regions[1], captures, Scope::Passed::AlsoReturned);
  Values state = site.builder().add(Op::While, joined(leaves_of(site.operands()), captures.leaves),
                                    {}, {condition, body});
  state.resize(state.size() - captures.leaves.size());
  return site.as_results(state);
}

/// Each branch is given what it uses from outside.
Bundles import_branches(const Site& site) {
  site.expect_operands(1);
  Values operands = site.arrays();
  std::vector<FunctionPtr> branches;
  for (const Region& region : site.op().regions) {
    const Captures captures = site.scope().captures(site.op(), {&region, 1});
    branches.push_back(site.scope().import_region(site.op(), region, captures));
    operands = joined(std::move(operands), captures.leaves);
  }
  return site.as_results(site.builder().add(Op::Conditional, operands, {}, branches));
}

Bundles import_tuple(const Site& site) {
  return site.as_results(leaves_of(site.operands()));
}

Bundles import_tuple_element(const Site& site) {
  site.expect_operands(1);
  return {site.operands()[0].element(site.integer("index"), site.op().location)};
}

template <Op Which>
Bundles on_leaves(const Site& site) {
  return site.as_results(site.builder().add(Which, leaves_of(site.operands())));
}

constexpr Handler kControlHandlers[] = {
    {"builtin.unrealized_conversion_cast", import_identity},
    {"func.call", import_call},
    {"stablehlo.after_all", on_leaves<Op::AfterAll>},
    {"stablehlo.case", import_branches},
    {"stablehlo.composite", import_composite},
    {"stablehlo.create_token", on_leaves<Op::AfterAll>},
    {"stablehlo.custom_call", import_custom_call},
    {"stablehlo.get_tuple_element", import_tuple_element},
    {"stablehlo.if", import_branches},
    {"stablehlo.optimization_barrier", on_leaves<Op::OptimizationBarrier>},
    {"stablehlo.tuple", import_tuple},
    {"stablehlo.while", import_while},
};

}  // namespace

std::span<const Handler> control_handlers() {
  return kControlHandlers;
}

}  // namespace tenfold::mlir
