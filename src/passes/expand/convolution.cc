// A convolution is a dot of the kernel with a view of the padded input's windows.

#include <algorithm>

#include "passes/arrays.h"
#include "passes/rules.h"
#include "support/numbers.h"

namespace tenfold::passes {
namespace {

// Each phase of a transposed convolution becomes a kernel of its own.
constexpr int64_t kMaxPhases = 16;

// The role of an axis, as in an einsum. Spatial axis d has a position and a tap.
constexpr int64_t kGroup = 0;
constexpr int64_t kBatch = 1;
constexpr int64_t kInputFeature = 2;
constexpr int64_t kOutputFeature = 3;

constexpr int64_t position_role(int64_t spatial) {
  return 4 + 2 * spatial;
}

constexpr int64_t tap_role(int64_t spatial) {
  return 5 + 2 * spatial;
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

  Dims axes_of(const Dims& wanted) const {
    Dims axes;
    for (int64_t role : wanted) axes.push_back(position_of(roles, role));
    return axes;
  }
};

// `order` is one of the node's axis lists and `named` the roles of its first two entries. The
// axis at entry `grouped` splits into the group and the rest.
Layout layout_of(const Dims& dims, const Dims& order, const Dims& named,
                 int64_t (*spatial_role)(int64_t), int64_t grouped, int64_t groups) {
  Layout layout;
  for (int64_t axis = 0; axis < std::ssize(order); ++axis) {
    const int64_t entry = position_of(order, axis);
    const int64_t role = entry < 2 ? named[entry] : spatial_role(entry - 2);
    if (entry == grouped) layout.append(kGroup, groups);
    layout.append(role, entry == grouped ? dims[axis] / groups : dims[axis]);
  }
  return layout;
}

Dims spatial_axes(const Node& node, Attr key) {
  const Dims& order = node.attributes.list(key);
  return {order.begin() + 2, order.end()};
}

// A window attribute for every axis of the input.
Dims on_input_axes(const Node& node, Attr key, int64_t otherwise) {
  Dims list(node.operands[0].rank(), otherwise);
  const Dims axes = spatial_axes(node, Attr::InputAxes);
  for (size_t d = 0; d < axes.size(); ++d) list[axes[d]] = node.attributes.list(key)[d];
  return list;
}

Value input_windows(Rewriter& b, const Node& node) {
  Value input = node.operands[0];
  // Padding and holes need a zero.
  if (!info(input.type()).float_format().has_zero()) input = b.convert(input, ElementType::F32);
  Dims holes = on_input_axes(node, Attr::BaseDilation, 1);
  for (int64_t& count : holes) --count;
  const Value padded =
      b.pad(input, b.full(Shape::scalar(input.type()), 0), on_input_axes(node, Attr::PadLow, 0),
            on_input_axes(node, Attr::PadHigh, 0), holes);
  return b.op(Op::Windows, {padded},
              {{Attr::WindowSize, on_input_axes(node, Attr::WindowSize, 1)},
               {Attr::Strides, on_input_axes(node, Attr::Strides, 1)},
               {Attr::WindowDilation, on_input_axes(node, Attr::WindowDilation, 1)}});
}

// Reversing each window is the same as reversing the kernel.
Value oriented_kernel(Rewriter& b, const Node& node) {
  const Dims& reversal = node.attributes.list(Attr::WindowReversal);
  const Dims axes = spatial_axes(node, Attr::KernelAxes);
  Dims reversed;
  for (size_t d = 0; d < reversal.size(); ++d) {
    if (reversal[d] != 0) reversed.push_back(axes[d]);
  }
  return b.reverse(node.operands[1], reversed);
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

struct Operand {
  Value value;
  Layout layout;
};

Value contract(Rewriter& b, const Node& node, const Operand& lhs, const Operand& rhs,
               const Dims& summed, const Layout& output) {
  const Dims shared = contains(output.roles, kGroup) ? Dims{kGroup} : Dims{};
  Layout result{shared, {}};
  for (int64_t role : joined(lhs.layout.roles, rhs.layout.roles)) {
    if (role != kGroup && !contains(summed, role)) result.roles.push_back(role);
  }
  const Attributes attributes = {{Attr::LhsBatch, lhs.layout.axes_of(shared)},
                                 {Attr::RhsBatch, rhs.layout.axes_of(shared)},
                                 {Attr::LhsContracting, lhs.layout.axes_of(summed)},
                                 {Attr::RhsContracting, rhs.layout.axes_of(summed)}};
  const Values operands = {b.reshape(lhs.value, lhs.layout.dims),
                           b.reshape(rhs.value, rhs.layout.dims)};
  const Value dot = b.add(Op::Dot, operands, attributes, {}, {node.shape()})[0];
  return b.reshape(b.transpose(dot, result.axes_of(output.roles)), node.shape().dims());
}

// A dot would put the groups first. A sum of products keeps the result's order of axes, in which
// the groups are usually the contiguous one.
Value sum_products(Rewriter& b, const Node& node, const Operand& windows, const Operand& kernel,
                   const Dims& summed, const Layout& output) {
  const Layout& all = windows.layout;
  const Value weights = b.broadcast(b.reshape(kernel.value, kernel.layout.dims), all.dims,
                                    all.axes_of(kernel.layout.roles));
  const Value products = b.op(Op::Multiply, {b.reshape(windows.value, all.dims), weights});
  const Value sums =
      b.reduce(Op::Add, products, b.full(Shape::scalar(products.type()), 0), all.axes_of(summed));
  const Layout result{pick(all.roles, other_axes(std::ssize(all.roles), all.axes_of(summed))), {}};
  return b.reshape(b.transpose(sums, result.axes_of(output.roles)), node.shape().dims());
}

bool is_depthwise(const Node& node, const Layout& kernel) {
  const ElementType type = node.shape().type();
  const auto has_type = [&](Value operand) { return operand.type() == type; };
  return (type == ElementType::F32 || type == ElementType::F64) &&
         std::ranges::all_of(node.operands, has_type) && contains(kernel.roles, kGroup) &&
         !contains(kernel.roles, kInputFeature) && !contains(kernel.roles, kOutputFeature);
}

Replacement convolution_to_dot(Rewriter& b, const Node& node) {
  const Attributes& attributes = node.attributes;
  const int64_t batch_groups = attributes.integer(Attr::BatchGroups);
  const int64_t groups = batch_groups * attributes.integer(Attr::FeatureGroups);
  const Dims& input_axes = attributes.list(Attr::InputAxes);

  Operand windows{input_windows(b, node), {}};
  windows.layout = layout_of(windows.value.dims(), input_axes, {kBatch, kInputFeature},
                             position_role, batch_groups > 1 ? 0 : 1, groups);
  for (int64_t entry : inverse_permutation(input_axes)) {
    if (entry < 2) continue;
    windows.layout.append(tap_role(entry - 2), attributes.list(Attr::WindowSize)[entry - 2]);
  }
  const Operand kernel{oriented_kernel(b, node),
                       layout_of(node.operands[1].dims(), attributes.list(Attr::KernelAxes),
                                 {kOutputFeature, kInputFeature}, tap_role, 0, groups)};
  const Layout output = layout_of(node.shape().dims(), attributes.list(Attr::OutputAxes),
                                  {kBatch, kOutputFeature}, position_role, 1, groups);

  const Dims summed = summed_roles(node, kernel.layout);
  if (is_depthwise(node, kernel.layout))
    return sum_products(b, node, windows, kernel, summed, output);

  // A dot is vectorised along the last free axis of its right operand, so that operand is the one
  // that supplies the result's minor axis.
  const bool kernel_right =
      output.roles.empty() || contains(kernel.layout.roles, output.roles.back());
  return kernel_right ? contract(b, node, windows, kernel, summed, output)
                      : contract(b, node, kernel, windows, summed, output);
}

// The results phase, phase + dilation, ... along spatial axis `d` meet the input with only every
// dilation-th tap. Those taps make a convolution without holes.
Value convolve_phase(Rewriter& b, const Node& node, size_t d, int64_t phase) {
  Attributes attributes = node.attributes;
  const auto set = [&](Attr key, int64_t value) {
    Dims list = attributes.list(key);
    list[d] = value;
    attributes.set({key, list});
  };
  const Value input = node.operands[0];
  const Value kernel = oriented_kernel(b, node);
  const int64_t dilation = attributes.list(Attr::BaseDilation)[d];
  const int64_t offset = attributes.list(Attr::PadLow)[d] - phase;
  const int64_t low = floor_div(offset, dilation);
  const int64_t first_tap = offset - low * dilation;
  const int64_t taps = ceil_div(attributes.list(Attr::WindowSize)[d] - first_tap, dilation);

  Dims dims = node.shape().dims();
  int64_t& count = dims[spatial_axes(node, Attr::OutputAxes)[d]];
  count = ceil_div(count, dilation);
  if (taps == 0) return b.full(node.shape().with_dims(dims), 0);

  Dims starts(kernel.rank(), 0);
  Dims strides(kernel.rank(), 1);
  starts[spatial_axes(node, Attr::KernelAxes)[d]] = first_tap;
  strides[spatial_axes(node, Attr::KernelAxes)[d]] = dilation;
  set(Attr::BaseDilation, 1);
  set(Attr::WindowSize, taps);
  set(Attr::PadLow, low);
  set(Attr::PadHigh, count + taps - 1 - low - input.dims()[spatial_axes(node, Attr::InputAxes)[d]]);
  attributes.set({Attr::WindowReversal, Dims(input.rank() - 2, 0)});
  return b.add(Op::Convolution, {input, b.slice(kernel, starts, kernel.dims(), strides)},
               attributes, {}, node.shapes)[0];
}

// A transposed convolution, without the products of its holes. An infinite weight then makes no NaN
// from a hole, as in XLA.
Replacement split_into_phases(Rewriter& b, const Node& node) {
  const Attributes& attributes = node.attributes;
  const Dims& dilations = attributes.list(Attr::BaseDilation);
  int64_t phase_count = 1;
  for (int64_t dilation : dilations) {
    if (dilation > kMaxPhases / phase_count) return {};
    phase_count *= dilation;
  }
  for (size_t d = 0; d < dilations.size(); ++d) {
    if (dilations[d] == 1 || attributes.list(Attr::Strides)[d] != 1) continue;
    if (attributes.list(Attr::WindowDilation)[d] != 1) continue;
    Values phases;
    for (int64_t phase = 0; phase < dilations[d]; ++phase)
      phases.push_back(convolve_phase(b, node, d, phase));
    const int64_t axis = spatial_axes(node, Attr::OutputAxes)[d];
    return interleave(b, phases, axis, node.shape().dim(axis));
  }
  return {};
}

constexpr Rule kPhaseRules[] = {{"split-into-phases", Op::Convolution, split_into_phases}};

constexpr Rule kRules[] = {{"convolution-to-dot", Op::Convolution, convolution_to_dot}};

}  // namespace

Rules phase_rules() {
  return kPhaseRules;
}

Rules convolution_rules() {
  return kRules;
}

}  // namespace tenfold::passes
