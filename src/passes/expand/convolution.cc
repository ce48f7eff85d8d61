// Convolution by implicit im2col: a dot of the kernel with a view of the padded input's windows. A
// tap is one spatial position of the kernel. Phases are explained in phases.h.

#include <algorithm>
#include <array>

#include "passes/arrays.h"
#include "passes/expand/phases.h"
#include "passes/expand/promotion.h"
#include "passes/rules.h"
#include "support/numbers.h"

namespace tenfold::passes {
namespace {

// The most dots that a transposed convolution becomes, since each must be compiled.
constexpr size_t kMostProducts = 32;
// Fewer phases than this are not worth a vector's lanes.
constexpr int64_t kFewestPhaseLanes = 8;
// A group is narrow if its input features times its output features are at most this, as in a
// depthwise convolution.
constexpr int64_t kNarrowGroupWeights = 8;

// The role of an axis, as in an einsum. Spatial axis d has a position, a tap and a phase.
constexpr int64_t kGroup = 0;
constexpr int64_t kBatch = 1;
constexpr int64_t kInputFeature = 2;
constexpr int64_t kOutputFeature = 3;

constexpr int64_t position_role(int64_t spatial) {
  return 4 + 3 * spatial;
}

constexpr int64_t tap_role(int64_t spatial) {
  return 5 + 3 * spatial;
}

constexpr int64_t phase_role(int64_t spatial) {
  return 6 + 3 * spatial;
}

constexpr bool is_phase(int64_t role) {
  return role >= phase_role(0) && (role - phase_role(0)) % 3 == 0;
}

// The axes of an array by role, without those of size 1.
struct Layout {
  Dims roles;
  Dims dims;

  void append(int64_t role, int64_t size) {
    if (size == 1) return;
    roles.push_back(role);
    dims.push_back(size);
  }

  int64_t size_of(int64_t role) const {
    return contains(roles, role) ? dims[position_of(roles, role)] : 1;
  }

  Dims axes_of(const Dims& wanted) const {
    Dims axes;
    for (int64_t role : wanted) axes.push_back(position_of(roles, role));
    return axes;
  }
};

struct Operand {
  Value value;
  Layout layout;

