// Biases, batch and local response normalisation, and softmax with its losses.

#include "formats/tensorflow/ops/windows.h"
#include "ir/element_type.h"
#include "support/numbers.h"

namespace tenfold::tensorflow {
namespace {

// Moves between an array and vectors that have an entry for each of its channels.
class Channels {
 public:
  Channels(const Operation& op, const Expr& x) : op_(op), dims_(x.dims()) {
    require(dims_.size() >= 2, "the input is {}, but must have at least rank 2",
            x.shape().to_string());
    axis_ = channel_axis(op, std::ssize(dims_));
  }

  int64_t axis() const { return axis_; }
  /// The number of elements in each channel.
  int64_t population() const { return product(pick(dims_, batch_axes())); }

  Expr vector_input(int64_t index) const {
    Expr vector = op_.input(index);
    require(vector.dims() == Dims{dims_[axis_]}, "input {} is {}, but {} has {} channels", index,
            vector.shape().to_string(), shown_dims(dims_), dims_[axis_]);
    return vector;
  }

  Expr spread(const Expr& vector) const { return broadcast(vector, dims_, {axis_}); }
  Expr totals(const Expr& array) const { return sum(op_, array, batch_axes()); }

 private:
  Dims batch_axes() const { return other_axes(std::ssize(dims_), Dims{axis_}); }

  const Operation& op_;
  Dims dims_;
  int64_t axis_ = 0;
};

Results bias_add(const Operation& op) {
  const Expr x = op.input(0);
  const Channels channels(op, x);
  return x + channels.spread(channels.vector_input(1));
}

Results bias_add_grad(const Operation& op) {
  return Channels(op, op.input(0)).totals(op.input(0));
}

double epsilon_of(const Operation& op) {
  return op.attr.real("epsilon", 1e-4F);
}

Expr batch_norm_input(const Operation& op, int64_t index) {
  const Expr x = op.input(index);
  require(x.shape().rank() == 4 || x.shape().rank() == 5,
          "input {} is {}, but must have rank 4 or 5", index, x.shape().to_string());
  return widened(x);
}

Exprs normalize_by_estimates(const Operation& op, const Expr& x) {
  const Channels channels(op, x);
  const Expr mean = channels.vector_input(3);
  const Expr variance = channels.vector_input(4);
  const Expr gain = rsqrt(variance + epsilon_of(op)) * channels.vector_input(1);
  const Expr y = (x - channels.spread(mean)) * channels.spread(gain) +
                 channels.spread(channels.vector_input(2));
  return {y, mean, variance, mean, variance};
}

// The running variance is unbiased. The one that normalises, and that the gradient gets, is not.
Exprs normalize_by_batch(const Operation& op, const Expr& x) {
  const Channels channels(op, x);
  const Expr batch = batch_norm_training(x, channels.vector_input(1), channels.vector_input(2),
                                         epsilon_of(op), channels.axis());
  const double factor = op.attr.real("exponential_avg_factor", 1);
  const auto running = [&](int64_t index, const Expr& current) {
    return factor == 1 ? current : (1 - factor) * channels.vector_input(index) + factor * current;
  };
  const auto count = static_cast<double>(channels.population());
  const Expr unbiased = batch[2] * (count / std::max(count - 1, 1.0));
  return {batch[0], running(3, batch[1]), running(4, unbiased), batch[1], batch[2]};
}

Results fused_batch_norm(const Operation& op) {
  const Expr x = batch_norm_input(op, 0);
  Exprs results =
      op.attr.flag("is_training", true) ? normalize_by_batch(op, x) : normalize_by_estimates(op, x);
  results[0] = convert(results[0], op.input(0).type());
  return results;
}

// The further output is scratch space for GPUs.
Results fused_batch_norm_v3(const Operation& op) {
  Results results = fused_batch_norm(op);
  results.tensors.emplace_back(op.builder().constant<float>(0));
  return results;
}

// The tuple of the gradients of x, the scale and the offset.
Expr batch_norm_gradients(const Operation& op) {
  const Expr gradient = batch_norm_input(op, 0);
  const Expr x = batch_norm_input(op, 1);
  const Channels channels(op, x);
  const Expr scale = channels.vector_input(2);
  const Expr mean = channels.vector_input(3);
  const Expr variance = channels.vector_input(4);
  if (op.attr.flag("is_training", true))
    return batch_norm_grad(x, scale, mean, variance, gradient, epsilon_of(op), channels.axis());
  const Expr inverse_deviation = rsqrt(variance + epsilon_of(op));
  return tuple({gradient * channels.spread(scale * inverse_deviation),
                channels.totals(gradient * (x - channels.spread(mean))) * inverse_deviation,
                channels.totals(gradient)});
}

Results fused_batch_norm_grad(const Operation& op) {
  const Expr gradients = batch_norm_gradients(op);
  const Expr unused = op.builder().full({ElementType::F32, {0}}, 0);
  return Exprs{convert(gradients[0], op.input(0).type()), gradients[1], gradients[2], unused,
               unused};
}

// Scales each element by (bias + alpha * the sum of squares in nearby channels) ^ -beta.
struct LocalResponse {
  explicit LocalResponse(const Operation& op)
      : radius(op.attr.integer("depth_radius", 5)),
        bias(op.attr.real("bias", 1)),
        alpha(op.attr.real("alpha", 1)),
        beta(op.attr.real("beta", 0.5)) {
    require(radius >= 0, "the depth radius is {}, but must not be negative", radius);
  }

