#include "cpu/emit/decompose/arithmetic.h"

#include <array>
#include <limits>

#include "ir/element_type.h"

namespace tenfold::cpu {
namespace {

using kernel::Scalar;

ElementType type_of(const Element& x) {
  const ElementType part = x.re.type().scalar == Scalar::F32 ? ElementType::F32 : ElementType::F64;
  return x.is_complex() ? complex_type(part) : part;
}

Element apply(Op op, const Element& a, const Element& b) {
  return emit_elementwise(op, type_of(a), std::array{a, b});
}

}  // namespace

Element operator+(const Element& a, const Element& b) {
  return apply(Op::Add, a, b);
}

Element operator-(const Element& a, const Element& b) {
  return apply(Op::Subtract, a, b);
}

Element operator*(const Element& a, const Element& b) {
  if (!a.is_complex()) return {a.re * b.re};
  return {multiply_add(-a.im, b.im, a.re * b.re), multiply_add(a.im, b.re, a.re * b.im)};
}

Element operator*(const Element& a, kernel::Value real) {
  return a.map([&](kernel::Value part) { return part * real; });
}

Element operator/(const Element& a, const Element& b) {
  return apply(Op::Divide, a, b);
}

Element multiply_add(const Element& a, const Element& b, const Element& c) {
  return multiply_accumulate(type_of(a), a, b, c);
}

Element real_like(const Element& model, kernel::Value real) {
  return {real, model.is_complex() ? real.builder().constant(real.type(), 0) : kernel::Value()};
}

kernel::Value is_zero(const Element& x) {
  return x.is_complex() ? equal(x.re, 0) & equal(x.im, 0) : equal(x.re, 0);
}

kernel::Value squared_magnitude(const Element& x) {
  return x.is_complex() ? multiply_add(x.im, x.im, x.re * x.re) : x.re * x.re;
}

kernel::Value largest_part(const Element& x, kernel::Value bound) {
  if (x.is_complex()) bound = max(abs(x.im), bound);
  return max(abs(x.re), bound);
}

double epsilon_of(ElementType type) {
  return real_type(type) == ElementType::F32 ? std::numeric_limits<float>::epsilon()
                                             : std::numeric_limits<double>::epsilon();
}

Scale::Scale(kernel::Value magnitude) {
  const Scalar real = magnitude.type().scalar;
  const bool is_single = real == Scalar::F32;
  const Scalar integer = is_single ? Scalar::S32 : Scalar::S64;
  const double smallest =
      is_single ? std::numeric_limits<float>::min() : std::numeric_limits<double>::min();
  const auto bits_of = [&](double number) {
    return bitcast(magnitude.builder().constant(real, number), integer);
  };
  // Within these bounds both powers are normal, and inverting one negates its exponent.
  const kernel::Value bounded = min(max(magnitude, smallest), 1 / smallest);
  const kernel::Value exponent =
      bitcast(bounded, integer) & bits_of(std::numeric_limits<double>::infinity());
  back = bitcast(exponent, real);
  to_unit = bitcast(bits_of(1) - exponent + bits_of(1), real);
}

}  // namespace tenfold::cpu
