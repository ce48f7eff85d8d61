// Ops on floats and complex numbers, as calls into the math library.
#include "elements/elementwise/families.h"
#include "math/arithmetic.h"
#include "math/complex.h"
#include "math/real.h"
#include "math/special.h"
#include "support/fail.h"

namespace tenfold::elements {
namespace {

// The ops that floats and complex numbers share. `Number` is kernel::Value or math::Complex.
template <typename Number>
Number emit_shared_op(Op op, const Number& x, const Number& y) {
  switch (op) {
    case Op::Acos: return math::acos(x);
    case Op::Acosh: return math::acosh(x);
    case Op::Asin: return math::asin(x);
    case Op::Asinh: return math::asinh(x);
    case Op::Atan: return math::atan(x);
    case Op::Atanh: return math::atanh(x);
    case Op::Cbrt: return math::cbrt(x);
    case Op::Cos: return math::cos(x);
    case Op::Cosh: return math::cosh(x);
    case Op::Exp: return math::exp(x);
    case Op::Exp2: return math::exp2(x);
    case Op::Expm1: return math::expm1(x);
    case Op::Log: return math::log(x);
    case Op::Log1p: return math::log1p(x);
    case Op::Log2: return math::log2(x);
    case Op::Logistic: return math::logistic(x);
    case Op::Negate: return -x;
    case Op::Rsqrt: return math::rsqrt(x);
    case Op::Sign: return math::sign(x);
    case Op::Sin: return math::sin(x);
    case Op::Sinh: return math::sinh(x);
    case Op::Sqrt: return sqrt(x);
    case Op::Tan: return math::tan(x);
    case Op::Tanh: return math::tanh(x);
    case Op::Add: return x + y;
    case Op::Atan2: return math::atan2(x, y);
    case Op::Divide: return x / y;
    case Op::Multiply: return x * y;
    case Op::Power: return math::pow(x, y);
    case Op::Subtract: return x - y;
    default: TENFOLD_UNREACHABLE();
  }
}

// `x` if it stands to `y` as `direction` says, else `y`. A number with a NaN part wins.
Element complex_extreme(Comparison direction, const Element& x, const Element& y) {
  const auto has_nan = [](const Element& z) { return math::is_nan(z.re) | math::is_nan(z.im); };
  return select(has_nan(x) | (compare(direction, x, y) & ~has_nan(y)), x, y);
}

}  // namespace

kernel::Value emit_float_op(Op op, std::span<const Element> operands) {
  const kernel::Value x = operands.front().re;
  const kernel::Value y = operands.back().re;
  switch (op) {
    case Op::Abs: return abs(x);
    case Op::BesselI1e: return math::bessel_i1e(x);
    case Op::Ceil: return math::ceil(x);
    case Op::Digamma: return math::digamma(x);
    case Op::Erf: return math::erf(x);
    case Op::ErfInv: return math::erf_inv(x);
    case Op::Erfc: return math::erfc(x);
    case Op::Floor: return math::floor(x);
    case Op::Imag: return math::constant_like(x, 0);
    case Op::IsFinite: return math::is_finite(x);
    case Op::Lgamma: return math::lgamma(x);
    case Op::Real: return x;
    case Op::RoundNearestAfz: return math::round_away_from_zero(x);
    case Op::RoundNearestEven: return math::round_to_even(x);
    case Op::Maximum: return math::maximum(x, y);
    case Op::Minimum: return math::minimum(x, y);
    case Op::Polygamma: return math::polygamma(x, y);
    case Op::Remainder: return math::remainder(x, y);
    case Op::Zeta: return math::zeta(x, y);
    case Op::MultiplyAdd: return multiply_add(x, operands[1].re, operands[2].re);
    default: return emit_shared_op(op, x, y);
  }
}

Element emit_complex_op(Op op, std::span<const Element> operands) {
  const Element& x = operands.front();
  const Element& y = operands.back();
  switch (op) {
    case Op::Abs: return {math::hypot(x.re, x.im)};
    case Op::Imag: return {x.im};
    case Op::Real: return {x.re};
    case Op::Maximum: return complex_extreme(Comparison::Ge, x, y);
    case Op::Minimum: return complex_extreme(Comparison::Le, x, y);
    default: break;
  }
  const auto result = emit_shared_op<math::Complex>(op, {x.re, x.im}, {y.re, y.im});
  return {result.re, result.im};
}

}  // namespace tenfold::elements
