// The three batch normalisation ops.

#include <cmath>

#include "interpreter/array_ops.h"
#include "interpreter/indexing.h"
#include "interpreter/wide_array.h"
#include "support/numbers.h"

namespace tenfold::interpreter {
namespace {

using Reals = std::vector<Real>;

/// The first operand, seen as a set of elements for each feature.
class Features {
 public:
  /// A quantity for each element, given the element's position and its feature.
  using Term = FunctionRef<Real(int64_t, int64_t)>;

  Features(const Node& node, const Literal& operand)
      : node_(node), axis_(node.attributes.integer(Attr::Axis)), x_(widen<Real>(operand)) {}

  Real operator[](int64_t position) const { return x_[position]; }

  Reals sum(Term term) const {
    Reals sums(node_.shape().dim(axis_));
    for_each_index(node_.shape().dims(), [&](const Dims& index, int64_t position) {
      sums[index[axis_]] += term(position, index[axis_]);
    });
    return sums;
  }

  Reals mean(Term term) const {
    Reals means = sum(term);
    for (Real& mean : means) mean /= elements_per_feature();
    return means;
  }

  Real elements_per_feature() const {
    return static_cast<Real>(x_.size()) / static_cast<Real>(node_.shape().dim(axis_));
  }

  Reals deviation(Reals variance) const {
    for (Real& value : variance) value = std::sqrt(value + node_.attributes.real(Attr::Epsilon));
    return variance;
  }

  /// The node's first result.
  Literal tabulate(Term term) const {
    Reals values(x_.size());
    for_each_index(node_.shape().dims(), [&](const Dims& index, int64_t position) {
      values[position] = term(position, index[axis_]);
    });
    return narrow(node_.shape(), values);
  }

 private:
  const Node& node_;
  int64_t axis_;
  Reals x_;
};

Literal normalize(const Features& x, Operands operands, const Reals& mean, const Reals& variance) {
  const Reals scale = widen<Real>(operands[1]);
  const Reals offset = widen<Real>(operands[2]);
  const Reals deviation = x.deviation(variance);
  return x.tabulate([&](int64_t i, int64_t feature) {
    return (x[i] - mean[feature]) / deviation[feature] * scale[feature] + offset[feature];
  });
}

}  // namespace

Literal batch_norm_inference(const Node& node, Operands operands) {
  const Features x(node, operands[0]);
  return normalize(x, operands, widen<Real>(operands[3]), widen<Real>(operands[4]));
}

Literals batch_norm_training(const Node& node, Operands operands) {
  const Features x(node, operands[0]);
  const Reals mean = x.mean([&](int64_t i, int64_t) { return x[i]; });
  const Reals variance = x.mean([&](int64_t i, int64_t feature) {
    const Real centred = x[i] - mean[feature];
    return centred * centred;
  });
  return {normalize(x, operands, mean, variance), narrow(node.shapes[1], mean),
          narrow(node.shapes[2], variance)};
}

Literals batch_norm_grad(const Node& node, Operands operands) {
  const Features x(node, operands[0]);
  const Reals scale = widen<Real>(operands[1]);
  const Reals mean = widen<Real>(operands[2]);
  const Reals deviation = x.deviation(widen<Real>(operands[3]));
  const Reals grad = widen<Real>(operands[4]);
  const auto normalized = [&](int64_t i, int64_t feature) {
    return (x[i] - mean[feature]) / deviation[feature];
  };

  const Reals grad_offset = x.sum([&](int64_t i, int64_t) { return grad[i]; });
  const Reals grad_scale =
      x.sum([&](int64_t i, int64_t feature) { return grad[i] * normalized(i, feature); });
  const Literal grad_operand = x.tabulate([&](int64_t i, int64_t feature) {
    const Real shared = grad_offset[feature] + normalized(i, feature) * grad_scale[feature];
    return scale[feature] / deviation[feature] * (grad[i] - shared / x.elements_per_feature());
  });
  return {grad_operand, narrow(node.shapes[1], grad_scale), narrow(node.shapes[2], grad_offset)};
}

}  // namespace tenfold::interpreter
