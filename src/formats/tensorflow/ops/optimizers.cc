// The fused updates of optimisers. Each rule returns the new values of its first inputs: the
// weights, then its own slots.

#include <array>
#include <utility>

#include "formats/tensorflow/ops/arrays.h"

namespace tenfold::tensorflow {
namespace {

// Hands out a node's inputs in order, with narrow floats as f32.
class Step {
 public:
  explicit Step(const Operation& op) : op_(op), weights_(op.read_variable(0).shape()) {}

  bool flag(std::string_view name, bool absent = false) const {
    return op_.attr.flag(name, absent);
  }
  ElementType type() const { return weights_.type(); }

  Expr variable() { return take(op_.read_variable(next_), weights_); }
  Expr gradient() { return take(op_.input(next_), weights_); }
  Expr scalar() { return take(op_.input(next_), Shape::scalar(type())); }

  template <size_t kCount>
  std::array<Expr, kCount> variables() {
    return several(&Step::variable, std::make_index_sequence<kCount>());
  }
  template <size_t kCount>
  std::array<Expr, kCount> scalars() {
    return several(&Step::scalar, std::make_index_sequence<kCount>());
  }

 private:
  Expr take(const Expr& x, const Shape& needed) {
    require(x.shape() == needed, "input {} is {}, but must be {}", next_, x.shape().to_string(),
            needed.to_string());
    ++next_;
    return widened(x);
  }

  template <size_t... kIndices>
  std::array<Expr, sizeof...(kIndices)> several(Expr (Step::*read)(),
                                                std::index_sequence<kIndices...>) {
    return {(static_cast<void>(kIndices), (this->*read)())...};
  }

