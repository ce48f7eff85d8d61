// The ops that take positions from their operands.

#include <algorithm>

#include "ir/element_type.h"
#include "ir/shape_rules/rules.h"
#include "support/numbers.h"

namespace tenfold {
namespace {

/// The operands from `first` on are one start for each axis of operand 0.
void require_starts(const NodeCheck& check, int64_t first) {
  const Shape& operand = check.operand(0);
  check.require(check.operand_count() == first + operand.rank(),
                "was given {} operands, but takes {}, with a start index for each axis of {}",
                check.operand_count(), first + operand.rank(), operand);
  for (int64_t i = first; i < check.operand_count(); ++i) {
    check.require(check.operand(i).rank() == 0 && is_integer(check.operand(i).type()),
                  "operand {} is {}, but a start index must be an integer scalar", i,
                  check.operand(i));
  }
}

void require_fits(const NodeCheck& check, std::string_view name, const Dims& sizes) {
  const Shape& operand = check.operand(0);
  bool fits = std::ssize(sizes) == operand.rank();
  for (int64_t i = 0; fits && i < operand.rank(); ++i) fits = sizes[i] <= operand.dim(i);
  check.require(fits, "{} has sizes {}, but must fit within operand {}", name, sizes, operand);
}

const Dims& slice_sizes(const NodeCheck& check) {
  const Dims& sizes = check.list(Attr::SliceSizes, "slice_sizes", check.operand(0).rank(), 0);
  require_fits(check, "the slice", sizes);
  return sizes;
}

/// Gather and scatter have the same attributes, under different names in HLO text.
struct IndexingNames {
  std::string_view window, collapsed, index_map, operand_batch, index_batch;
};
constexpr IndexingNames kGatherNames = {"offset_dims", "collapsed_slice_dims", "start_index_map",
                                        "operand_batching_dims", "start_indices_batching_dims"};
constexpr IndexingNames kScatterNames = {"update_window_dims", "inserted_window_dims",
                                         "scatter_dims_to_operand_dims", "input_batching_dims",
                                         "scatter_indices_batching_dims"};

/// The axes of a gather's result or a scatter's updates: some run through a window of the operand,
/// and the rest through the index vectors.
struct Indexing {
  Dims window_axes;
  Dims operand_axes;  ///< The operand's axis for each of `window_axes`.
  Dims index_axes;
  Dims index_sizes;  ///< The size of each of `index_axes`.

