#pragma once

#include "formats/tensorflow/ops/arrays.h"

// The geometry that convolutions, pooling and patches share.
namespace tenfold::tensorflow {

/// Where the node's `data_format` has the channels, for a rank of at least 2.
int64_t channel_axis(const Operation& op, int64_t rank);
/// The batch, the channels, then the spatial axes.
Dims image_axes(const Operation& op, int64_t rank);

/// A window's way over an array. Each list has an entry for every axis.
struct Sliding {
  /// Pads as the node's `padding` and `explicit_paddings` say. Checks the lists.
  Sliding(const Operation& op, Dims input_dims, Dims size, Dims strides, Dims dilations);

  /// Leads from the output back to the input: each of its positions covers the windows that held
  /// that element.
  Window transposed() const;
  /// From the first to the last tap.
  int64_t extent(size_t axis) const;
  void require_unit_on(int64_t axis, std::string_view name) const;
  void require_output(const Expr& x) const;

  Dims input;
  Dims output;
  Window window;
};

/// The axes of the output, then those within a window.
Expr windows_of(const Expr& x, const Input& fill, const Sliding& sliding);

/// -inf for floats.
Expr lowest_value(const Operation& op, ElementType type);
/// `x`, with the lowest finite value for NaN and -inf. Some of TensorFlow's maxima start there, and
/// take only what is greater.
Expr at_least_finite(const Operation& op, const Expr& x);

}  // namespace tenfold::tensorflow
