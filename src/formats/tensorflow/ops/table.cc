#include "formats/tensorflow/ops/table.h"

#include <algorithm>
#include <unordered_map>

namespace tenfold::tensorflow {
namespace {

using Index = std::unordered_map<std::string_view, const OpRow*>;

Index index_by_name() {
  Index index;
  for (const Family& family : families()) {
    for (const OpRow& row : family.rows) {
      for (std::string_view name : split_words(row.names))
        TENFOLD_ASSERT(index.emplace(name, &row).second);
    }
  }
  return index;
}

}  // namespace

std::span<const Family> families() {
  // clang-format off
  static const Family all[] = {
      {"Graph structure", basic_ops()},
      {"Control flow", control_ops()},
      {"Lists", list_ops()},
      {"Lists", tensor_array_ops()},
      {"Variables", variable_ops()},
      {"Products", product_ops()},
      {"Convolutions", convolution_ops()},
      {"Pooling", pooling_ops()},
      {"Normalisation and losses", normalization_ops()},
      {"Optimisers", optimizer_ops()},
      {"Elementwise math", arithmetic_ops()},
      {"Elementwise math", cast_ops()},
      {"Elementwise math", special_function_ops()},
      {"Comparisons and logic", logic_ops()},
      {"Activations", activation_ops()},
      {"Reductions", reduction_ops()},
      {"Searching and counting", search_ops()},
      {"Random numbers", random_ops()},
      {"Quantisation", quantization_ops()},
      {"Images", resize_ops()},
      {"Images", warp_ops()},
      {"Images", color_ops()},
      {"Fourier transforms", fourier_ops()},
      {"Linear algebra", linear_algebra_ops()},
      {"Linear algebra", tridiagonal_ops()},
      {"Shapes", shape_ops()},
      {"Shapes", source_ops()},
      {"Rearranging", rearranging_ops()},
      {"Rearranging", pad_ops()},
      {"Rearranging", diagonal_ops()},
      {"Indexing", slice_ops()},
      {"Indexing", gather_ops()},
      {"Indexing", scatter_ops()},
      {"Segments and sparse tensors", segment_ops()},
      {"Segments and sparse tensors", sparse_ops()},
      {"Several devices", collective_ops()},
  };
  // clang-format on
  return all;
}

std::vector<std::string_view> split_words(std::string_view text) {
  std::vector<std::string_view> words;
  for (size_t start = 0; start < text.size();) {
    const size_t end = std::min(text.find(' ', start), text.size());
    words.push_back(text.substr(start, end - start));
    start = end + 1;
  }
  return words;
}

const OpRow* find_op(std::string_view name) {
  static const Index index = index_by_name();
  const auto found = index.find(name);
  return found != index.end() ? found->second : nullptr;
}

bool is_usually_compiled(std::string_view name) {
  const OpRow* row = find_op(name);
  return row != nullptr && !row->is_sized_by_data;
}

}  // namespace tenfold::tensorflow
