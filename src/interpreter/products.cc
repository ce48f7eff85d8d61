// Dot and convolution. Terms are summed in a type wider than the result's, and rounded once.

#include <algorithm>

#include "interpreter/array_ops.h"
#include "interpreter/indexing.h"
#include "interpreter/wide_array.h"
#include "support/numbers.h"

namespace tenfold::interpreter {
namespace {

/// Calls `compute` with a zero of the type in which to sum the terms of `node`.
template <typename Compute>
Literal with_accumulator_for(const Node& node, const Compute& compute) {
  const ElementType type = node.shape().type();
  if (node.shape().element_count() == 0) return Literal(node.shape());
  if (is_complex(type)) return compute(Complex());
  if (type == ElementType::F64) return compute(Real());
  if (is_float(type)) return compute(double());
  return compute(uint64_t());
}

template <typename Wide>
Wide inner_product(const Wide* a, const Wide* b, int64_t length) {
  Wide sum{};
  for (int64_t i = 0; i < length; ++i) {
    if constexpr (std::is_same_v<Wide, Complex>) {
      sum += multiply(a[i], b[i]);
    } else {
      sum += a[i] * b[i];
    }
  }
  return sum;
}

/// One side of a dot as a stack of matrices, with the contracted axes along the rows.
struct Matrices {
  Literal elements;
  int64_t count;
  int64_t rows;
  int64_t columns;
};

Matrices as_matrices(const Literal& operand, const Dims& batch, const Dims& contracting) {
  const Dims& dims = operand.shape().dims();
  const Dims free = other_axes(operand.shape().rank(), batch, contracting);
  return {transposed(operand, joined(joined(batch, free), contracting)), product(pick(dims, batch)),
          product(pick(dims, free)), product(pick(dims, contracting))};
}

template <typename Wide>
Literal multiply_rows(const Shape& shape, const Matrices& lhs, const Matrices& rhs) {
  const std::vector<Wide> a = widen<Wide>(lhs.elements);
  const std::vector<Wide> b = widen<Wide>(rhs.elements);
  const TypeInfo& type = info(shape.type());
  Literal result(shape);
  for_each_index({lhs.count, lhs.rows, rhs.rows}, [&](const Dims& index, int64_t position) {
    const Wide* lhs_row = a.data() + (index[0] * lhs.rows + index[1]) * lhs.columns;
    const Wide* rhs_row = b.data() + (index[0] * rhs.rows + index[2]) * rhs.columns;
    store(result, position, from_wide(type, inner_product(lhs_row, rhs_row, lhs.columns)));
  });
  return result;
}

/// From {first, feature, spatial...} to {first, spatial..., feature}.
Dims features_last(Dims axes) {
  std::rotate(axes.begin() + 1, axes.begin() + 2, axes.end());
  return axes;
}

Dims spatial_dims(const Dims& dims) {
  return {dims.begin() + 1, dims.end() - 1};
}

Literal reverse_window(const Literal& kernel, const Dims& reversal) {
  Dims axes;
  for (int64_t i = 0; i < std::ssize(reversal); ++i) {
    if (reversal[i] != 0) axes.push_back(i + 1);
  }
  return reversed(kernel, axes);
}

/// The input, the kernel and the result all have their features last.
template <typename Wide>
Literal convolve(const Attributes& attributes, const Shape& shape, const Literal& input,
                 const Literal& kernel) {
  const std::vector<Wide> pixels = widen<Wide>(input);
  const std::vector<Wide> weights = widen<Wide>(kernel);
  const Dims image_dims = spatial_dims(input.shape().dims());
  const int64_t image_size = product(image_dims);
  const int64_t input_features = input.shape().dims().back();
  const int64_t depth = kernel.shape().dims().back();
  const std::vector<Wide> padding(depth);
  // Padding is zeros, but a transposed convolution has no terms for its holes and padding.
  const bool is_transposed = std::ranges::any_of(attributes.list(Attr::BaseDilation),
                                                 [](int64_t dilation) { return dilation > 1; });

  const Dims result_dims = spatial_dims(shape.dims());
  const int64_t result_size = product(result_dims);
  const int64_t batch_size = shape.dims().front();
  const int64_t features = shape.dims().back();
  const int64_t feature_group_size = features / attributes.integer(Attr::FeatureGroups);
  const int64_t batch_group_size = features / attributes.integer(Attr::BatchGroups);

  Literal result(shape);
  for_each_index(result_dims, [&](const Dims& place, int64_t place_position) {
    const Dims taps = window_positions(attributes, image_dims, place);
    for_each_index({batch_size, features}, [&](const Dims& index, int64_t) {
      const int64_t batch = index[0];
      const int64_t feature = index[1];
      const int64_t image = feature / batch_group_size * batch_size + batch;
      const int64_t first_input_feature = feature / feature_group_size * depth;
      const Wide* weight = weights.data() + feature * std::ssize(taps) * depth;
      Wide sum{};
      for (int64_t tap : taps) {
        const int64_t start = (image * image_size + tap) * input_features + first_input_feature;
        const Wide* pixel = tap == kPadding ? padding.data() : pixels.data() + start;
        if (tap != kPadding || !is_transposed) sum += inner_product(pixel, weight, depth);
        weight += depth;
      }
      const int64_t position = (batch * result_size + place_position) * features + feature;
      store(result, position, from_wide(info(shape.type()), sum));
    });
  });
  return result;
}

}  // namespace

Literal dot(const Node& node, const Literal& lhs, const Literal& rhs) {
  const Attributes& attributes = node.attributes;
  const Matrices a =
      as_matrices(lhs, attributes.list(Attr::LhsBatch), attributes.list(Attr::LhsContracting));
  const Matrices b =
      as_matrices(rhs, attributes.list(Attr::RhsBatch), attributes.list(Attr::RhsContracting));
  return with_accumulator_for(
      node, [&](auto zero) { return multiply_rows<decltype(zero)>(node.shape(), a, b); });
}

Literal convolution(const Node& node, const Literal& input, const Literal& kernel) {
  const Attributes& attributes = node.attributes;
  const Literal images = transposed(input, features_last(attributes.list(Attr::InputAxes)));
  const Literal filters =
      reverse_window(transposed(kernel, features_last(attributes.list(Attr::KernelAxes))),
                     attributes.list(Attr::WindowReversal));
  const Dims result_axes = features_last(attributes.list(Attr::OutputAxes));
  const Shape shape = node.shape().with_dims(pick(node.shape().dims(), result_axes));
  return with_accumulator_for(node, [&](auto zero) {
    const Literal result = convolve<decltype(zero)>(attributes, shape, images, filters);
    return transposed(result, inverse_permutation(result_axes));
  });
}

}  // namespace tenfold::interpreter
