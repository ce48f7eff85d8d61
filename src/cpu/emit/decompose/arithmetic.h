#pragma once

#include "cpu/loops.h"

// Arithmetic on f32, f64 and complex elements, so that one algorithm serves all four types.
namespace tenfold::cpu {

Element operator+(const Element& a, const Element& b);
Element operator-(const Element& a, const Element& b);
Element operator*(const Element& a, const Element& b);
Element operator*(const Element& a, kernel::Value real);
Element operator/(const Element& a, const Element& b);

/// `a * b + c`.
Element multiply_add(const Element& a, const Element& b, const Element& c);

/// A real number, as an element of the same type as `model`.
Element real_like(const Element& model, kernel::Value real);
kernel::Value is_zero(const Element& x);
/// `|x|^2`, which may overflow.
kernel::Value squared_magnitude(const Element& x);
/// The larger of `bound` and the magnitudes of the parts.
kernel::Value largest_part(const Element& x, kernel::Value bound);

/// The gap between 1 and the next number of the type.
double epsilon_of(ElementType type);

/// Exact scaling by a power of two, so that squares neither overflow nor underflow. `to_unit` takes
/// `magnitude` to about 1, and `back` undoes that.
struct Scale {
  explicit Scale(kernel::Value magnitude);

  kernel::Value to_unit;
  kernel::Value back;
};

}  // namespace tenfold::cpu
