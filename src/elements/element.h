#pragma once

#include <span>

#include "kernel/builder.h"
#include "tenfold/program.h"

namespace tenfold::elements {

/// One element of an array, or several in lanes. Floats narrower than f32 are held as their bits
/// in an unsigned integer, so that moving them changes nothing. One lane stands for "the same in
/// every lane", so the elements given to an op need not have equal lanes.
struct Element {
  kernel::Value re;
  /// Set for complex types only.
  kernel::Value im;

  bool is_complex() const { return im.is_set(); }

  /// Applies `f` to each part.
  template <typename F>
  Element map(const F& f) const {
    return {f(re), is_complex() ? f(im) : kernel::Value()};
  }
};

/// The kernel type of one part of an element.
kernel::Scalar held_as(ElementType type);

/// The element of a literal at a row-major position.
Element constant_element(kernel::Builder& builder, const Literal& array, int64_t position = 0);

Element select(kernel::Value condition, const Element& if_true, const Element& if_false);

/// Converts as the convert op does.
Element convert(const Element& x, ElementType from, ElementType to);

/// Any op with the elementwise trait, or a bitcast-convert that keeps the width.
Element emit_elementwise(const Node& node, std::span<const Element> operands);

/// An elementwise op that has no attributes, on operands of one type.
Element emit_elementwise(Op op, ElementType type, std::span<const Element> operands);

/// `a * b + c` as a step of a dot, fused where the target can.
Element multiply_accumulate(ElementType type, const Element& a, const Element& b, const Element& c);

}  // namespace tenfold::elements