  Value squeezed(Rewriter& b) const { return b.reshape(value, layout.dims); }
  Value spread_over(Rewriter& b, const Layout& all) const {
    return b.broadcast(squeezed(b), all.dims, all.axes_of(layout.roles));
  }
};

// `order` is one of the node's axis lists and `named` the roles of its first two entries. The
// axis at entry `grouped` splits into the group and the rest. Any `phases` follow their positions.
Layout layout_of(const Dims& dims, const Dims& order, const Dims& named,
                 int64_t (*spatial_role)(int64_t), int64_t grouped, int64_t groups,
                 const Dims& phases = {}) {
  Layout layout;
  for (int64_t axis = 0; axis < std::ssize(order); ++axis) {
    const int64_t entry = position_of(order, axis);
    const int64_t role = entry < 2 ? named[entry] : spatial_role(entry - 2);
    if (entry == grouped) layout.append(kGroup, groups);
    layout.append(role, entry == grouped ? dims[axis] / groups : dims[axis]);
    if (entry >= 2 && !phases.empty()) layout.append(phase_role(entry - 2), phases[entry - 2]);
  }
  return layout;
}

Dims spatial_axes(const Node& node, Attr key) {
  const Dims& order = node.attributes.list(key);
  return {order.begin() + 2, order.end()};
}

int64_t group_count(const Node& node) {
  return node.attributes.integer(Attr::BatchGroups) * node.attributes.integer(Attr::FeatureGroups);
}

// One field of the windows along `axes`, for every axis of `x`.
Dims on_all_axes(Value x, const Dims& axes, const std::vector<PaddedWindows>& windows,
                 int64_t PaddedWindows::* field, int64_t otherwise) {
  Dims list(x.rank(), otherwise);
  for (size_t d = 0; d < axes.size(); ++d) list[axes[d]] = windows[d].*field;
  return list;
}

Value padded(Rewriter& b, Value x, const Dims& axes, const std::vector<PaddedWindows>& windows) {
  const auto list = [&](auto field) { return on_all_axes(x, axes, windows, field, 0); };
  // Padding needs a zero.
  if (!info(x.type()).float_format().has_zero()) x = b.convert(x, ElementType::F32);
  return b.pad(x, b.full(Shape::scalar(x.type()), 0), list(&PaddedWindows::low),
               list(&PaddedWindows::high), list(&PaddedWindows::interior));
}

Value windows_of(Rewriter& b, Value x, const Dims& axes,
                 const std::vector<PaddedWindows>& windows) {
  const auto list = [&](auto field) { return on_all_axes(x, axes, windows, field, 1); };
  return b.op(Op::Windows, {padded(b, x, axes, windows)},
              {{Attr::WindowSize, list(&PaddedWindows::size)},
               {Attr::Strides, list(&PaddedWindows::stride)},
               {Attr::WindowDilation, list(&PaddedWindows::dilation)}});
}

// Reversing each window is the same as reversing the kernel.
Value oriented_kernel(Rewriter& b, const Node& node, Value kernel) {
  const Dims& reversal = node.attributes.list(Attr::WindowReversal);
  const Dims axes = spatial_axes(node, Attr::KernelAxes);
  Dims reversed;
  for (size_t d = 0; d < reversal.size(); ++d) {
    if (reversal[d] != 0) reversed.push_back(axes[d]);
  }
  return b.reverse(kernel, reversed);
}

// The roles that are summed over, in the order of the input's axes: the last is the most
// contiguous.
Dims summed_roles(const Node& node, const Layout& kernel) {
  Dims roles;
  for (int64_t entry : inverse_permutation(node.attributes.list(Attr::InputAxes))) {
    if (entry == 0) continue;
    const int64_t role = entry == 1 ? kInputFeature : tap_role(entry - 2);
    if (contains(kernel.roles, role)) roles.push_back(role);
  }
  return roles;
}

// A dot is vectorised along the last free axis of its right operand, so that operand should be the
// one that supplies the result's minor axis.
bool supplies_minor_axis(const Layout& kernel, const Layout& output) {
  for (size_t i = output.roles.size(); i-- > 0;) {
    if (!is_phase(output.roles[i]) || output.dims[i] >= kFewestPhaseLanes)
      return contains(kernel.roles, output.roles[i]);
  }
  return true;
}

Value contract(Rewriter& b, const Node& node, const Operand& windows, const Operand& kernel,
               const Layout& output) {
  const bool is_swapped = !supplies_minor_axis(kernel.layout, output);
  const Operand& lhs = is_swapped ? kernel : windows;
  const Operand& rhs = is_swapped ? windows : kernel;
  const Dims summed = summed_roles(node, kernel.layout);
  const Dims shared = contains(output.roles, kGroup) ? Dims{kGroup} : Dims{};
  Layout result{shared, {}};
  for (int64_t role : joined(lhs.layout.roles, rhs.layout.roles)) {
    if (role != kGroup && !contains(summed, role)) result.roles.push_back(role);
  }
  const auto given = [&](Attr key) { return node.attributes.integer(key); };
  const Attributes attributes = {
      {Attr::LhsBatch, lhs.layout.axes_of(shared)},
      {Attr::RhsBatch, rhs.layout.axes_of(shared)},
      {Attr::LhsContracting, lhs.layout.axes_of(summed)},
      {Attr::RhsContracting, rhs.layout.axes_of(summed)},
      {Attr::LhsPrecision, given(is_swapped ? Attr::RhsPrecision : Attr::LhsPrecision)},
      {Attr::RhsPrecision, given(is_swapped ? Attr::LhsPrecision : Attr::RhsPrecision)},
      {Attr::DotAlgorithm, given(Attr::DotAlgorithm)}};
  const Value dot =
      b.add(Op::Dot, {lhs.squeezed(b), rhs.squeezed(b)}, attributes, {}, {node.shape()})[0];
  return b.transpose(dot, result.axes_of(output.roles));
}

// The axes of all terms. They keep the windows' order, unless the kernel adds some.
Layout terms_layout(const Layout& windows, const Layout& output) {
  const auto is_there = [&](int64_t role) { return contains(windows.roles, role); };
  if (std::ranges::all_of(output.roles, is_there)) return windows;
  Layout all = output;
  for (size_t i = 0; i < windows.roles.size(); ++i) {
    if (!contains(output.roles, windows.roles[i])) all.append(windows.roles[i], windows.dims[i]);
  }
  return all;
}

// A dot would put the groups first. A sum of products keeps the result's order of axes, in which
// the groups are usually the contiguous one. It leaves out the terms where a mask is false.
Value sum_products(Rewriter& b, const Node& node, Operand windows, Operand kernel,
                   const Layout& output, const std::vector<Operand>& masks = {}) {
  const Layout all = terms_layout(windows.layout, output);
  const Dims axes = all.axes_of(summed_roles(node, kernel.layout));
  const ElementType type = product_type(node);
  for (Operand* operand : {&windows, &kernel}) operand->value = b.convert(operand->value, type);
  const Value weights = kernel.spread_over(b, all);
  Value terms = b.op(Op::Multiply, {windows.spread_over(b, all), weights});
  for (const Operand& mask : masks)
    terms = b.select(mask.spread_over(b, all), terms, b.full_like(terms, 0));
  const Value zero = b.full(Shape::scalar(type), 0);
  const Dims kept = other_axes(terms.rank(), axes);
  // A masked sum seldom runs, so `keep` bypasses the split-K rule and its buffer of partial sums.
  const Value sums = masks.empty() ? b.reduce(Op::Add, terms, zero, axes)
                                   : b.keep({Op::Reduce,
                                             {terms, zero},
                                             {{Attr::Dimensions, axes}},
                                             {binary_region(Op::Add, type)},
                                             {Shape(type, pick(all.dims, kept))},
                                             node.location})[0];
  const Layout result{pick(all.roles, kept), {}};
  return b.convert(b.transpose(sums, result.axes_of(output.roles)), node.shape().type());
}

// Whether a dot for each group would fill too few of a vector's lanes.
bool has_narrow_groups(const Node& node, const Layout& kernel) {
  if (!contains(kernel.roles, kGroup)) return false;
  const int64_t inputs = kernel.size_of(kInputFeature);
  const int64_t weights = inputs * kernel.size_of(kOutputFeature);
  // With batch groups the input features are a batch, which a dot sums well.
  if (node.attributes.integer(Attr::BatchGroups) > 1) return weights == 1;
  return inputs < kNarrowGroupWeights && weights <= kNarrowGroupWeights;
}

std::vector<Phases> phases_of(const Node& node) {
  std::vector<Phases> axes;
  const Dims inputs = pick(node.operands[0].dims(), spatial_axes(node, Attr::InputAxes));
  const Dims results = pick(node.shape().dims(), spatial_axes(node, Attr::OutputAxes));
  for (size_t d = 0; d < inputs.size(); ++d)
    axes.emplace_back(node.attributes, d, inputs[d], results[d]);
  return axes;
}

// The results of a convolution in one run of phases along each spatial axis.
class Part {
 public:
  Part(const Node& node, const std::vector<PhaseRun>& runs)
      : node_(node), dims_(node.shape().dims()) {
    const std::vector<Phases> axes = phases_of(node);
    for (size_t d = 0; d < axes.size(); ++d) {
      has_terms_ = has_terms_ && runs[d].taps > 0;
      of_input_.push_back(axes[d].of_input(runs[d]));
      of_kernel_.push_back(axes[d].of_kernel(runs[d]));
      phases_.push_back(runs[d].phases);
      dims_[spatial_axes(node, Attr::OutputAxes)[d]] = axes[d].positions();
    }
  }

