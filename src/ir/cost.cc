#include "ir/cost.h"

#include <algorithm>
#include <cmath>

#include "ir/axes.h"
#include "ir/op_info.h"

namespace tenfold {
namespace {

double volume(const Dims& sizes) {
  double result = 1;
  for (int64_t size : sizes) result *= static_cast<double>(size);
  return result;
}

double doublings(double length) {
  return std::log2(std::max(1.0, length));
}

/// Each element takes part in a step for every pivot.
double elimination_steps(const Node& node) {
  const Shape& a = node.operands[0].shape();
  int64_t elements = a.element_count();
  for (const Shape& shape : node.shapes) elements = std::max(elements, shape.element_count());
  return static_cast<double>(elements) *
         static_cast<double>(std::min(a.dim(a.rank() - 2), a.dims().back()));
}

}  // namespace

double step_count(const Node& node) {
  if (node.shapes.empty()) return 0;
  if (is_matrix_algorithm(node.op)) return elimination_steps(node);
  const Attributes& attributes = node.attributes;
  const auto results = static_cast<double>(node.shape().element_count());
  switch (node.op) {
    case Op::Dot:
    case Op::Reduce: return results * volume(reduced_dims(node));
    case Op::Convolution: {
      Dims filter = node.operands[1].dims();
      filter[attributes.list(Attr::KernelAxes).front()] = 1;
      return results * volume(filter);
    }
    case Op::ReduceWindow: return results * volume(attributes.list(Attr::WindowSize));
    case Op::SelectAndScatter:
      return volume(node.operands[1].dims()) * volume(attributes.list(Attr::WindowSize));
    case Op::DynamicUpdateSlice: return volume(node.operands[1].dims());
    case Op::Scatter: return volume(node.operands.back().dims());
    case Op::Fft: return results * doublings(volume(attributes.list(Attr::FftLength)));
    case Op::Sort:
      return results *
             doublings(static_cast<double>(node.shape().dim(attributes.integer(Attr::Axis))));
    default: return results;
  }
}

// The factorisations' counts are for square matrices, from Golub and Van Loan.
double flops_per_step(const Node& node) {
  switch (node.op) {
    case Op::Convolution:
    case Op::Dot: return 2;
    case Op::Fft: return 5;
    case Op::TriangularSolve: return 1;
    case Op::Cholesky: return 1.0 / 3;
    case Op::Lu: return 2.0 / 3;
    case Op::HouseholderProduct:
    case Op::Qr: return 4.0 / 3;
    case Op::Eigh: return 9;
    case Op::Svd: return 21;
    default: return has_trait(node.op, kElementwise) && !is_transcendental(node.op) ? 1 : 0;
  }
}

bool is_transcendental(Op op) {
  return has_trait(op, kCostly) && op != Op::Divide && op != Op::Remainder;
}

double scalar_operations(const Node& node) {
  return step_count(node) * (node.regions.empty()
                                 ? std::max(1.0, flops_per_step(node))
                                 : static_cast<double>(node.regions[0]->nodes.size()));
}

int instructions_per_step(Op op) {
  constexpr int kSlowInstruction = 4;
  if (has_trait(op, kView)) return 0;
  if (op == Op::Divide || op == Op::Sqrt || op == Op::Gather) return kSlowInstruction;
  return has_trait(op, kCostly) ? kCostlyOp : 1;
}

}  // namespace tenfold
