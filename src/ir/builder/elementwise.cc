#include "ir/builder/trace.h"
#include "ir/element_type.h"
#include "support/numbers.h"

namespace tenfold {
namespace {

Expr broadcast_and_add(const Site& site, Op op, Values operands, Attributes attributes = {}) {
  Dims dims;
  for (Value operand : operands) {
    if (dims.empty()) dims = operand.dims();
  }
  for (Value& operand : operands) {
    if (operand.rank() == 0) operand = site.graph().broadcast(operand, dims);
  }
  return site.wrap(site.graph().op(op, std::move(operands), std::move(attributes)));
}

Expr emit(Op op, const std::vector<Input>& inputs, Attributes attributes = {}) {
  const Site site(op, inputs);
  return broadcast_and_add(site, op, site.arrays(inputs), std::move(attributes));
}

}  // namespace

// clang-format off
Expr operator-(const Input& x) { return emit(Op::Negate, {x}); }
Expr operator~(const Input& x) { return emit(Op::Not, {x}); }
Expr abs(const Input& x) { return emit(Op::Abs, {x}); }
Expr acos(const Input& x) { return emit(Op::Acos, {x}); }
Expr acosh(const Input& x) { return emit(Op::Acosh, {x}); }
Expr asin(const Input& x) { return emit(Op::Asin, {x}); }
Expr asinh(const Input& x) { return emit(Op::Asinh, {x}); }
Expr atan(const Input& x) { return emit(Op::Atan, {x}); }
Expr atanh(const Input& x) { return emit(Op::Atanh, {x}); }
Expr bessel_i1e(const Input& x) { return emit(Op::BesselI1e, {x}); }
Expr cbrt(const Input& x) { return emit(Op::Cbrt, {x}); }
Expr ceil(const Input& x) { return emit(Op::Ceil, {x}); }
Expr cos(const Input& x) { return emit(Op::Cos, {x}); }
Expr cosh(const Input& x) { return emit(Op::Cosh, {x}); }
Expr count_leading_zeros(const Input& x) { return emit(Op::CountLeadingZeros, {x}); }
Expr digamma(const Input& x) { return emit(Op::Digamma, {x}); }
Expr erf(const Input& x) { return emit(Op::Erf, {x}); }
Expr erf_inv(const Input& x) { return emit(Op::ErfInv, {x}); }
Expr erfc(const Input& x) { return emit(Op::Erfc, {x}); }
Expr exp(const Input& x) { return emit(Op::Exp, {x}); }
Expr exp2(const Input& x) { return emit(Op::Exp2, {x}); }
Expr expm1(const Input& x) { return emit(Op::Expm1, {x}); }
Expr floor(const Input& x) { return emit(Op::Floor, {x}); }
Expr imag(const Input& x) { return emit(Op::Imag, {x}); }
Expr is_finite(const Input& x) { return emit(Op::IsFinite, {x}); }
Expr lgamma(const Input& x) { return emit(Op::Lgamma, {x}); }
Expr log(const Input& x) { return emit(Op::Log, {x}); }
Expr log1p(const Input& x) { return emit(Op::Log1p, {x}); }
Expr log2(const Input& x) { return emit(Op::Log2, {x}); }
Expr logistic(const Input& x) { return emit(Op::Logistic, {x}); }
Expr population_count(const Input& x) { return emit(Op::PopulationCount, {x}); }
Expr real(const Input& x) { return emit(Op::Real, {x}); }
Expr round(const Input& x) { return emit(Op::RoundNearestAfz, {x}); }
Expr round_nearest_even(const Input& x) { return emit(Op::RoundNearestEven, {x}); }
Expr rsqrt(const Input& x) { return emit(Op::Rsqrt, {x}); }
Expr sign(const Input& x) { return emit(Op::Sign, {x}); }
Expr sin(const Input& x) { return emit(Op::Sin, {x}); }
Expr sinh(const Input& x) { return emit(Op::Sinh, {x}); }
Expr sqrt(const Input& x) { return emit(Op::Sqrt, {x}); }
Expr tan(const Input& x) { return emit(Op::Tan, {x}); }
Expr tanh(const Input& x) { return emit(Op::Tanh, {x}); }

Expr operator+(const Input& a, const Input& b) { return emit(Op::Add, {a, b}); }
Expr operator-(const Input& a, const Input& b) { return emit(Op::Subtract, {a, b}); }
Expr operator*(const Input& a, const Input& b) { return emit(Op::Multiply, {a, b}); }
Expr operator/(const Input& a, const Input& b) { return emit(Op::Divide, {a, b}); }
Expr operator%(const Input& a, const Input& b) { return emit(Op::Remainder, {a, b}); }
Expr operator&(const Input& a, const Input& b) { return emit(Op::And, {a, b}); }
Expr operator|(const Input& a, const Input& b) { return emit(Op::Or, {a, b}); }
Expr operator^(const Input& a, const Input& b) { return emit(Op::Xor, {a, b}); }
Expr operator<<(const Input& a, const Input& b) { return emit(Op::ShiftLeft, {a, b}); }
Expr maximum(const Input& a, const Input& b) { return emit(Op::Maximum, {a, b}); }
Expr minimum(const Input& a, const Input& b) { return emit(Op::Minimum, {a, b}); }
Expr multiply_high(const Input& a, const Input& b) { return emit(Op::MultiplyHigh, {a, b}); }

Expr operator==(const Input& a, const Input& b) { return compare(Comparison::Eq, a, b); }
Expr operator!=(const Input& a, const Input& b) { return compare(Comparison::Ne, a, b); }
Expr operator<(const Input& a, const Input& b) { return compare(Comparison::Lt, a, b); }
Expr operator<=(const Input& a, const Input& b) { return compare(Comparison::Le, a, b); }
Expr operator>(const Input& a, const Input& b) { return compare(Comparison::Gt, a, b); }
Expr operator>=(const Input& a, const Input& b) { return compare(Comparison::Ge, a, b); }
// clang-format on

Expr operator>>(const Input& a, const Input& b) {
  const Site site("shift-right", {a, b});
  const Values operands = site.arrays({a, b});
  const Op op = is_signed(operands[0].type()) ? Op::ShiftRightArithmetic : Op::ShiftRightLogical;
  return broadcast_and_add(site, op, operands);
}

Expr shift_right_arithmetic(const Input& a, const Input& b) {
  return emit(Op::ShiftRightArithmetic, {a, b});
}

Expr shift_right_logical(const Input& a, const Input& b) {
  return emit(Op::ShiftRightLogical, {a, b});
}

Expr atan2(const Input& y, const Input& x) {
  return emit(Op::Atan2, {y, x});
}

Expr make_complex(const Input& real_part, const Input& imaginary_part) {
  return emit(Op::Complex, {real_part, imaginary_part});
}

Expr next_after(const Input& x, const Input& target) {
  return emit(Op::NextAfter, {x, target});
}

Expr polygamma(const Input& n, const Input& x) {
  return emit(Op::Polygamma, {n, x});
}

Expr pow(const Input& base, const Input& exponent) {
  return emit(Op::Power, {base, exponent});
}

Expr zeta(const Input& s, const Input& q) {
  return emit(Op::Zeta, {s, q});
}

Expr compare(Comparison direction, const Input& a, const Input& b, bool total_order) {
  return emit(Op::Compare, {a, b}, {{Attr::Direction, direction}, {Attr::TotalOrder, total_order}});
}

Expr clamp(const Input& lowest, const Input& x, const Input& highest) {
  return emit(Op::Clamp, {lowest, x, highest});
}

Expr select(const Input& condition, const Input& if_true, const Input& if_false) {
  const Site site(Op::Select, {condition, if_true, if_false});
  const Value predicate = site.array(condition);
  return broadcast_and_add(site, Op::Select, joined({predicate}, site.arrays({if_true, if_false})));
}

Expr convert(const Input& x, ElementType type) {
  const Site site(Op::Convert, {x});
  return site.wrap(site.graph().convert(site.array(x), type));
}

Expr reduce_precision(const Input& x, int exponent_bits, int mantissa_bits) {
  return emit(Op::ReducePrecision, {x},
              {{Attr::ExponentBits, exponent_bits}, {Attr::MantissaBits, mantissa_bits}});
}

}  // namespace tenfold
