// Arithmetic on complex numbers. The C library supplies the special cases of C99's Annex G.

#include <cmath>
#include <numbers>

#include "interpreter/scalar_ops.h"
#include "support/fail.h"

namespace tenfold::interpreter {
namespace {

constexpr Real kOne = 1;

Complex times_i(const Complex& z) {
  return {-z.imag(), z.real()};
}

Complex expm1(const Complex& z) {
  const Complex exponential = std::exp(z);
  if (!(std::abs(z.real()) < 1)) return exponential - kOne;
  // e^x cos y - 1 = (e^x - 1) cos y - 2 sin^2(y / 2), which does not cancel near zero.
  const Real half_sine = std::sin(z.imag() / 2);
  const Real real = std::expm1(z.real()) * std::cos(z.imag()) - 2 * half_sine * half_sine;
  return {real, exponential.imag()};
}

Complex log1p(const Complex& z) {
  const Complex logarithm = std::log(z + kOne);
  if (!(std::abs(z) < 0.5L)) return logarithm;
  // |1 + z|^2 - 1, without ever adding the one.
  const Real excess = 2 * z.real() + z.real() * z.real() + z.imag() * z.imag();
  return {std::log1p(excess) / 2, logarithm.imag()};
}

Complex power(const Complex& base, const Complex& exponent) {
  if (exponent == Complex() || base == kOne) return kOne;
  if (base == Complex() && exponent.real() > 0) return {};
  return std::pow(base, exponent);
}

Complex cube_root(const Complex& z) {
  const Real radius = std::cbrt(std::abs(z));
  const Real angle = std::arg(z) / 3;
  return {radius * std::cos(angle), angle == 0 ? angle : radius * std::sin(angle)};
}

Complex atan2(const Complex& y, const Complex& x) {
  return -times_i(std::log((x + times_i(y)) / std::sqrt(x * x + y * y)));
}

Complex compute(Op op, const Complex& z, const Complex& w) {
  switch (op) {
    case Op::Abs: return std::abs(z);
    case Op::Acos: return std::acos(z);
    case Op::Acosh: return std::acosh(z);
    case Op::Asin: return std::asin(z);
    case Op::Asinh: return std::asinh(z);
    case Op::Atan: return std::atan(z);
    case Op::Atan2: return atan2(z, w);
    case Op::Atanh: return std::atanh(z);
    case Op::Cbrt: return cube_root(z);
    case Op::Cos: return std::cos(z);
    case Op::Cosh: return std::cosh(z);
    case Op::Divide: return z / w;
    case Op::Exp: return std::exp(z);
    case Op::Exp2: return std::exp(z * std::numbers::ln2_v<Real>);
    case Op::Expm1: return expm1(z);
    case Op::Log: return std::log(z);
    case Op::Log1p: return log1p(z);
    case Op::Log2: return std::log(z) / std::numbers::ln2_v<Real>;
    case Op::Logistic: return kOne / (kOne + std::exp(-z));
    case Op::Multiply: return multiply(z, w);
    case Op::Power: return power(z, w);
    case Op::Rsqrt: return kOne / std::sqrt(z);
    case Op::Sign: return z == Complex() ? z : z / std::abs(z);
    case Op::Sin: return std::sin(z);
    case Op::Sinh: return std::sinh(z);
    case Op::Sqrt: return std::sqrt(z);
    case Op::Tan: return std::tan(z);
    case Op::Tanh: return std::tanh(z);
    default: TENFOLD_UNREACHABLE();
  }
}

}  // namespace

Element complex_op(Op op, const TypeInfo& type, const ScalarOperands& operands) {
  const Element z = operands[0];
  const Element w = operands[1];
  if (op == Op::Add || op == Op::Subtract || op == Op::Negate) {
    const auto part = [&](uint64_t a, uint64_t b) {
      return float_op(op, info(real_type(type.type)), {Element{a}, Element{b}}).bits;
    };
    return {part(z.bits, w.bits), part(z.imaginary_bits, w.imaginary_bits)};
  }
  return from_complex(type, compute(op, to_complex(type, z), to_complex(type, w)));
}

}  // namespace tenfold::interpreter
