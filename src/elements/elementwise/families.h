#pragma once

#include <span>

#include "elements/element.h"

// The elementwise ops without attributes, for each kind of element.
namespace tenfold::elements {

kernel::Value emit_pred_op(Op op, std::span<const Element> operands);
kernel::Value emit_integer_op(Op op, std::span<const Element> operands);
kernel::Value emit_sub_byte_integer_op(Op op, ElementType type, std::span<const Element> operands);
/// For f32 and f64.
kernel::Value emit_float_op(Op op, std::span<const Element> operands);
Element emit_complex_op(Op op, std::span<const Element> operands);

/// Complex numbers are ordered by their real parts first.
kernel::Value compare(Comparison direction, const Element& a, const Element& b);

}  // namespace tenfold::elements