  /// Whether zeros are added to the input (0) or to the kernel (1).
  bool pads(int operand) const {
    return has_terms_ &&
           std::ranges::any_of(operand == 0 ? of_input_ : of_kernel_, &PaddedWindows::has_padding);
  }

  Layout output() const {
    return layout_of(dims_, node_.attributes.list(Attr::OutputAxes), {kBatch, kOutputFeature},
                     position_role, 1, group_count(node_), phases_);
  }

  /// The results, laid out as `output()`.
  Value compute(Rewriter& b, Value x, Value weights) const {
    if (!has_terms_) return b.full(node_.shape().with_dims(output().dims), 0);
    const Operand windows = input(b, x, group_count(node_));
    const Operand taps = kernel(b, weights, group_count(node_));
    return has_narrow_groups(node_, taps.layout) ? sum_products(b, node_, windows, taps, output())
                                                 : contract(b, node_, windows, taps, output());
  }

  /// The same, several times slower, without the products of the added zeros.
  Value compute_masked(Rewriter& b, Value x, Value weights) const {
    const auto all_true = [&](Value like, Attr key) {
      Dims dims(like.rank(), 1);
      for (int64_t axis : spatial_axes(node_, key)) dims[axis] = like.dims()[axis];
      return b.full({ElementType::Pred, dims}, 1);
    };
    std::vector<Operand> masks;
    if (pads(0)) masks.push_back(input(b, all_true(x, Attr::InputAxes), 1));
    if (pads(1)) masks.push_back(kernel(b, all_true(weights, Attr::KernelAxes), 1));
    const Operand windows = input(b, x, group_count(node_));
    return sum_products(b, node_, windows, kernel(b, weights, group_count(node_)), output(), masks);
  }

