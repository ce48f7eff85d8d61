#pragma once

#include <span>
#include <string_view>

#include "formats/tensorflow/import/operation.h"

// Every op that can be compiled, by family. Each family has a source file of its own.
namespace tenfold::tensorflow {

/// A node's outputs, in order.
struct Results {
  Results() = default;
  Results(const Expr& array) : tensors{array} {}
  Results(Tensor tensor) : tensors{std::move(tensor)} {}
  Results(const Exprs& arrays) : tensors(arrays.begin(), arrays.end()) {}
  Results(Tensors all) : tensors(std::move(all)) {}

  Tensors tensors;
};

struct OpRow {
  /// With spaces between the names that share the lowering.
  std::string_view names;
  /// Null for the ops that give a graph its structure, and are dealt with before or around this.
  Results (*lower)(const Operation& op);
  /// If the op declares several outputs: their names, with spaces between. Functions use them.
  std::string_view outputs = {};
  /// Whether the op selects by an input's elements, and so compiles only if those are constants.
  bool is_sized_by_data = false;
};

using OpRows = std::span<const OpRow>;

OpRows activation_ops();
OpRows arithmetic_ops();
OpRows basic_ops();
OpRows cast_ops();
OpRows collective_ops();
OpRows color_ops();
OpRows control_ops();
OpRows convolution_ops();
OpRows fourier_ops();
OpRows linear_algebra_ops();
OpRows list_ops();
OpRows logic_ops();
OpRows normalization_ops();
OpRows optimizer_ops();
OpRows pooling_ops();
OpRows product_ops();
OpRows quantization_ops();
OpRows random_ops();
OpRows reduction_ops();
OpRows resize_ops();
OpRows search_ops();
OpRows special_function_ops();
OpRows tridiagonal_ops();
OpRows tensor_array_ops();
OpRows variable_ops();
OpRows warp_ops();
OpRows shape_ops();
OpRows source_ops();
OpRows rearranging_ops();
OpRows pad_ops();
OpRows diagonal_ops();
OpRows slice_ops();
OpRows gather_ops();
OpRows scatter_ops();
OpRows segment_ops();
OpRows sparse_ops();

struct Family {
  /// Families with the same title are one group in the manual.
  std::string_view title;
  OpRows rows;
};

std::span<const Family> families();
std::vector<std::string_view> split_words(std::string_view text);

/// Null if the op is unknown.
const OpRow* find_op(std::string_view name);
/// Whether the op can be expected to compile when nothing is known of its inputs.
bool is_usually_compiled(std::string_view name);
/// Whether the op is about the program's devices, so that the host cannot take it over.
bool needs_other_devices(std::string_view name);

}  // namespace tenfold::tensorflow