  int64_t rank() const { return std::ssize(window_axes) + std::ssize(index_axes); }
};

Indexing check_indexing(const NodeCheck& check, const Shape& indices, const IndexingNames& names) {
  const Shape& operand = check.operand(0);
  check.require(is_integer(indices.type()), "the indices are {}, but must be integers", indices);
  const int64_t vector_axis =
      check.integer(Attr::IndexVectorDim, "index_vector_dim", 0, indices.rank());

  const Dims& index_map = check.axes(Attr::IndexMap, names.index_map, operand.rank());
  const int64_t vector_size = vector_axis < indices.rank() ? indices.dim(vector_axis) : 1;
  check.require(std::ssize(index_map) == vector_size,
                "{} {} has {} entries, but the index vectors of {} have {}", names.index_map,
                index_map, index_map.size(), indices, vector_size);

  const Dims& collapsed = check.sorted_axes(Attr::CollapsedDims, names.collapsed, operand.rank());
  const Dims& batch = check.axes(Attr::OperandBatchDims, names.operand_batch, operand.rank());
  const Dims& index_batch = check.axes(Attr::IndexBatchDims, names.index_batch, indices.rank());
  check.require_disjoint(batch, names.operand_batch, collapsed, names.collapsed);
  check.require_disjoint(batch, names.operand_batch, index_map, names.index_map);
  check.require_disjoint(index_batch, names.index_batch, {vector_axis}, "index_vector_dim");
  check.require(pick(operand.dims(), batch) == pick(indices.dims(), index_batch),
                "{} {} of {} and {} {} of {} must have the same sizes", names.operand_batch, batch,
                operand, names.index_batch, index_batch, indices);

  Indexing indexing;
  indexing.operand_axes = other_axes(operand.rank(), collapsed, batch);
  indexing.index_sizes = pick(indices.dims(), other_axes(indices.rank(), Dims{vector_axis}));
  const int64_t window_rank = std::ssize(indexing.operand_axes);
  const int64_t rank = window_rank + std::ssize(indexing.index_sizes);
  check.list(Attr::WindowDims, names.window, window_rank, 0);
  indexing.window_axes = check.sorted_axes(Attr::WindowDims, names.window, rank);
  indexing.index_axes = other_axes(rank, indexing.window_axes);
  return indexing;
}

}  // namespace

Shapes infer_dynamic_slice(const NodeCheck& check) {
  require_starts(check, 1);
  return {check.operand(0).with_dims(slice_sizes(check))};
}

Shapes infer_dynamic_update_slice(const NodeCheck& check) {
  require_starts(check, 2);
  const Shape& update = check.operand(1);
  check.require_operand(1, "the update", update.with_type(check.operand(0).type()));
  require_fits(check, "the update", update.dims());
  if (!check.node().attributes.list(Attr::Strides).empty()) {
    const Dims& strides = check.list(Attr::Strides, "strides", update.rank(), 1);
    for (int64_t axis = 0; axis < update.rank(); ++axis) {
      const int64_t steps = update.dim(axis) - 1;
      const int64_t most = steps > 0 ? (check.operand(0).dim(axis) - 1) / steps : 1;
      check.require(strides[axis] <= most, "strides is {}, but can be at most {} along axis {}",
                    strides, most, axis);
    }
  }
  return {check.operand(0)};
}

Shapes infer_gather(const NodeCheck& check) {
  const Shape& operand = check.operand(0);
  const Indexing indexing = check_indexing(check, check.operand(1), kGatherNames);
  const Dims& sizes = slice_sizes(check);

  const Dims order = inverse_permutation(joined(indexing.window_axes, indexing.index_axes));
  const Shape result = operand.with_dims(
      pick(joined(pick(sizes, indexing.operand_axes), indexing.index_sizes), order));
  // An empty slice has no element to give, so it suits only an empty result.
  for (int64_t axis : other_axes(operand.rank(), indexing.operand_axes)) {
    check.require(sizes[axis] == 1 || (sizes[axis] == 0 && result.element_count() == 0),
                  "slice_sizes is {}, but must be 1 along axis {}, which the result leaves out",
                  sizes, axis);
  }
  return {result};
}

Shapes infer_scatter(const NodeCheck& check) {
  const int64_t count = check.operand_count() / 2;
  check.require(count > 0 && check.operand_count() % 2 == 1,
                "was given {} operands, but takes n arrays, the indices and n updates",
                check.operand_count());
  const Shape& operand = check.operand(0);
  const Shape& indices = check.operand(count);
  const Shape& updates = check.operand(count + 1);
  check.require_same_dims(0, count);
  for (int64_t i = 0; i < count; ++i) {
    check.require_operand(count + 1 + i, "updates", updates.with_type(check.operand(i).type()));
  }

  const Indexing indexing = check_indexing(check, indices, kScatterNames);
  check.require(updates.rank() == indexing.rank(), "the updates are {}, but must have {} axes",
                updates, indexing.rank());
  check.require(pick(updates.dims(), indexing.index_axes) == indexing.index_sizes,
                "axes {} of the updates {} must have the sizes {} of the indices {}",
                indexing.index_axes, updates, indexing.index_sizes, indices);
  for (size_t i = 0; i < indexing.window_axes.size(); ++i) {
    check.require(updates.dim(indexing.window_axes[i]) <= operand.dim(indexing.operand_axes[i]),
                  "axis {} of the updates {} must fit within axis {} of operand {}",
                  indexing.window_axes[i], updates, indexing.operand_axes[i], operand);
  }
  require_combiner(check, 0, check.scalars(count));
  return check.arrays(count, operand.dims());
}

}  // namespace tenfold