  const Operation& op_;
  Shape weights_;
  int64_t next_ = 0;
};

Expr moving_average(const Expr& average, const Expr& sample, const Expr& decay) {
  return average + (sample - average) * (1 - decay);
}

Exprs gradient_descent(Step& step) {
  const Expr weights = step.variable();
  const Expr rate = step.scalar();
  return {weights - step.gradient() * rate};
}

Exprs proximal_gradient_descent(Step& step) {
  const Expr weights = step.variable();
  const auto [rate, l1, l2] = step.scalars<3>();
  const Expr moved = weights - step.gradient() * rate;
  const Expr shrunk = sign(moved) * maximum(abs(moved) - rate * l1, 0);
  return {select(l1 > 0, shrunk, moved) / (1 + l2 * rate)};
}

Exprs momentum(Step& step) {
  auto [weights, velocity] = step.variables<2>();
  const Expr rate = step.scalar();
  const Expr gradient = step.gradient();
  const Expr decay = step.scalar();
  velocity = velocity * decay + gradient;
  const Expr direction = step.flag("use_nesterov") ? velocity * decay + gradient : velocity;
  return {weights - direction * rate, velocity};
}

// Here the velocity includes the learning rate.
Exprs keras_momentum(Step& step) {
  auto [weights, velocity] = step.variables<2>();
  const Expr rate = step.scalar();
  const Expr descent = step.gradient() * rate;
  const Expr decay = step.scalar();
  velocity = velocity * decay - descent;
  return {weights + (step.flag("use_nesterov") ? velocity * decay - descent : velocity), velocity};
}

// AMSGrad has one more slot, for the largest second moment so far.
template <bool kKeepsPeak>
Exprs adam(Step& step) {
  auto [weights, mean, square] = step.variables<3>();
  Expr peak = kKeepsPeak ? step.variable() : square;
  const auto [beta1_power, beta2_power, rate, beta1, beta2, epsilon] = step.scalars<6>();
  const Expr gradient = step.gradient();
  mean = moving_average(mean, gradient, beta1);
  square = moving_average(square, gradient * gradient, beta2);
  peak = kKeepsPeak ? maximum(peak, square) : square;
  const Expr unbiased_rate = rate * sqrt(1 - beta2_power) / (1 - beta1_power);
  const Expr direction = step.flag("use_nesterov") ? moving_average(mean, gradient, beta1) : mean;
  Exprs values = {weights - direction * unbiased_rate / (sqrt(peak) + epsilon), mean, square};
  if (kKeepsPeak) values.push_back(peak);
  return values;
}

Exprs adamax(Step& step) {
  auto [weights, mean, peak] = step.variables<3>();
  const auto [beta1_power, rate, beta1, beta2, epsilon] = step.scalars<5>();
  const Expr gradient = step.gradient();
  mean = moving_average(mean, gradient, beta1);
  peak = maximum(beta2 * peak, abs(gradient));
  return {weights - rate / (1 - beta1_power) * (mean / (peak + epsilon)), mean, peak};
}

template <bool kHasEpsilon>
Exprs adagrad(Step& step) {
  auto [weights, squares] = step.variables<2>();
  const Expr rate = step.scalar();
  const Expr epsilon = kHasEpsilon ? step.scalar() : full_like(rate, 0);
  const Expr gradient = step.gradient();
  if (step.flag("update_slots", true)) squares = squares + gradient * gradient;
  return {weights - gradient * rate / (sqrt(squares) + epsilon), squares};
}

Exprs adadelta(Step& step) {
  auto [weights, square, update_square] = step.variables<3>();
  const auto [rate, decay, epsilon] = step.scalars<3>();
  const Expr gradient = step.gradient();
  square = moving_average(square, gradient * gradient, decay);
  const Expr update = sqrt(update_square + epsilon) / sqrt(square + epsilon) * gradient;
  return {weights - update * rate, square, moving_average(update_square, update * update, decay)};
}

// The centred form has one more slot, for the mean, and divides by the standard deviation.
template <bool kIsCentered>
Exprs rms_prop(Step& step) {
  const Expr weights = step.variable();
  Expr mean = kIsCentered ? step.variable() : weights;
  auto [square, velocity] = step.variables<2>();
  const auto [rate, decay, velocity_decay, epsilon] = step.scalars<4>();
  const Expr gradient = step.gradient();
  square = moving_average(square, gradient * gradient, decay);
  if (kIsCentered) mean = moving_average(mean, gradient, decay);
  const Expr spread = kIsCentered ? square - mean * mean : square;
  velocity = velocity * velocity_decay + gradient * rate / sqrt(spread + epsilon);
  if (kIsCentered) return {weights - velocity, mean, square, velocity};
  return {weights - velocity, square, velocity};
}

// Follow the regularised leader (McMahan et al., 2013).
template <bool kHasShrinkage>
Exprs ftrl(Step& step) {
  auto [weights, squares, linear] = step.variables<3>();
  const Expr gradient = step.gradient();
  auto [rate, l1, l2] = step.scalars<3>();
  Expr pull = kHasShrinkage ? gradient + 2 * step.scalar() * weights : gradient;
  const Expr exponent = -step.scalar();

  const Expr new_squares = squares + gradient * gradient;
  Expr curvature = pow(new_squares, exponent);
  Expr growth = curvature - pow(squares, exponent);
  if (step.flag("multiply_linear_by_lr")) {
    for (Expr* term : {&pull, &l1, &l2}) *term = *term * rate;
  } else {
    for (Expr* term : {&curvature, &growth}) *term = *term / rate;
  }
  linear = linear + (pull - growth * weights);
  const Expr optimum = (l1 * sign(linear) - linear) / (curvature + 2 * l2);
  return {select(abs(linear) > l1, optimum, 0), new_squares, linear};
}

// A version 1 op passes on its reference to the weights.
template <Exprs (*kRule)(Step&)>
Results apply(const Operation& op) {
  Step step(op);
  const Exprs values = kRule(step);
  for (int64_t i = 0; i < std::ssize(values); ++i)
    op.write_variable(i, convert(values[i], step.type()));
  return op.node().op.starts_with("Resource") ? Results() : Results(op.tensor(0));
}

constexpr OpRow kOptimizerOps[] = {
    {"ResourceApplyGradientDescent ApplyGradientDescent", apply<gradient_descent>},
    {"ResourceApplyProximalGradientDescent ApplyProximalGradientDescent",
     apply<proximal_gradient_descent>},
    {"ResourceApplyMomentum ApplyMomentum", apply<momentum>},
    {"ResourceApplyKerasMomentum", apply<keras_momentum>},
    {"ResourceApplyAdam ApplyAdam", apply<adam<false>>},
    {"ResourceApplyAdamWithAmsgrad", apply<adam<true>>},
    {"ResourceApplyAdaMax ApplyAdaMax", apply<adamax>},
    {"ResourceApplyAdagrad ApplyAdagrad", apply<adagrad<false>>},
    {"ResourceApplyAdagradV2 ApplyAdagradV2", apply<adagrad<true>>},
    {"ResourceApplyAdadelta ApplyAdadelta", apply<adadelta>},
    {"ResourceApplyRMSProp ApplyRMSProp", apply<rms_prop<false>>},
    {"ResourceApplyCenteredRMSProp ApplyCenteredRMSProp", apply<rms_prop<true>>},
    {"ResourceApplyFtrl ApplyFtrl", apply<ftrl<false>>},
    {"ResourceApplyFtrlV2 ApplyFtrlV2", apply<ftrl<true>>},
};

}  // namespace

OpRows optimizer_ops() {
  return kOptimizerOps;
}

}  // namespace tenfold::tensorflow
