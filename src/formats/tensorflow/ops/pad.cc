// Padding, and the ops that trade blocks of space for batch or depth.

#include "formats/tensorflow/ops/indexing.h"
#include "ir/limits.h"
#include "support/numbers.h"

namespace tenfold::tensorflow {
namespace {

struct Margins {
  Dims low;
  Dims high;
};

/// Input `index`, which has a row of two amounts for each of `count` axes.
Margins margins_input(const Operation& op, int64_t index, int64_t count) {
  const Shape shape = op.input(index).shape();
  require(shape.dims() == Dims{count, 2}, "input {} is {}, but must have the shape [{},2]", index,
          shape.to_string(), count);
  const Dims amounts = op.integers(index);
  Margins margins;
  for (size_t i = 0; i < amounts.size(); ++i) {
    require(amounts[i] >= 0, "the amounts {} must not be negative", shown_dims(amounts));
    require(amounts[i] <= kMaxArrayBytes, "the amount {} is too large", amounts[i]);
    (i % 2 == 0 ? margins.low : margins.high).push_back(amounts[i]);
  }
  return margins;
}

Results lower_pad(const Operation& op) {
  const Expr x = op.input(0);
  const Margins margins = margins_input(op, 1, x.shape().rank());
  const Input fill = op.input_count() > 2 ? Input(op.input_of_rank(2, 0)) : Input(0);
  return pad(x, fill, margins.low, margins.high);
}

/// How many elements at each end of an axis of `size` have no mirror image.
int64_t unmirrored_edge(const Operation& op, int64_t size, int64_t widest_margin) {
  const std::string mode = op.attr.text("mode");
  require(mode == "REFLECT" || mode == "SYMMETRIC",
          "the mode is '{}', but must be REFLECT or SYMMETRIC", mode);
  const int64_t edge = mode == "REFLECT" ? 1 : 0;
  require(widest_margin <= size - edge,
          "cannot mirror {} elements of an axis of size {} in {} mode", widest_margin, size, mode);
  return edge;
}

Expr mirror_image(const Expr& x, int64_t axis, int64_t start, int64_t count) {
  return reverse(slice_along(x, axis, start, start + count), {axis});
}

Results lower_mirror_pad(const Operation& op) {
  Expr x = op.input(0);
  const Margins margins = margins_input(op, 1, x.shape().rank());
  for (int64_t axis = 0; axis < x.shape().rank(); ++axis) {
    const int64_t low = margins.low[axis];
    const int64_t high = margins.high[axis];
    if (low == 0 && high == 0) continue;
    const int64_t size = x.dims()[axis];
    const int64_t edge = unmirrored_edge(op, size, std::max(low, high));
    x = concatenate(
        {mirror_image(x, axis, edge, low), x, mirror_image(x, axis, size - edge - high, high)},
        axis);
  }
  return x;
}

/// Folds each margin back onto the elements that it mirrors.
Results lower_mirror_pad_grad(const Operation& op) {
  Expr x = op.input(0);
  const Margins margins = margins_input(op, 1, x.shape().rank());
  for (int64_t axis = 0; axis < x.shape().rank(); ++axis) {
    const int64_t low = margins.low[axis];
    const int64_t high = margins.high[axis];
    if (low == 0 && high == 0) continue;
    const int64_t size = x.dims()[axis] - low - high;
    const int64_t edge = unmirrored_edge(op, size, std::max(low, high));
    const Expr before = pad_along(mirror_image(x, axis, 0, low), axis, edge, size - edge - low);
    const Expr after =
        pad_along(mirror_image(x, axis, low + size, high), axis, size - edge - high, edge);
    x = slice_along(x, axis, low, low + size) + before + after;
  }
  return x;
}

int64_t block_size(const Operation& op) {
  const int64_t size = op.attr.integer("block_size");
  require(size > 1 && size <= INT32_MAX, "the block size is {}, but must be in [2, 2^31)", size);
  return size;
}

/// The blocks of SpaceToBatch and BatchToSpace, in their general and their two-dimensional form.
struct Blocks {
  explicit Blocks(const Operation& op) {
    const bool is_general = op.input_count() > 2;
    sizes = is_general ? integer_vector(op, 1) : Dims(2, block_size(op));
    require(std::ranges::all_of(sizes, [](int64_t size) { return size > 0; }),
            "the block sizes {} must be positive", shown_dims(sizes));
    count = Shape(ElementType::Pred, sizes).element_count();
    rank = std::ssize(sizes);
    const Expr x = is_general ? input_of_least_rank(op, 0, rank + 1) : op.input_of_rank(0, 4);
    inner = dims_from(x.dims(), rank + 1);
    margins = margins_input(op, is_general ? 2 : 1, rank);
    for (Dims* amounts : {&margins.low, &margins.high}) {
      amounts->insert(amounts->begin(), 0);
      amounts->resize(x.shape().rank(), 0);
    }
  }