 private:
  Operand input(Rewriter& b, Value x, int64_t groups) const {
    const Dims& order = node_.attributes.list(Attr::InputAxes);
    const Value windows = windows_of(b, x, spatial_axes(node_, Attr::InputAxes), of_input_);
    Layout layout = layout_of(windows.dims(), order, {kBatch, kInputFeature}, position_role,
                              node_.attributes.integer(Attr::BatchGroups) > 1 ? 0 : 1, groups);
    for (int64_t entry : inverse_permutation(order)) {
      if (entry >= 2) layout.append(tap_role(entry - 2), of_input_[entry - 2].size);
    }
    return {windows, layout};
  }

  Operand kernel(Rewriter& b, Value weights, int64_t groups) const {
    const Dims& order = node_.attributes.list(Attr::KernelAxes);
    const Dims axes = spatial_axes(node_, Attr::KernelAxes);
    Value taps;
    if (product(phases_) == 1) {
      taps = padded(b, weights, axes, of_kernel_);
      taps = b.slice(taps, Dims(taps.rank(), 0), taps.dims(),
                     on_all_axes(taps, axes, of_kernel_, &PaddedWindows::stride, 1));
    } else {
      taps = b.reverse(windows_of(b, weights, axes, of_kernel_),
                       sequence(weights.rank(), weights.rank()));
    }
    Layout layout =
        layout_of(taps.dims(), order, {kOutputFeature, kInputFeature}, tap_role, 0, groups);
    for (int64_t entry : inverse_permutation(order)) {
      if (entry >= 2) layout.append(phase_role(entry - 2), phases_[entry - 2]);
    }
    if (product(phases_) == 1) return {taps, layout};

    // With its phases and features in the result's order, a dot writes longer rows of it.
    Dims roles = summed_roles(node_, layout);
    for (int64_t role : output().roles) {
      if (contains(layout.roles, role)) roles.push_back(role);
    }
    taps = b.transpose(b.reshape(taps, layout.dims), layout.axes_of(roles));
    return {taps, {roles, taps.dims()}};
  }

  const Node& node_;
  Dims dims_;  ///< The result's, with positions along the spatial axes.
  Dims phases_;
  std::vector<PaddedWindows> of_input_;
  std::vector<PaddedWindows> of_kernel_;
  bool has_terms_ = true;
};

Replacement convolution_to_dot(Rewriter& b, const Node& node) {
  std::vector<PhaseRun> runs;
  for (const Phases& axis : phases_of(node)) runs.push_back(axis.runs(1)[0]);
  const Value result =
      Part(node, runs).compute(b, node.operands[0], oriented_kernel(b, node, node.operands[1]));
  return b.reshape(result, node.shape().dims());
}

// One dot for all phases beats one for each run, if it adds at most one zero tap to every 8 taps.
std::vector<PhaseRun> choose_runs(const Phases& axis, size_t most) {
  constexpr int64_t kTapsPerZero = 8;
  const std::vector<PhaseRun> exact = axis.runs(most);
  const PhaseRun whole = axis.whole();
  const auto is_wasteful = [&](const PhaseRun& run) {
    return whole.taps - run.taps > run.taps / kTapsPerZero;
  };
  return exact.size() == 1 || std::ranges::any_of(exact, is_wasteful) ? exact : std::vector{whole};
}

// A transposed convolution is one dot for each combination of a run per spatial axis, and computes
// nothing for the holes in its dilated input.
class Transposed {
 public:
  Transposed(Rewriter& b, const Node& node)
      : b_(b),
        node_(node),
        operands_{node.operands[0], oriented_kernel(b, node, node.operands[1])},
        axes_(phases_of(node)) {
    size_t room = kMostProducts;
    for (const Phases& axis : axes_) {
      runs_.push_back(choose_runs(axis, room));
      room /= runs_.back().size();
      whole_.push_back(axis.whole());
    }
  }

