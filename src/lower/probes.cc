#include "lower/probes.h"

#include <algorithm>
#include <unordered_set>

#include "lower/plan/roots.h"

namespace tenfold::lower {
namespace {

using kernel::Scalar;

/// Tiny groups share a probe until they have about this many instructions.
constexpr double kProbedWork = 48;

kernel::Value pointer_to(kernel::Builder& builder, void* address) {
  return load(Scalar::Pointer, builder.copy_of_data(std::as_bytes(std::span(&address, 1))));
}

/// The root of a map or an update may be a mere copy, so those go by the costliest node in them.
const Node& main_node(const Stage& stage) {
  if (stage.kind != StageKind::Map && stage.kind != StageKind::Update) return stage.node();
  std::unordered_set<const Node*> seen(stage.nodes.begin(), stage.nodes.end());
  for (const Access& access : stage.accesses) seen.insert(access.source.node);
  std::vector<const Node*> fused = stage.nodes;
  for (size_t i = 0; i < fused.size(); ++i) {
    for (Value operand : fused[i]->operands) {
      const bool is_leaf = operand.node->operands.empty();
      if (!is_leaf && seen.insert(operand.node).second) fused.push_back(operand.node);
    }
  }
  return **std::ranges::max_element(fused, {}, [](const Node* node) { return cost_of(*node); });
}

const Stage& main_stage(const Group& group) {
  const auto work = [](const Group::Member& member) { return member.stage->work; };
  return *std::ranges::max_element(group.members, {}, work)->stage;
}

/// Of a node with several results, such as a loop, the largest.
const Shape& main_shape(const Node& node) {
  static const Shape none = Shape::token();
  if (node.shapes.empty()) return none;
  return *std::ranges::max_element(node.shapes, {}, &Shape::byte_size);
}

}  // namespace

Prober::Prober(const Context& context)
    : builder_(context.builder), probes_(context.host ? context.host->probes : nullptr) {}

void Prober::before(const Group& group) {
  if (probes_ == nullptr) return;
  const Stage& stage = main_stage(group);
  const Node& node = main_node(stage);
  if (stage.kind == StageKind::Alias || node.op == Op::AfterAll || node.op == Op::Check) return;
  if (!stage.is_tiny) {
    start_kernel();
    return name_kernel(node, main_shape(node));
  }

  if (!in_tiny_run_ || run_work_ >= kProbedWork) {
    start_kernel();
    probes_->kernels.back().is_tiny = in_tiny_run_ = true;
  }
  // Rearranging registers is mostly free.
  const double work = cost_of(node) == 0 ? 0 : std::max<double>(stage.work, stage.cost);
  run_work_ += work;
  if (work > largest_work_) {
    largest_work_ = work;
    name_kernel(node, main_shape(node));
  }
}

void Prober::before_delivery(const Function& function, std::span<const Storage> results,
                             std::span<const BufferPtr> destinations) {
  if (probes_ == nullptr) return;
  const Value* largest = nullptr;
  for (size_t i = 0; i < results.size(); ++i) {
    const Value& result = function.results[i];
    if (!destinations[i] || destinations[i] == results[i].buffer) continue;
    if (is_tiny(builder_.target(), result.shape())) continue;
    if (!largest || result.shape().byte_size() > largest->shape().byte_size()) largest = &result;
  }
  if (largest == nullptr) return;
  start_kernel();
  name_kernel(*largest->node, largest->shape());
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

}  // namespace tenfold::lower
