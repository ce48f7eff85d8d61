// The ops that are right within a tolerance. That is wide enough for any of them, since what is
// looked for here is a wrong element, and tests/accuracy holds each function to its own bound.

#include <algorithm>

#include "ir/op_info.h"
#include "programs/steps.h"
#include "support/numbers.h"
#include "support/seeded.h"

namespace tenfold::fuzz {
namespace {

using enum ElementType;

constexpr test::Tolerance kOfFunction = {.ulps = 64};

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
      operand = s.b.op(Op::Add, {s.finite({operand}).value, s.b.full_like(operand, 6)});
  }
  s.keep_approximate(s.b.op(op, operands),
                     is_narrow_float(x.type()) ? test::Tolerance{2} : kOfFunction);
}

void constant_power(Scope& s) {
  if (!s.is_entry()) return;
  const Term any = s.any();
  if (any.shape().element_count() > 20'000) return;
  const Value x = s.convert(any, s.choose.among({F32, F64})).value;
  const double exponent = s.choose.among({0.5, -0.5, 2.0, -1.0, 3.0, 1.5, -2.5, 0.0, 16.0, 17.0});
  s.keep_approximate(s.b.op(Op::Power, {x, s.b.full_like(x, exponent)}), kOfFunction);
}

void complex_arithmetic(Scope& s) {
  if (!s.is_entry()) return;
  const Term any = s.any();
  if (any.shape().element_count() > 20'000) return;
  const Op op = s.choose.among({Op::Divide, Op::Abs, Op::Sign, Op::Power, Op::Atan2});
  Values operands = {s.finite(s.convert(any, s.choose.among({C64, C128}))).value};
  if (info(op).arity == 2) operands.push_back(s.finite(s.array(operands[0].shape())).value);
  for (Value& operand : operands) operand = s.b.op(Op::Add, {operand, s.b.full_like(operand, 4.5)});
  s.keep_approximate(s.b.op(op, operands), kOfAlgorithm);
}

/// An inverse real transform drops part of a spectrum. Were that all of it, the result would hold
/// nothing but the interpreter's rounding errors.
Value with_nonzero_mean(GraphBuilder& b, Value spectrum) {
  const Value half = b.full(spectrum.shape().with_dims(Dims(spectrum.rank(), 1)), 0.5);
  Dims margins = spectrum.dims();
  for (int64_t& size : margins) --size;
  const Value zero = b.full(Shape::scalar(spectrum.type()), 0);
  return b.op(Op::Add, {spectrum, b.pad(half, zero, Dims(spectrum.rank(), 0), margins)});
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
  Value signal = s.finite(s.convert(x, kind == FftKind::Real ? real : complex_type(real))).value;
  if (kind == FftKind::InverseReal)
    signal =
        with_nonzero_mean(s.b, s.b.slice_axis(signal, x.rank() - 1, 0, lengths.back() / 2 + 1));
  const Attributes attributes = {{Attr::FftKind, kind}, {Attr::FftLength, lengths}};
  s.keep_approximate(add_maybe_in_loop(s, Op::Fft, {signal}, attributes)[0], kOfAlgorithm);
}

void batch_norm(Scope& s) {
  if (!s.is_entry()) return;
  const Term x = s.finite(s.convert(s.any(2), F32));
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
    operands.push_back(op == Op::BatchNormGrad ? s.finite(s.array(x.shape())).value
                                               : from_one_to_two());
  const Value result = s.b.add(op, operands, {{Attr::Axis, axis}, {Attr::Epsilon, 1.0}})[0];
  // Its terms may cancel, and their size is then the measure of the error.
  s.keep_approximate(s.b.op(Op::Add, {result, s.b.full_like(result, 32)}), kOfAlgorithm);
}

constexpr Step kSteps[] = {
    {function, 3}, {fft, 1}, {constant_power, 1}, {complex_arithmetic, 1}, {batch_norm, 1}};

}  // namespace

std::span<const Step> approximate_steps() {
  return kSteps;
}

}  // namespace tenfold::fuzz