  Value expand() {
    Value result = join_parts({});
    if (const Value harmless = are_zeros_harmless()) result = or_else_masked(harmless, result);
    Dims dims = node_.shape().dims();
    Dims starts(dims.size(), 0);
    Dims limits = dims;
    for (size_t d = 0; d < axes_.size(); ++d) {
      const int64_t axis = spatial_axes(node_, Attr::OutputAxes)[d];
      dims[axis] = axes_[d].positions() * axes_[d].count();
      starts[axis] = axes_[d].first_result();
      limits[axis] += starts[axis];
    }
    return b_.slice(b_.reshape(result, dims), starts, limits);
  }

 private:
  /// The results in the runs `chosen` along the first axes, and in all along the others.
  Value join_parts(const std::vector<PhaseRun>& chosen) {
    const size_t d = chosen.size();
    if (d == axes_.size()) {
      const Part part(node_, chosen);
      for (const int operand : {0, 1}) is_padded_[operand] |= part.pads(operand);
      return part.compute(b_, operands_[0], operands_[1]);
    }
    if (runs_[d].size() == 1) return join_parts(joined(chosen, runs_[d]));
    const Layout layout =
        Part(node_, joined(chosen, {whole_.begin() + std::ssize(chosen), whole_.end()})).output();
    const int64_t axis = position_of(layout.roles, phase_role(std::ssize(chosen)));
    Values pieces;
    for (const PhaseRun& run : runs_[d]) {
      Dims dims = layout.dims;
      dims[axis] = run.phases;
      pieces.push_back(b_.reshape(join_parts(joined(chosen, {run})), dims));
    }
    return b_.concatenate(pieces, axis);
  }

  /// A run-time test that the padding zeros multiply only finite numbers, since 0 * inf is NaN.
  /// Null if no test is needed.
  Value are_zeros_harmless() const {
    Value harmless;
    for (const int operand : {0, 1}) {
      if (!is_padded_[1 - operand]) continue;
      const Value given = node_.operands[operand];
      if (!is_float(real_type(given.type())) || is_integer(product_type(node_))) continue;
      const Value x =
          b_.convert(b_.reshape(given, {given.shape().element_count()}), product_type(node_));
      const Value difference = b_.op(Op::Subtract, {x, x});
      const Value finite = b_.reduce(Op::And, b_.compare(Comparison::Eq, difference, difference),
                                     b_.full(Shape::scalar(ElementType::Pred), 1), {0});
      harmless = harmless ? b_.op(Op::And, {harmless, finite}) : finite;
    }
    return harmless;
  }

  Value or_else_masked(Value harmless, Value result) const {
    const FunctionPtr keep =
        b_.region("finite", {result.shape()}, [](Rewriter&, const Values& x) { return x; });
    const FunctionPtr redo =
        b_.region("masked", shapes_of(node_.operands), [&](Rewriter& inner, const Values& x) {
          return Values{
              Part(node_, whole_).compute_masked(inner, x[0], oriented_kernel(inner, node_, x[1]))};
        });
    return b_.add(Op::Conditional, joined({harmless, result}, node_.operands), {}, {keep, redo})[0];
  }

  Rewriter& b_;
  const Node& node_;
  Values operands_;
  std::vector<Phases> axes_;
  std::vector<std::vector<PhaseRun>> runs_;
  std::vector<PhaseRun> whole_;
  std::array<bool, 2> is_padded_ = {};
};

Replacement split_into_phases(Rewriter& b, const Node& node) {
  if (long_axes(node.attributes.list(Attr::BaseDilation)).empty()) return {};
  return Transposed(b, node).expand();
}

constexpr Rule kPhaseRules[] = {{"split-into-phases", Op::Convolution, split_into_phases}};

constexpr Rule kConvolutionRules[] = {{"convolution-to-dot", Op::Convolution, convolution_to_dot}};

}  // namespace

Rules phase_rules() {
  return kPhaseRules;
}

Rules convolution_rules() {
  return kConvolutionRules;
}

}  // namespace tenfold::passes
