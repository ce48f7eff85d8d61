// Products, factorisations, transforms and normalisation.

#include "ir/dot_algorithm.h"
#include "ir/element_type.h"
#include "ir/limits.h"
#include "ir/shape_rules/rules.h"
#include "support/numbers.h"

namespace tenfold {
namespace {

/// The result type of a dot or convolution.
ElementType product_type(const NodeCheck& check) {
  check.choice(Attr::LhsPrecision, "the precision of operand 0", Precision::Highest);
  check.choice(Attr::RhsPrecision, "the precision of operand 1", Precision::Highest);
  check.choice(Attr::DotAlgorithm, "the algorithm", std::size(kDotAlgorithms) - 1);
  return check.node().shapes.empty() ? check.operand(0).type() : check.declared().type();
}

void require_paired(const NodeCheck& check, std::string_view role, const Dims& lhs_axes,
                    const Dims& rhs_axes) {
  const Dims lhs_sizes = pick(check.operand(0).dims(), lhs_axes);
  const Dims rhs_sizes = pick(check.operand(1).dims(), rhs_axes);
  check.require(lhs_sizes == rhs_sizes,
                "{} axes {} of {} have sizes {}, but axes {} of {} have sizes {}", role, lhs_axes,
                check.operand(0), lhs_sizes, rhs_axes, check.operand(1), rhs_sizes);
}

void require_divisible(const NodeCheck& check, std::string_view name, int64_t size,
                       std::string_view groups_name, int64_t groups) {
  check.require(size % groups == 0, "{} is {}, but must be a multiple of {} {}", name, size,
                groups_name, groups);
}

const Shape& square_matrices(const NodeCheck& check) {
  const Shape& a = check.operand(0);
  check.require(a.rank() >= 2 && a.dim(a.rank() - 1) == a.dim(a.rank() - 2),
                "operand 0 is {}, but its last two axes must form square matrices", a);
  return a;
}

/// A real signal's spectrum is symmetric, so only the first half of its last axis is kept.
Dims half_spectrum(Dims lengths) {
  if (lengths.back() > 0) lengths.back() = lengths.back() / 2 + 1;
  return lengths;
}

}  // namespace

Shapes infer_dot(const NodeCheck& check) {
  const Shape& lhs = check.operand(0);
  const Shape& rhs = check.operand(1);
  const Dims& lhs_batch = check.axes(Attr::LhsBatch, "lhs_batch_dims", lhs.rank());
  const Dims& rhs_batch = check.axes(Attr::RhsBatch, "rhs_batch_dims", rhs.rank());
  const Dims& lhs_summed = check.axes(Attr::LhsContracting, "lhs_contracting_dims", lhs.rank());
  const Dims& rhs_summed = check.axes(Attr::RhsContracting, "rhs_contracting_dims", rhs.rank());
  check.require_disjoint(lhs_batch, "lhs_batch_dims", lhs_summed, "lhs_contracting_dims");
  check.require_disjoint(rhs_batch, "rhs_batch_dims", rhs_summed, "rhs_contracting_dims");
  require_paired(check, "batch", lhs_batch, rhs_batch);
  require_paired(check, "contracting", lhs_summed, rhs_summed);

  const Dims lhs_kept = joined(lhs_batch, other_axes(lhs.rank(), lhs_batch, lhs_summed));
  const Dims rhs_kept = other_axes(rhs.rank(), rhs_batch, rhs_summed);
  return {
      Shape(product_type(check), joined(pick(lhs.dims(), lhs_kept), pick(rhs.dims(), rhs_kept)))};
}

Shapes infer_convolution(const NodeCheck& check) {
  const int64_t rank = check.operand(0).rank();
  check.require(rank >= 2 && check.operand(1).rank() == rank,
                "the input is {} and the kernel {}, but they must have the same rank, at least 2",
                check.operand(0), check.operand(1));
  // {batch, feature, spatial...} and {output feature, input feature, spatial...}.
  const Dims input =
      pick(check.operand(0).dims(), check.permutation(Attr::InputAxes, "input axes", rank));
  const Dims kernel =
      pick(check.operand(1).dims(), check.permutation(Attr::KernelAxes, "kernel axes", rank));
  const Dims& output_axes = check.permutation(Attr::OutputAxes, "output axes", rank);

  const int64_t feature_groups =
      check.integer(Attr::FeatureGroups, "feature_group_count", 1, kMaxArrayBytes);
  const int64_t batch_groups =
      check.integer(Attr::BatchGroups, "batch_group_count", 1, kMaxArrayBytes);
  check.require(feature_groups == 1 || batch_groups == 1,
                "feature_group_count is {} and batch_group_count {}, but one of them must be 1",
                feature_groups, batch_groups);
  require_divisible(check, "the batch size", input[0], "batch_group_count", batch_groups);
  require_divisible(check, "the input feature count", input[1], "feature_group_count",
                    feature_groups);
  require_divisible(check, "the output feature count", kernel[0], "the group count",
                    feature_groups * batch_groups);
  check.require(input[1] / feature_groups == kernel[1],
                "kernel {} takes {} input features, but input {} has {} in each of {} groups",
                check.operand(1), kernel[1], check.operand(0), input[1] / feature_groups,
                feature_groups);

  const Dims spatial = sequence(rank - 2, 2);
  const Dims positions = window_positions(check, pick(input, spatial));
  const Dims& window = check.node().attributes.list(Attr::WindowSize);
  check.require(window == pick(kernel, spatial),
                "the window size is {}, but kernel {} has the spatial sizes {}", window,
                check.operand(1), pick(kernel, spatial));
  for (int64_t reversed : check.list(Attr::WindowReversal, "window reversal", rank - 2, 0)) {
    check.require(reversed <= 1, "a window reversal is {}, but must be 0 or 1", reversed);
  }

  const Dims output = joined({input[0] / batch_groups, kernel[0]}, positions);
  return {Shape(product_type(check), pick(output, inverse_permutation(output_axes)))};
}

Shapes infer_cholesky(const NodeCheck& check) {
  return {square_matrices(check)};
}

Shapes infer_triangular_solve(const NodeCheck& check) {
  const Shape& a = square_matrices(check);
  const Shape& b = check.operand(1);
  check.choice(Attr::Transposition, "transpose_a", Transposition::Adjoint);
  check.require(b.rank() == a.rank(), "the operands are {} and {}, but must have the same rank", a,
                b);
  const int64_t free_axis = a.rank() - (check.node().attributes.flag(Attr::LeftSide) ? 1 : 2);
  Dims needed = a.dims();
  needed[free_axis] = b.dim(free_axis);
  check.require_operand(1, "the right-hand side", a.with_dims(std::move(needed)));
  return {b};
}

Shapes infer_fft(const NodeCheck& check) {
  const Shape& operand = check.operand(0);
  const FftKind kind = check.choice(Attr::FftKind, "fft_type", FftKind::InverseReal);
  const int64_t count = std::ssize(check.node().attributes.list(Attr::FftLength));
  const Dims& lengths = check.list(Attr::FftLength, "fft_length", count, 0);
  check.require(count >= 1 && count <= 3 && count <= operand.rank(),
                "fft_length is {}, but must cover 1 to 3 axes of {}", lengths, operand);

  ElementType type = operand.type();
  if (kind == FftKind::Real) {
    check.require(type == ElementType::F32 || type == ElementType::F64,
                  "the operand is {}, but a real transform needs f32 or f64", operand);
    type = complex_type(type);
  } else {
    check.require(is_complex(type), "the operand is {}, but must be complex", operand);
    if (kind == FftKind::InverseReal) type = real_type(type);
  }

  const Dims batch(operand.dims().begin(), operand.dims().end() - count);
  const Dims input = kind == FftKind::InverseReal ? half_spectrum(lengths) : lengths;
  const Dims output = kind == FftKind::Real ? half_spectrum(lengths) : lengths;
  check.require(operand.dims() == joined(batch, input),
                "the operand is {}, but with fft_length {} its last axes must have sizes {}",
                operand, lengths, input);
  return {Shape(type, joined(batch, output))};
}

Shapes infer_batch_norm(const NodeCheck& check) {
  const Op op = check.node().op;
  const Shape& operand = check.operand(0);
  const Shape features = operand.with_dims({operand.dim(check.axis(operand))});
  for (int64_t i = 1; i < check.operand_count(); ++i) {
    if (op == Op::BatchNormGrad && i == 4) {
      check.require_operand(i, "the output's gradient", operand);
    } else {
      check.require_operand(i, "one value for each feature", features);
    }
  }
  if (op == Op::BatchNormInference) return {operand};
  return {operand, features, features};
}

}  // namespace tenfold