  /// Transposes [batch, rows, block height, columns, block width, inner...] into
  /// [block height, block width, batch, rows, columns, inner...].
  Dims to_batch_order() const {
    Dims within;
    Dims across = {0};
    for (int64_t i = 0; i < rank; ++i) {
      across.push_back(2 * i + 1);
      within.push_back(2 * i + 2);
    }
    return joined(joined(within, across), sequence(std::ssize(inner), 2 * rank + 1));
  }

  Dims sizes;
  int64_t count;  ///< Of the elements in a block.
  int64_t rank;
  Dims inner;       ///< The sizes of the axes after the spatial ones.
  Margins margins;  ///< For every axis.
};

Results lower_space_to_batch(const Operation& op) {
  const Blocks blocks(op);
  const Expr x = pad(op.input(0), 0, blocks.margins.low, blocks.margins.high);
  Dims split = {x.dims()[0]};
  Dims dims = x.dims();
  for (int64_t i = 0; i < blocks.rank; ++i) {
    require(dims[i + 1] % blocks.sizes[i] == 0,
            "the padded size {} is no multiple of the block's {}", dims[i + 1], blocks.sizes[i]);
    dims[i + 1] /= blocks.sizes[i];
    split.insert(split.end(), {dims[i + 1], blocks.sizes[i]});
  }
  const Expr moved = transpose(reshape(x, joined(split, blocks.inner)), blocks.to_batch_order());
  dims[0] *= blocks.count;
  return reshape(moved, dims);
}

Results lower_batch_to_space(const Operation& op) {
  const Blocks blocks(op);
  const Expr x = op.input(0);
  require(x.dims()[0] % blocks.count == 0, "the batch size {} is no multiple of the block's {}",
          x.dims()[0], blocks.count);
  Dims dims = with_size(x.dims(), 0, x.dims()[0] / blocks.count);
  const Expr moved = transpose(reshape(x, joined(blocks.sizes, dims)),
                               inverse_permutation(blocks.to_batch_order()));
  for (int64_t i = 0; i < blocks.rank; ++i) dims[i + 1] *= blocks.sizes[i];
  Dims limits = dims;
  for (size_t axis = 0; axis < dims.size(); ++axis) {
    limits[axis] -= blocks.margins.high[axis];
    require(limits[axis] >= blocks.margins.low[axis], "the crops of axis {} exceed its size, {}",
            axis, dims[axis]);
  }
  return slice(reshape(moved, dims), blocks.margins.low, limits);
}

/// Both take NHWC images.
Expr space_to_depth(const Expr& x, int64_t block) {
  const Dims& dims = x.dims();
  require(dims[1] % block == 0 && dims[2] % block == 0,
          "the height {} and width {} must be multiples of the block size, {}", dims[1], dims[2],
          block);
  const int64_t rows = dims[1] / block;
  const int64_t columns = dims[2] / block;
  const Expr split = reshape(x, {dims[0], rows, block, columns, block, dims[3]});
  return reshape(transpose(split, {0, 1, 3, 2, 4, 5}),
                 {dims[0], rows, columns, block * block * dims[3]});
}

Expr depth_to_space(const Expr& x, int64_t block) {
  const Dims& dims = x.dims();
  require(dims[3] % (block * block) == 0, "the depth {} must be a multiple of the block's area, {}",
          dims[3], block * block);
  const int64_t depth = dims[3] / (block * block);
  const Expr split = reshape(x, {dims[0], dims[1], dims[2], block, block, depth});
  return reshape(transpose(split, {0, 1, 3, 2, 4, 5}),
                 {dims[0], dims[1] * block, dims[2] * block, depth});
}

template <Expr (*move_blocks)(const Expr&, int64_t)>
Results lower_in_data_format(const Operation& op) {
  const std::string format = op.attr.text("data_format", "NHWC");
  if (format != "NHWC" && format != "NCHW") refuse("the data format is {}", format);
  const Dims order = format == "NCHW" ? Dims{0, 2, 3, 1} : sequence(4);
  const Expr images = transpose(op.input_of_rank(0, 4), order);
  return transpose(move_blocks(images, block_size(op)), inverse_permutation(order));
}

constexpr OpRow kPadOps[] = {
    {"Pad PadV2", lower_pad},
    {"MirrorPad", lower_mirror_pad},
    {"MirrorPadGrad", lower_mirror_pad_grad},
    {"SpaceToBatch SpaceToBatchND", lower_space_to_batch},
    {"BatchToSpace BatchToSpaceND", lower_batch_to_space},
    {"SpaceToDepth", lower_in_data_format<space_to_depth>},
    {"DepthToSpace", lower_in_data_format<depth_to_space>},
};

}  // namespace

OpRows pad_ops() {
  return kPadOps;
}

}  // namespace tenfold::tensorflow
