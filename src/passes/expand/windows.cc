// Reduce-window and select-and-scatter, as reductions over a view of all windows.

#include <limits>
#include <optional>

#include "interpreter/interpreter.h"
#include "ir/patterns.h"
#include "passes/arrays.h"
#include "passes/expand/phases.h"
#include "passes/rules.h"
#include "support/numbers.h"

namespace tenfold::passes {
namespace {

// The positions, then the axes within a window. Padding and holes hold `fill`.
Value windows_of(Rewriter& b, const Attributes& window, Value x, Value fill) {
  Dims holes = window.list(Attr::BaseDilation);
  for (int64_t& count : holes) --count;
  const Value padded = b.pad(x, fill, window.list(Attr::PadLow), window.list(Attr::PadHigh), holes);
  return b.op(Op::Windows, {padded},
              {{Attr::WindowSize, window.list(Attr::WindowSize)},
               {Attr::Strides, window.list(Attr::Strides)},
               {Attr::WindowDilation, window.list(Attr::WindowDilation)}});
}

// Reduces arrays from `windows_of`. Axes on which the window has size 1 are dropped first.
Values reduce_windows(Rewriter& b, const Attributes& window, Values windows, const Values& initial,
                      const FunctionPtr& region) {
  const Dims& sizes = window.list(Attr::WindowSize);
  const Dims inner = pick(sizes, long_axes(sizes));
  const int64_t rank = std::ssize(sizes);
  const Dims dims = joined(pick(windows[0].dims(), sequence(rank)), inner);
  for (Value& array : windows) array = b.reshape(array, dims);
  return b.add(Op::Reduce, joined(windows, initial),
               {{Attr::Dimensions, sequence(std::ssize(inner), rank)}}, {region});
}

// The attributes of the scan, if each window reaches from one end of an axis to its own position.
std::optional<Attributes> as_scan(const Node& node) {
  const Attributes& window = node.attributes;
  const Dims& dims = node.operands[0].dims();
  const Dims axes = long_axes(window.list(Attr::WindowSize));
  if (axes.size() != 1) return std::nullopt;
  const int64_t axis = axes[0];
  if (window.list(Attr::WindowSize)[axis] != dims[axis]) return std::nullopt;
  for (Attr key : {Attr::Strides, Attr::BaseDilation, Attr::WindowDilation}) {
    if (!long_axes(window.list(key)).empty()) return std::nullopt;
  }

  const Dims none(dims.size(), 0);
  Dims almost_all = none;
  almost_all[axis] = dims[axis] - 1;
  const bool backward = window.list(Attr::PadLow) == none;
  if (window.list(backward ? Attr::PadHigh : Attr::PadLow) != almost_all) return std::nullopt;
  if (window.list(backward ? Attr::PadLow : Attr::PadHigh) != none) return std::nullopt;
  return Attributes{{Attr::Axis, axis}, {Attr::Backward, backward}};
}

bool is_identity(const Function& region, Value initial) {
  const std::optional<Op> combiner = commutative_combiner(region);
  const std::optional<Literal> value = splat_constant(initial);
  return combiner && value && value == identity_of(*combiner, initial.type());
}

// Padding repeats the initial values, so a scan needs them to count once however often they come.
bool is_idempotent(const Function& region, const Values& initial) {
  const std::optional<Op> combiner = commutative_combiner(region);
  for (Op op : {Op::Maximum, Op::Minimum, Op::And, Op::Or}) {
    if (combiner == op) return true;
  }
  std::vector<Literal> values;
  for (Value value : initial) {
    std::optional<Literal> known = splat_constant(value);
    if (!known) return false;
    values.push_back(std::move(*known));
  }
  return interpreter::evaluate(region, joined(values, values)) == values;
}

Replacement reduce_window_to_scan(Rewriter& b, const Node& node) {
  const std::optional<Attributes> scan = as_scan(node);
  const Function& region = *node.regions[0];
  if (!scan || !is_elementwise_region(region)) return {};
  const auto middle = node.operands.begin() + std::ssize(node.shapes);
  Values initial(middle, node.operands.end());
  if (!is_idempotent(region, initial)) return {};

  const auto scanned = [&](Values arrays) {
    return b.add(Op::Scan, std::move(arrays), *scan, node.regions);
  };
  const Values inputs(node.operands.begin(), middle);
  if (is_identity(region, initial[0])) return scanned(inputs);
  const Dims& dims = node.shape().dims();
  for (Value& value : initial) value = b.broadcast(value, dims);
  const auto with_initial = [&](const Values& arrays) {
    return apply_elementwise(b, region, joined(initial, arrays), dims);
  };
  // Combining the initial value before the scan fuses into it, but needs a commutative region.
  // Afterwards it is a separate pass over the array.
  return commutative_combiner(region) ? scanned(with_initial(inputs))
                                      : with_initial(scanned(inputs));
}

// The results of one run of phases along `axis`, which are all the same, with an axis for the
// phases.
Value reduce_run(Rewriter& b, const Node& node, int64_t axis, const Phases& phases,
                 const PhaseRun& run) {
  Dims dims = node.shape().dims();
  dims[axis] = phases.positions();
  dims.insert(dims.begin() + axis + 1, run.phases);
  if (run.taps == 0) return b.broadcast(node.operands[1], dims);
  const PaddedWindows windows = phases.of_input(run);
  Attributes attributes = node.attributes;
  const auto set = [&](Attr key, int64_t value) {
    Dims list = attributes.list(key);
    list[axis] = value;
    attributes.set({key, list});
  };
  set(Attr::BaseDilation, 1);
  set(Attr::PadLow, windows.low);
  set(Attr::PadHigh, windows.high);
  set(Attr::WindowSize, windows.size);
  set(Attr::Strides, windows.stride);
  set(Attr::WindowDilation, windows.dilation);
  const Value totals = b.add(Op::ReduceWindow, node.operands, attributes, node.regions)[0];
  return b.broadcast(totals, dims, other_axes(std::ssize(dims), Dims{axis + 1}));
}

// The gradient of pooling has windows that are mostly holes, whose initial values change nothing.
Replacement skip_window_holes(Rewriter& b, const Node& node) {
  // Each choice of a run for every axis becomes a kernel.
  constexpr size_t kMostRuns = 3;
  constexpr size_t kMostAxes = 3;
  const Dims dilated = long_axes(node.attributes.list(Attr::BaseDilation));
  const Function& region = *node.regions[0];
  if (dilated.empty() || dilated.size() > kMostAxes || !commutative_combiner(region) ||
      !is_idempotent(region, {node.operands[1]})) {
    return {};
  }
  const int64_t axis = dilated[0];
  Dims dims = node.shape().dims();
  const Phases phases(node.attributes, axis, node.operands[0].dims()[axis], dims[axis]);
  const std::vector<PhaseRun> runs = phases.runs(kMostRuns);
  // Interleaving two phases costs more than reading their holes.
  if (runs.empty() || (runs.size() == 2 && phases.count() == 2)) return {};
  Values pieces;
  for (const PhaseRun& run : runs) pieces.push_back(reduce_run(b, node, axis, phases, run));
  dims[axis] = phases.positions() * phases.count();
  return b.slice_axis(b.reshape(b.concatenate(pieces, axis + 1), dims), axis, phases.first_result(),
                      phases.first_result() + node.shape().dim(axis));
}

// JAX writes the gradient of pooling with an explicit interior pad. Folding that into the window's
// base dilation lets skip_window_holes apply.
Replacement pad_into_window(Rewriter& b, const Node& node) {
  const Node& pad = *node.operands[0].node;
  if (node.shapes.size() != 1 || pad.op != Op::Pad || pad.operands[1] != node.operands[1])
    return {};
  const Dims zeros(node.shape().rank(), 0);
  Dims dilation = pad.attributes.list(Attr::PadInterior);
  Attributes window = node.attributes;
  if (dilation == zeros || window.list(Attr::PadLow) != zeros ||
      window.list(Attr::PadHigh) != zeros || !long_axes(window.list(Attr::BaseDilation)).empty()) {
    return {};
  }
  for (int64_t& step : dilation) ++step;
  window.set({Attr::BaseDilation, dilation});
  for (Attr key : {Attr::PadLow, Attr::PadHigh}) window.set({key, pad.attributes.list(key)});
  return b.add(Op::ReduceWindow, pad.operands, window, node.regions);
}

Replacement reduce_window_to_reduce(Rewriter& b, const Node& node) {
  const Values initial(node.operands.begin() + std::ssize(node.shapes), node.operands.end());
  Values windows;
  for (size_t i = 0; i < initial.size(); ++i) {
    windows.push_back(windows_of(b, node.attributes, node.operands[i], initial[i]));
  }
  return reduce_windows(b, node.attributes, windows, initial, node.regions[0]);
}

// Combines (value, position) pairs in order. Padding has the position -1 and never wins.
FunctionPtr winner_region(Rewriter& b, const Function& select, const Values& nobody) {
  const auto choose = [&](Rewriter& inner, const Values& x) -> Values {
    const Value zero = integers(inner, x[1].shape(), 0);
    const Value preferred = inner.splice(select, Values{x[0], x[2]})[0];
    const Value holds = inner.op(Op::And, {inner.compare(Comparison::Ge, x[1], zero), preferred});
    const Value stays = inner.op(Op::Or, {holds, inner.compare(Comparison::Lt, x[3], zero)});
    return {inner.select(stays, x[0], x[2]), inner.select(stays, x[1], x[3])};
  };
  return b.region("winner", shapes_of(joined(nobody, nobody)), choose);
}

// Finds the flat position of each window's winner, and scatters the source there.
Replacement expand_select_and_scatter(Rewriter& b, const Node& node) {
  const Value x = node.operands[0];
  const int64_t count = x.shape().element_count();
  const ElementType index_type =
      count <= std::numeric_limits<int32_t>::max() ? ElementType::S32 : ElementType::S64;
  const Value positions = b.reshape(b.iota({index_type, {count}}, 0), x.dims());
  const Values nobody = {b.full(Shape::scalar(x.type()), 0),
                         integers(b, Shape::scalar(index_type), -1)};
  const Values windows = {windows_of(b, node.attributes, x, nobody[0]),
                          windows_of(b, node.attributes, positions, nobody[1])};
  const Value winners = reduce_windows(b, node.attributes, windows, nobody,
                                       winner_region(b, *node.regions[0], nobody))[1];

  const Attributes one_element_each = {{Attr::CollapsedDims, Dims{0}},
                                       {Attr::IndexMap, Dims{0}},
                                       {Attr::IndexVectorDim, winners.rank()}};
  const Value flat =
      b.add(Op::Scatter, {b.broadcast(node.operands[2], {count}), winners, node.operands[1]},
            one_element_each, {node.regions[1]})[0];
  return b.reshape(flat, x.dims());
}

constexpr Rule kWindowRules[] = {
    {"reduce-window-to-scan", Op::ReduceWindow, reduce_window_to_scan},
    {"pad-into-window", Op::ReduceWindow, pad_into_window},
    {"skip-window-holes", Op::ReduceWindow, skip_window_holes},
    {"reduce-window-to-reduce", Op::ReduceWindow, reduce_window_to_reduce},
    {"expand-select-and-scatter", Op::SelectAndScatter, expand_select_and_scatter},
};

}  // namespace

Rules window_rules() {
  return kWindowRules;
}

}  // namespace tenfold::passes
