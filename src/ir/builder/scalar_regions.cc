// The ops whose regions work on scalars, and their close relatives.

#include "ir/builder/trace.h"
#include "support/fail.h"
#include "support/numbers.h"

namespace tenfold {
namespace {

/// `values` as one array or as a tuple, whichever `like` is.
Expr wrap_like(const Site& site, const Bundle& like, const Values& values) {
  return like.shape.is_tuple() ? site.wrap_tuple(values) : site.wrap(values[0]);
}

Values scalar_parameters(Scope& scope, const Bundle& arrays) {
  Values parameters;
  for (Value array : arrays.leaves) {
    parameters.push_back(scope.graph.parameter(Shape::scalar(array.type())));
  }
  return parameters;
}

FunctionPtr scalar_region(const Site& site, FunctionRef<Expr(Scope&)> build) {
  const TracedRegion region = site.trace_region(build);
  if (!region.scope->captured.empty()) {
    site.fail(text("the function uses a value of shape {} from outside, but may use only constants",
                   region.scope->captured[0].shape().to_string()));
  }
  return region.finish();
}

/// A region that takes two elements of each array in turn.
FunctionPtr comparator(const Site& site, const Bundle& arrays, const BinaryFunction& function) {
  return scalar_region(site, [&](Scope& scope) {
    Values first;
    Values second;
    for (Value array : arrays.leaves) {
      first.push_back(scope.graph.parameter(Shape::scalar(array.type())));
      second.push_back(scope.graph.parameter(Shape::scalar(array.type())));
    }
    return function(wrap_like(site, arrays, first), wrap_like(site, arrays, second));
  });
}

Expr add_reduction(const Site& site, Op op, const Bundle& arrays, const Input& initial,
                   Attributes attributes, const BinaryFunction& combine) {
  const Values initials = site.array_or_arrays(initial, arrays.leaves[0].type()).leaves;
  const FunctionPtr region = combiner(site, arrays, combine);
  return wrap_like(
      site, arrays,
      site.graph().add(op, joined(arrays.leaves, initials), std::move(attributes), {region}));
}

Attributes index_attributes(const IndexAxes& axes, Value indices) {
  return {
      {Attr::WindowDims, axes.window},
      {Attr::CollapsedDims, axes.collapsed},
      {Attr::IndexMap, axes.index_map},
      {Attr::OperandBatchDims, axes.operand_batch},
      {Attr::IndexBatchDims, axes.index_batch},
      {Attr::IndexVectorDim, axes.index_vector.value_or(std::max<int64_t>(indices.rank() - 1, 0))}};
}

}  // namespace

FunctionPtr combiner(const Site& site, const Bundle& arrays, const BinaryFunction& function) {
  return scalar_region(site, [&](Scope& scope) {
    const Values first = scalar_parameters(scope, arrays);
    const Values second = scalar_parameters(scope, arrays);
    return function(wrap_like(site, arrays, first), wrap_like(site, arrays, second));
  });
}

Expr map(const Input& x, const UnaryFunction& function) {
  const Site site(Op::Map, {x});
  const Bundle arrays = site.array_or_arrays(x);
  const FunctionPtr region = scalar_region(site, [&](Scope& scope) {
    return function(wrap_like(site, arrays, scalar_parameters(scope, arrays)));
  });
  return site.wrap(site.graph().add(Op::Map, arrays.leaves, {}, {region})[0]);
}

Expr reduce(const Input& x, const Input& initial, Dims axes, const BinaryFunction& combine) {
  const Site site(Op::Reduce, {x, initial});
  return add_reduction(site, Op::Reduce, site.array_or_arrays(x), initial,
                       {{Attr::Dimensions, std::move(axes)}}, combine);
}

Expr reduce_window(const Input& x, const Input& initial, const Window& window,
                   const BinaryFunction& combine) {
  const Site site(Op::ReduceWindow, {x, initial});
  const Bundle arrays = site.array_or_arrays(x);
  return add_reduction(site, Op::ReduceWindow, arrays, initial,
                       window_attributes(window, arrays.leaves[0].rank()), combine);
}

Expr select_and_scatter(const Input& x, const Input& source, const Input& initial,
                        const Window& window, const BinaryFunction& prefer_first,
                        const BinaryFunction& combine) {
  const Site site(Op::SelectAndScatter, {x, source, initial});
  const Values operands = site.arrays({x, source, initial});
  const Bundle array = Bundle::of(operands[0]);
  const std::vector<FunctionPtr> regions = {combiner(site, array, prefer_first),
                                            combiner(site, array, combine)};
  const Attributes attributes = window_attributes(window, operands[0].rank());
  return site.wrap(site.graph().add(Op::SelectAndScatter, operands, attributes, regions)[0]);
}

Expr sort(const Input& x, int64_t axis, const BinaryFunction& less) {
  const Site site(Op::Sort, {x});
  const Bundle arrays = site.array_or_arrays(x);
  const FunctionPtr region = comparator(site, arrays, less);
  const Attributes attributes = {{Attr::Axis, axis}, {Attr::Stable, true}};
  return wrap_like(site, arrays, site.graph().add(Op::Sort, arrays.leaves, attributes, {region}));
}

Expr top_k(const Input& x, int64_t k, bool largest) {
  const Site site(Op::TopK, {x});
  return site.wrap_tuple(
      site.graph().add(Op::TopK, {site.array(x)}, {{Attr::Count, k}, {Attr::Largest, largest}}));
}

Expr gather(const Input& x, const Input& indices, const IndexAxes& axes, Dims slice_sizes) {
  const Site site(Op::Gather, {x, indices});
  const Values operands = {site.array(x), site.array(indices)};
  Attributes attributes = index_attributes(axes, operands[1]);
  attributes.set({Attr::SliceSizes, std::move(slice_sizes)});
  return site.wrap(site.graph().op(Op::Gather, operands, std::move(attributes)));
}

Expr scatter(const Input& x, const Input& indices, const Input& updates, const IndexAxes& axes,
             const BinaryFunction& combine) {
  const Site site(Op::Scatter, {x, indices, updates});
  const Bundle arrays = site.array_or_arrays(x);
  const Value positions = site.array(indices);
  const Values operands = joined(joined(arrays.leaves, {positions}),
                                 site.array_or_arrays(updates, arrays.leaves[0].type()).leaves);
  const FunctionPtr region = combiner(site, arrays, combine);
  return wrap_like(
      site, arrays,
      site.graph().add(Op::Scatter, operands, index_attributes(axes, positions), {region}));
}

}  // namespace tenfold
