// Activation functions. In their gradients, `x` is the function's input and `y` its result.

#include "formats/tensorflow/ops/elementwise.h"

namespace tenfold::tensorflow {
namespace {

// From Klambauer et al., "Self-normalizing neural networks" (2017): lambda, and lambda * alpha.
constexpr double kSeluSlope = 1.0507009873554805;
constexpr double kSeluDepth = 1.7580993408473768;

Expr relu(const Expr& x) {
  return maximum(x, 0);
}

/// A product rather than a choice, so that a gradient that is not finite shows.
Expr relu_gradient(const Expr& dy, const Expr& x) {
  return dy * convert(x > 0, dy.type());
}

Expr relu6(const Expr& x) {
  return minimum(relu(x), 6);
}

Expr relu6_gradient(const Expr& dy, const Expr& x) {
  return dy * convert((x > 0) & (x < 6), dy.type());
}

Expr leak(const Operation& op, const Expr& value, const Expr& x) {
  return select(x > 0, value, value * op.attr.real("alpha", 0.2F));
}

Results leaky_relu(const Operation& op) {
  return leak(op, op.input(0), op.input(0));
}

Results leaky_relu_gradient(const Operation& op) {
  require_same_dims(op, 2);
  return leak(op, op.input(0), op.input(1));
}

Expr elu(const Expr& x) {
  return select(x < 0, expm1(x), x);
}

Expr elu_gradient(const Expr& dy, const Expr& y) {
  return select(y < 0, (y + 1) * dy, dy);
}

Expr selu(const Expr& x) {
  return select(x < 0, kSeluDepth * expm1(x), kSeluSlope * x);
}

Expr selu_gradient(const Expr& dy, const Expr& y) {
  return dy * select(y >= 0, kSeluSlope, y + kSeluDepth);
}

Expr softplus(const Expr& x) {
  return relu(x) + log1p(exp(-abs(x)));
}

Expr softplus_gradient(const Expr& dy, const Expr& x) {
  return dy * logistic(x);
}

Expr softsign(const Expr& x) {
  return x / (abs(x) + 1);
}

Expr softsign_gradient(const Expr& dy, const Expr& x) {
  const Expr divisor = abs(x) + 1;
  return dy / (divisor * divisor);
}

Expr sigmoid_gradient(const Expr& y, const Expr& dy) {
  return dy * y * (1 - y);
}

Expr tanh_gradient(const Expr& y, const Expr& dy) {
  return dy * (1 - y * y);
}

constexpr OpRow kActivationOps[] = {
    {"Elu", unary<elu>},
    {"EluGrad", gradient<elu_gradient>},
    {"LeakyRelu", leaky_relu},
    {"LeakyReluGrad", leaky_relu_gradient},
    {"Relu", unary<relu>},
    {"Relu6", unary<relu6>},
    {"Relu6Grad", gradient<relu6_gradient>},
    {"ReluGrad", gradient<relu_gradient>},
    {"Selu", unary_formula<selu>},
    {"SeluGrad", gradient<selu_gradient>},
    {"Sigmoid", unary<logistic>},
    {"SigmoidGrad", gradient<sigmoid_gradient>},
    {"Softplus", unary_formula<softplus>},
    {"SoftplusGrad", gradient<softplus_gradient>},
    {"Softsign", unary_formula<softsign>},
    {"SoftsignGrad", gradient<softsign_gradient>},
    {"Tanh", unary<tanh>},
    {"TanhGrad", gradient<tanh_gradient>},
};

}  // namespace

OpRows activation_ops() {
  return kActivationOps;
}

}  // namespace tenfold::tensorflow
