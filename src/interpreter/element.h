#pragma once

#include <complex>
#include <cstdint>

#include "ir/element_type.h"
#include "tenfold/literal.h"

// One element of any type, and the few wide host types that all arithmetic goes through.
namespace tenfold::interpreter {

using Real = long double;
using Complex = std::complex<Real>;

/// An element as it is stored, zero-extended. Moving one never changes a NaN's payload.
struct Element {
  uint64_t bits = 0;
  uint64_t imaginary_bits = 0;
};

Element load(const Literal& array, int64_t position);
void store(Literal& array, int64_t position, Element element);

/// The value of a pred or an integer modulo 2^64: a signed type is sign-extended.
uint64_t to_integer(const TypeInfo& type, Element element);
/// Exact for every type. Of a complex number, the real part.
Real to_real(const TypeInfo& type, Element element);
Complex to_complex(const TypeInfo& type, Element element);

inline Element from_bool(bool value) {
  return {value ? 1U : 0U};
}
/// For pred and integers. An integer wraps; a pred is whether the value is not zero.
Element from_integer(const TypeInfo& type, uint64_t value);
/// For any type. A float is rounded once; an integer truncates and saturates, with 0 for NaN.
Element from_real(const TypeInfo& type, Real value);
/// A type that is not complex takes the real part.
Element from_complex(const TypeInfo& type, const Complex& value);

Element convert(const TypeInfo& from, const TypeInfo& to, Element element);

/// Of the two doubles around `nearest + error`, the one whose last bit is set, unless `error` is
/// zero. Rounding that to a narrower float gives the same as rounding the exact sum.
double round_to_odd(double nearest, Real error);

inline uint64_t sign_bit(const TypeInfo& type) {
  return uint64_t{1} << (type.bits - 1);
}

/// Ones in all bits of a type that is not complex.
inline uint64_t value_mask(const TypeInfo& type) {
  return sign_bit(type) | (sign_bit(type) - 1);
}

/// The schoolbook formula, as in XLA: infinities are not recovered from NaN parts.
inline Complex multiply(const Complex& z, const Complex& w) {
  return {z.real() * w.real() - z.imag() * w.imag(), z.real() * w.imag() + z.imag() * w.real()};
}

}  // namespace tenfold::interpreter