  Expr nearby_sum(const Expr& x) const {
    const int64_t reach = std::min(radius, x.dims()[3]);
    const Dims padding = {0, 0, 0, reach};
    const Window window = {
        .size = {1, 1, 1, 2 * reach + 1}, .pad_low = padding, .pad_high = padding};
    return reduce_window(x, 0, window, [](const Expr& a, const Expr& b) { return a + b; });
  }

  Expr norm(const Expr& x) const { return bias + alpha * nearby_sum(x * x); }

  int64_t radius;
  double bias;
  double alpha;
  double beta;
};

Results local_response_norm(const Operation& op) {
  const LocalResponse response(op);
  const Expr x = widened(op.input_of_rank(0, 4));
  return convert(x * pow(response.norm(x), -response.beta), op.input(0).type());
}

Results local_response_norm_grad(const Operation& op) {
  const LocalResponse response(op);
  const Expr gradient = widened(op.input_of_rank(0, 4));
  const Expr x = widened(op.input_of_rank(1, 4));
  const Expr y = widened(op.input_of_rank(2, 4));
  const Expr norm = response.norm(x);
  const Expr through_norms =
      -2 * response.alpha * response.beta * x * response.nearby_sum(gradient * y / norm);
  return convert(gradient * pow(norm, -response.beta) + through_norms, op.input(0).type());
}

// Along the last axis, and in f32 for narrow floats.
class Softmax {
 public:
  Softmax(const Operation& op, const Expr& logits)
      : op_(op), dims_(logits.dims()), shifted_(widened(logits)) {
    require(!dims_.empty() && is_float(logits.type()),
            "the logits are {}, but must be floats of at least rank 1", logits.shape().to_string());
    shifted_ = shifted_ - spread(reduce_with(op, Op::Maximum, shifted_, {last_axis()}));
  }

  Expr probabilities() const { return exp(shifted_) / spread(row_sums(exp(shifted_))); }
  Expr logarithms() const { return shifted_ - spread(log(row_sums(exp(shifted_)))); }

  Expr row_sums(const Expr& x) const { return sum(op_, x, {last_axis()}); }
  Expr spread(const Expr& rows) const { return broadcast(rows, dims_, sequence(last_axis())); }

 private:
  int64_t last_axis() const { return std::ssize(dims_) - 1; }

  const Operation& op_;
  Dims dims_;
  Expr shifted_;
};

Results softmax(const Operation& op) {
  return convert(Softmax(op, op.input(0)).probabilities(), op.input(0).type());
}

Results log_softmax(const Operation& op) {
  return convert(Softmax(op, op.input(0)).logarithms(), op.input(0).type());
}

Results cross_entropy(const Operation& op) {
  const Exprs inputs = broadcast_inputs(op, 2);
  const Shape& shape = inputs[0].shape();
  require(shape.rank() == 2, "the logits and labels broadcast to {}, but must have rank 2",
          shown_dims(shape.dims()));
  const Softmax rows(op, inputs[0]);
  const Expr labels = widened(inputs[1]);
  return Exprs{convert(rows.row_sums(labels * -rows.logarithms()), shape.type()),
               convert(rows.probabilities() - labels, shape.type())};
}

Results sparse_cross_entropy(const Operation& op) {
  const Expr logits = op.input_of_rank(0, 2);
  const Expr labels = op.input_of_rank(1, 1);
  const int64_t classes = logits.dims()[1];
  require(labels.dims()[0] == logits.dims()[0] && classes > 0,
          "the logits are {} and the labels {}, but each label needs a row of at least one class",
          shown_dims(logits.dims()), shown_dims(labels.dims()));
  const Softmax rows(op, logits);
  op.check(is_index_below(labels, classes),
           text("a label value is outside the valid range of [0, {})", classes));

  const ElementType index_type = classes <= INT32_MAX ? ElementType::S32 : ElementType::S64;
  const Expr is_label =
      op.builder().iota({index_type, logits.dims()}, 1) == rows.spread(convert(labels, index_type));
  const Expr probabilities = rows.probabilities();
  return Exprs{convert(rows.row_sums(select(is_label, -rows.logarithms(), 0)), logits.type()),
               convert(select(is_label, probabilities - 1, probabilities), logits.type())};
}

constexpr OpRow kNormalizationOps[] = {
    {"BiasAdd BiasAddV1", bias_add},
    {"BiasAddGrad", bias_add_grad},
    {"FusedBatchNorm FusedBatchNormV2", fused_batch_norm,
     "y batch_mean batch_variance reserve_space_1 reserve_space_2"},
    {"FusedBatchNormV3", fused_batch_norm_v3,
     "y batch_mean batch_variance reserve_space_1 reserve_space_2 reserve_space_3"},
    {"FusedBatchNormGrad FusedBatchNormGradV2", fused_batch_norm_grad,
     "x_backprop scale_backprop offset_backprop reserve_space_3 reserve_space_4"},
    {"FusedBatchNormGradV3", fused_batch_norm_grad,
     "x_backprop scale_backprop offset_backprop reserve_space_4 reserve_space_5"},
    {"LRN", local_response_norm},
    {"LRNGrad", local_response_norm_grad},
    {"Softmax", softmax},
    {"LogSoftmax", log_softmax},
    {"SoftmaxCrossEntropyWithLogits", cross_entropy, "loss backprop"},
    {"SparseSoftmaxCrossEntropyWithLogits", sparse_cross_entropy, "loss backprop"},
};

}  // namespace

OpRows normalization_ops() {
  return kNormalizationOps;
}

}  // namespace tenfold::tensorflow
