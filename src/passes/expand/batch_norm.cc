// Batch normalisation as reductions and elementwise ops. Half types are computed in f32.

#include "passes/arrays.h"
#include "passes/rules.h"
#include "support/numbers.h"

namespace tenfold::passes {
namespace {

// Moves between whole arrays and vectors that have one entry for each feature.
class Features {
 public:
  Features(Rewriter& b, const Node& node)
      : b_(b),
        node_(node),
        dims_(node.operands[0].dims()),
        axis_(node.attributes.integer(Attr::Axis)),
        batch_axes_(other_axes(std::ssize(dims_), Dims{axis_})),
        type_(accumulator_type(node.operands[0].type())) {}

  Value operand(int index) const { return b_.convert(node_.operands[index], type_); }

  Values results(Values values) const {
    for (size_t i = 0; i < values.size(); ++i) {
      values[i] = b_.convert(values[i], node_.shapes[i].type());
    }
    return values;
  }

  /// Combines each element with the entry for its feature.
  Value apply(Op op, Value array, Value vector) const {
    return b_.op(op, {array, b_.broadcast(vector, dims_, {axis_})});
  }

  Value sum(Value array) const {
    return b_.reduce(Op::Add, array, b_.full(Shape::scalar(type_), 0), batch_axes_);
  }

  Value mean_from(Value total) const {
    const auto count = static_cast<double>(product(pick(dims_, batch_axes_)));
    return b_.op(Op::Divide, {total, b_.full_like(total, count)});
  }

  Value inverse_deviation(Value variance) const {
    const Value epsilon = b_.full_like(variance, node_.attributes.real(Attr::Epsilon));
    const Value deviation = b_.op(Op::Sqrt, {b_.op(Op::Add, {variance, epsilon})});
    return b_.op(Op::Divide, {b_.full_like(variance, 1), deviation});
  }

  /// Operands 1 and 2 are the scale and the offset.
  Value normalize(Value centered, Value variance) const {
    const Value unit = apply(Op::Multiply, centered, inverse_deviation(variance));
    return apply(Op::Add, apply(Op::Multiply, unit, operand(1)), operand(2));
  }

 private:
  Rewriter& b_;
  const Node& node_;
  Dims dims_;
  int64_t axis_;
  Dims batch_axes_;
  ElementType type_;
};

// Operands: x, scale, offset, mean, variance.
Replacement expand_inference(Rewriter& b, const Node& node) {
  const Features f(b, node);
  const Value centered = f.apply(Op::Subtract, f.operand(0), f.operand(3));
  return f.results({f.normalize(centered, f.operand(4))});
}

// Operands: x, scale, offset. The variance comes from centred values, so nothing cancels.
Replacement expand_training(Rewriter& b, const Node& node) {
  const Features f(b, node);
  const Value x = f.operand(0);
  const Value mean = f.mean_from(f.sum(x));
  const Value centered = f.apply(Op::Subtract, x, mean);
  const Value variance = f.mean_from(f.sum(b.op(Op::Multiply, {centered, centered})));
  return f.results({f.normalize(centered, variance), mean, variance});
}

// Operands: x, scale, mean, variance, and the gradient g of the output. With u the normalised x,
// the gradient of x is (g - mean(g) - u * mean(g * u)) * scale / deviation.
Replacement expand_gradient(Rewriter& b, const Node& node) {
  const Features f(b, node);
  const Value g = f.operand(4);
  const Value inverse = f.inverse_deviation(f.operand(3));
  const Value u = f.apply(Op::Multiply, f.apply(Op::Subtract, f.operand(0), f.operand(2)), inverse);
  const Value scale_gradient = f.sum(b.op(Op::Multiply, {g, u}));
  const Value offset_gradient = f.sum(g);
  const Value residual =
      b.op(Op::Subtract, {f.apply(Op::Subtract, g, f.mean_from(offset_gradient)),
                          f.apply(Op::Multiply, u, f.mean_from(scale_gradient))});
  const Value gain = b.op(Op::Multiply, {f.operand(1), inverse});
  return f.results({f.apply(Op::Multiply, residual, gain), scale_gradient, offset_gradient});
}

constexpr Rule kBatchNormRules[] = {
    {"expand-batch-norm-inference", Op::BatchNormInference, expand_inference},
    {"expand-batch-norm-training", Op::BatchNormTraining, expand_training},
    {"expand-batch-norm-grad", Op::BatchNormGrad, expand_gradient},
};

}  // namespace

Rules batch_norm_rules() {
  return kBatchNormRules;
}

}  // namespace tenfold::passes
