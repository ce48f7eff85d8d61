// The ops that are right within a tolerance. That is wide enough for any of them, since what is
// looked for here is a wrong element, and tests/accuracy holds each function to its own bound.

#include <cmath>

#include "ir/op_info.h"
#include "programs/steps.h"
#include "support/numbers.h"
#include "support/seeded.h"

namespace tenfold::fuzz {
namespace {

using enum ElementType;

constexpr test::Tolerance kOfFunction = {.ulps = 64};
constexpr test::Tolerance kOfAlgorithm = {.ulps = 512, .of_largest = true};

Term finite(Scope& s, Term x) {
  return s.tame(s.without_nan({x.value}), 3);
}

void function(Scope& s) {
  if (!s.is_entry()) return;
  std::vector<Op> ops;
  for (const OpInfo& row : all_ops()) {
    if (has_trait(row.op, kCostly) && accepts(row.op, F32)) ops.push_back(row.op);
  }
  const Op op = s.choose.among(ops);
  Term x = s.any();
  if (x.shape().element_count() > 20'000) return;
  const bool may_be_complex = accepts(op, C64) && info(op).arity == 1;
  if (!is_inexact(x.type()) || exact_limit(x.type()) == 0 ||
      (is_complex(x.type()) && !may_be_complex))
    x = s.convert(x, F32);
  // These have no bound near their zeros and poles.
  const bool is_delicate = is_complex(x.type()) || op == Op::Lgamma || op == Op::Digamma ||
                           op == Op::Polygamma || op == Op::Zeta;
  Values operands = {x.value};
  if (info(op).arity == 2) operands.push_back(s.array(x.shape()).value);
  for (Value& operand : operands) {
    if (is_delicate)
      operand = s.b.op(Op::Add, {finite(s, {operand}).value, s.b.full_like(operand, 6)});
  }
  s.keep_approximate(s.b.op(op, operands),
                     is_narrow_float(x.type()) ? test::Tolerance{2} : kOfFunction);
}

void fft(Scope& s) {
  if (!s.is_entry()) return;
  const Term x = s.any(1);
  const Dims lengths(x.dims().end() - s.choose.between(1, std::min<int64_t>(x.rank(), 3)),
                     x.dims().end());
  const int64_t longest = std::ranges::max(lengths);
  if (product(lengths) == 0 || x.shape().element_count() * longest > 4'000'000) return;
  const auto kind = static_cast<FftKind>(s.choose.below(4));
  const ElementType real = s.choose.among({F32, F64});
  Value signal = finite(s, s.convert(x, kind == FftKind::Real ? real : complex_type(real))).value;
  if (kind == FftKind::InverseReal)
    signal = s.b.slice_axis(signal, x.rank() - 1, 0, lengths.back() / 2 + 1);
  s.keep_approximate(s.b.op(Op::Fft, {signal}, {{Attr::FftKind, kind}, {Attr::FftLength, lengths}}),
                     kOfAlgorithm);
}

Value any_matrices(Scope& s) {
  const auto side = static_cast<int64_t>(std::sqrt(s.most_elements()));
  const int64_t size = any_size(s.choose, std::min<int64_t>(side, 40));
  const int64_t most_matrices =
      std::clamp<int64_t>(s.most_elements() / (size * size * size), 1, 70);
  const Dims batch = any_dims(s.choose, most_matrices, s.choose.below(3));
  const Shape shape(s.choose.among({F32, F64, C64, C128}), joined(batch, {size, size}));
  return s.argument({test::SeededInputs(s.choose.below(1000)).dominant_diagonal(shape), kWild})
      .value;
}

void triangular_solve(Scope& s) {
  if (!s.is_entry()) return;
  const Value a = any_matrices(s);
  const bool is_left = s.choose.one_in(2);
  Dims dims = a.dims();
  dims[dims.size() - (is_left ? 1 : 2)] = any_size(s.choose, 40);
  const Value sides = finite(s, s.array({a.type(), dims})).value;
  s.keep_approximate(s.b.op(Op::TriangularSolve, {a, sides},
                            {{Attr::LeftSide, is_left},
                             {Attr::Lower, s.choose.one_in(2)},
                             {Attr::Transposition, s.choose.below(3)}}),
                     kOfAlgorithm);
}

/// Vectors that are unique only up to a phase are left out.
void factorisation(Scope& s) {
  if (!s.is_entry()) return;
  const Value a = any_matrices(s);
  const Op op = s.choose.among({Op::Cholesky, Op::Lu, Op::Qr, Op::Eigh, Op::Svd});
  const bool takes_triangle = op == Op::Cholesky || op == Op::Eigh;
  Values results = s.b.add(op, {a}, {{Attr::Lower, takes_triangle && s.choose.one_in(2)}});
  if (op == Op::Eigh) results = {results[1]};
  if (op == Op::Qr) results.push_back(s.b.op(Op::HouseholderProduct, results));
  for (const Value result : results) s.keep_approximate(result, kOfAlgorithm);
}

void batch_norm(Scope& s) {
  if (!s.is_entry()) return;
  const Term x = finite(s, s.convert(s.any(2), F32));
  if (x.shape().element_count() == 0) return;
  const int64_t axis = s.choose.below(x.rank());
  const Shape row(F32, {x.dims()[axis]});
  const auto from_one_to_two = [&] {
    return s.argument({test::SeededInputs(s.choose.below(1000)).uniform(row, 1, 2), kWild}).value;
  };
  const Op op = s.choose.among({Op::BatchNormInference, Op::BatchNormTraining, Op::BatchNormGrad});
  Values operands = {x.value, from_one_to_two(), from_one_to_two()};
  if (op != Op::BatchNormTraining) operands.push_back(from_one_to_two());
  if (op != Op::BatchNormTraining)
    operands.push_back(op == Op::BatchNormGrad ? finite(s, s.array(x.shape())).value
                                               : from_one_to_two());
  const Value result = s.b.add(op, operands, {{Attr::Axis, axis}, {Attr::Epsilon, 1.0}})[0];
  // Its terms may cancel, and their size is then the measure of the error.
  s.keep_approximate(s.b.op(Op::Add, {result, s.b.full_like(result, 32)}), kOfAlgorithm);
}

constexpr Step kSteps[] = {
    {function, 3}, {fft, 1}, {triangular_solve, 1}, {factorisation, 1}, {batch_norm, 1}};

}  // namespace

std::span<const Step> approximate_steps() {
  return kSteps;
}

}  // namespace tenfold::fuzz
