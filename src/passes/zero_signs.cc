#include "passes/zero_signs.h"

#include <algorithm>
#include <cmath>

#include "ir/op_info.h"
#include "passes/arrays.h"

namespace tenfold::passes {

bool ZeroSigns::infer(const Node& node) const {
  if (node.shapes.size() != 1) return false;
  if (is_integer(node.shape().type())) return true;
  const auto lacks = [&](Value operand) { return lacks_negative_zero(operand); };
  switch (node.op) {
    case Op::Constant: {
      const std::optional<double> number = splat_number(node.result());
      return number && !std::signbit(*number);
    }
    case Op::Add: return std::ranges::any_of(node.operands, lacks);
    case Op::Subtract: return lacks(node.operands[0]);
    case Op::DynamicUpdateSlice: return std::ranges::all_of(node.operands, lacks);
    default: return has_trait(node.op, kView) && lacks(node.operands[0]);
  }
}

}  // namespace tenfold::passes
