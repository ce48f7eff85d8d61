#include "ir/dot_algorithm.h"

#include "ir/element_type.h"

namespace tenfold {

Value add_dot(GraphBuilder& builder, Values operands, Attributes attributes, ElementType result) {
  const DotAlgorithm& algorithm = kDotAlgorithms[attributes.integer(Attr::DotAlgorithm)];
  for (Value& x : operands) {
    if (algorithm.operand && algorithm.passes == 1 && is_float(x.type()))
      x = builder.convert(x, *algorithm.operand);
  }
  const Shape sum =
      Shape::scalar(is_float(result) ? algorithm.accumulator.value_or(result) : result);
  return builder.convert(
      builder.add(Op::Dot, std::move(operands), std::move(attributes), {}, {sum})[0], result);
}

}  // namespace tenfold
