#include "cpu/probes.h"

#include <algorithm>

#include "plan/roots.h"

namespace tenfold::cpu {
namespace {

using kernel::Scalar;

/// Tiny stages share a probe until they have about this many instructions.
constexpr double kProbedWork = 48;

kernel::Value pointer_to(kernel::Builder& builder, void* address) {
  return load(Scalar::Pointer, builder.copy_of_data(std::as_bytes(std::span(&address, 1))));
}

/// The root of a map or an update may be a mere copy, so those go by the costliest node in them.
const Node& main_node(const plan::Stage& stage) {
  if (stage.algorithm != plan::Algorithm::Map && !stage.is_update()) return stage.node();
  const auto cost = [](const Node* node) {
    return node->operands.empty() ? 0 : plan::cost_of(*node);
  };
  return *std::ranges::max(stage.fused_nodes(), {}, cost);
}

/// Of a node with several results, such as a loop, the largest.
const Shape& main_shape(const Node& node) {
  static const Shape none = Shape::token();
  if (node.shapes.empty()) return none;
  return *std::ranges::max_element(node.shapes, {}, &Shape::byte_size);
}

}  // namespace

void Prober::before(const plan::Stage& stage) {
  if (probes_ == nullptr) return;
  const Node& node = main_node(stage);
  if (!stage.is_tiny) {
    start_kernel();
    return name_kernel(node, main_shape(node));
  }

  if (!in_tiny_run_ || run_work_ >= kProbedWork) {
    start_kernel();
    probes_->kernels.back().is_tiny = in_tiny_run_ = true;
  }
  // Rearranging registers is mostly free.
  const double work = plan::cost_of(node) == 0 ? 0 : std::max<double>(stage.work, stage.cost);
  run_work_ += work;
  if (work > largest_work_) {
    largest_work_ = work;
    name_kernel(node, main_shape(node));
  }
}

void Prober::before_copy(Value array) {
  if (probes_ == nullptr) return;
  start_kernel();
  name_kernel(*array.node, array.shape());
  probes_->kernels.back().op = to_string(Op::Copy);
}

void Prober::start_kernel() {
  const int64_t number = std::ssize(probes_->kernels);
  ProbedKernel& started = probes_->kernels.emplace_back();
  if (probes_->mode == Probes::Mode::Mark) {
    // The branch keeps the back end from moving code across the mark, or merging it with the next.
    const kernel::Value slot = pointer_to(builder_, &probes_->running);
    const kernel::Value mark = builder_.constant(Scalar::S32, number);
    builder_.if_then(not_equal(load(Scalar::S32, slot), mark), [&] { store(slot, mark); });
  } else {
    const kernel::Value calls = pointer_to(builder_, &started.calls);
    store(calls, load(Scalar::S64, calls) + 1);
  }
  in_tiny_run_ = false;
  run_work_ = 0;
  largest_work_ = -1;
}

void Prober::name_kernel(const Node& node, const Shape& shape) {
  ProbedKernel& current = probes_->kernels.back();
  current.location = node.location;
  current.op = to_string(node.op);
  current.shape = shape.to_string();
}

}  // namespace tenfold::cpu
