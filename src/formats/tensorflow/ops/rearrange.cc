// Ops that reshape, reorder, join and split arrays.

#include "algorithms/arrays.h"
#include "formats/tensorflow/ops/indexing.h"
#include "ir/elements.h"
#include "support/numbers.h"

namespace tenfold::tensorflow {
namespace {

/// An empty array can be split any number of ways, and each piece costs memory.
constexpr int64_t kMaxPieces = 1 << 20;

/// The size that -1 stands for. If the other sizes hold a zero, zeros are left out on both sides.
int64_t missing_size(const Shape& from, Dims others) {
  Dims given = from.dims();
  if (std::erase(others, 0) > 0) std::erase(given, 0);
  return product(given) / from.with_dims(others).element_count();
}

Results lower_reshape(const Operation& op) {
  const Expr x = op.input(0);
  require(op.input(1).shape().rank() <= 1, "the sizes are {}, but must be a vector",
          op.input(1).shape().to_string());
  const Dims wanted = op.integers(1);
  require(std::ranges::count(wanted, -1) <= 1, "only one of the sizes {} may be -1",
          shown_dims(wanted));
  Dims dims = wanted;
  if (const int64_t axis = position_of(dims, -1); axis >= 0)
    dims[axis] = missing_size(x.shape(), with_size(dims, axis, 1));
  require(x.shape().with_dims(dims).element_count() == x.shape().element_count(),
          "cannot reshape {}, which has {} elements, to {}", x.shape().to_string(),
          x.shape().element_count(), shown_dims(wanted));
  return reshape(x, dims);
}

Results lower_squeeze(const Operation& op) {
  const Expr x = op.input(0);
  Dims axes = op.attr["squeeze_dims"].integers;
  for (int64_t& axis : axes) {
    axis = normal_axis(axis, x.shape().rank());
    require(x.dims()[axis] == 1, "cannot squeeze axis {} of {}, as its size is not 1", axis,
            x.shape().to_string());
  }
  Dims dims = pick(x.dims(), other_axes(x.shape().rank(), axes));
  if (axes.empty()) std::erase(dims, 1);
  return reshape(x, dims);
}

Expr expanded(const Expr& x, int64_t axis) {
  return reshape(x, with_new_axis(x.dims(), axis));
}

Results lower_expand_dims(const Operation& op) {
  const Expr x = op.input(0);
  return expanded(x, normal_axis(op.integer(1), x.shape().rank() + 1));
}

Expr transposed(const Operation& op) {
  const Expr x = op.input(0);
  Dims permutation = integer_vector(op, 1);
  for (int64_t& axis : permutation) axis = normal_axis(axis, x.shape().rank());
  return transpose(x, permutation);
}

Results lower_transpose(const Operation& op) {
  return transposed(op);
}

Results lower_conjugate_transpose(const Operation& op) {
  return conjugate(transposed(op));
}

Results lower_broadcast_to(const Operation& op) {
  const Expr x = op.input(0);
  const Dims dims = integer_vector(op, 1);
  require(broadcast_dims(x.dims(), dims) == dims, "cannot broadcast {} to {}",
          x.shape().to_string(), shown_dims(dims));
  return broadcast(x, dims);
}

Results lower_tile(const Operation& op) {
  const Expr x = op.input(0);
  const Dims multiples = integer_vector(op, 1);
  require(multiples.size() == x.dims().size(),
          "the multiples are {}, but {} needs one for each axis", shown_dims(multiples),
          x.shape().to_string());
  Dims interleaved;
  Dims own_axes;
  for (int64_t axis = 0; axis < x.shape().rank(); ++axis) {
    interleaved.insert(interleaved.end(), {multiples[axis], x.dims()[axis]});
    own_axes.push_back(2 * axis + 1);
  }
  const Expr copies = broadcast(x, interleaved, own_axes);
  Dims dims = x.dims();
  for (size_t axis = 0; axis < dims.size(); ++axis) dims[axis] *= multiples[axis];
  return reshape(copies, dims);
}

Results lower_pack(const Operation& op) {
  const Shape first = op.input(0).shape();
  const int64_t axis = normal_axis(op.attr.integer("axis", 0), first.rank() + 1);
  std::vector<Input> pieces;
  for (const Expr& x : op.inputs(0, op.input_count())) {
    require(x.shape() == first, "the inputs must have one shape, but are {} and {}",
            first.to_string(), x.shape().to_string());
    pieces.emplace_back(expanded(x, axis));
  }
  return concatenate(pieces, axis);
}

/// Joins all inputs but one.
Expr concatenated(const Operation& op, int64_t first, int64_t axis) {
  const int64_t rank = input_of_least_rank(op, first, 1).shape().rank();
  return concatenate(as_inputs(op.inputs(first, op.input_count() - 1)), normal_axis(axis, rank));
}

Results lower_concat(const Operation& op) {
  return concatenated(op, 1, op.integer(0));
}

Results lower_concat_v2(const Operation& op) {
  return concatenated(op, 0, op.integer(op.input_count() - 1));
}

Results lower_parallel_concat(const Operation& op) {
  return concatenate(as_inputs(op.inputs(0, op.input_count())), 0);
}

Exprs pieces_of(const Expr& x, int64_t axis, const Dims& sizes) {
  Exprs pieces;
  int64_t start = 0;
  for (int64_t size : sizes) {
    pieces.push_back(slice_along(x, axis, start, start + size));
    start += size;
  }
  return pieces;
}

Exprs equal_pieces(const Expr& x, int64_t axis, int64_t count) {
  require(count > 0 && x.dims()[axis] % count == 0,
          "cannot split axis {} of {} into {} equal pieces", axis, x.shape().to_string(), count);
  if (count > kMaxPieces)
    refuse("makes {} pieces, but at most {} can be compiled", count, kMaxPieces);
  return pieces_of(x, axis, Dims(count, x.dims()[axis] / count));
}

Results lower_unpack(const Operation& op) {
  const Expr x = op.input(0);
  const int64_t axis = normal_axis(op.attr.integer("axis", 0), x.shape().rank());
  const int64_t count = op.attr.integer("num");
  require(x.dims()[axis] == count, "axis {} of {} must have the size {}", axis,
          x.shape().to_string(), count);
  if (count == 0) return {};
  const Dims dims = pick(x.dims(), other_axes(x.shape().rank(), Dims{axis}));
  Exprs pieces = equal_pieces(x, axis, count);
  for (Expr& piece : pieces) piece = reshape(piece, dims);
  return pieces;
}

Results lower_split(const Operation& op) {
  const Expr x = op.input(1);
  return equal_pieces(x, normal_axis(op.integer(0), x.shape().rank()),
                      op.attr.integer("num_split"));
}

Results lower_split_v(const Operation& op) {
  const Expr x = op.input(0);
  const int64_t axis = normal_axis(op.integer(2), x.shape().rank());
  Dims sizes = integer_vector(op, 1);
  require(std::ssize(sizes) == op.attr.integer("num_split"), "there are {} sizes for {} pieces",
          sizes.size(), op.attr.integer("num_split"));
  const int64_t open = position_of(sizes, -1);
  int64_t rest = x.dims()[axis];
  bool fits = true;
  for (int64_t i = 0; fits && i < std::ssize(sizes); ++i) {
    if (i == open) continue;
    fits = sizes[i] >= 0 && sizes[i] <= rest;
    if (fits) rest -= sizes[i];
  }
  require(fits && (open >= 0 || rest == 0), "the sizes {} must add up to that of axis {} of {}",
          shown_dims(sizes), axis, x.shape().to_string());
  if (open >= 0) sizes[open] = rest;
  return pieces_of(x, axis, sizes);
}

Results lower_reverse(const Operation& op) {
  const Expr x = op.input(0);
  const Dims flags = integer_vector(op, 1);
  require(flags.size() == x.dims().size(), "there are {} flags, but {} needs one for each axis",
          flags.size(), x.shape().to_string());
  Dims axes = sequence(x.shape().rank());
  std::erase_if(axes, [&](int64_t axis) { return flags[axis] == 0; });
  return reverse(x, axes);
}

Results lower_reverse_v2(const Operation& op) {
  const Expr x = op.input(0);
  if (x.dims().empty()) return x;
  Dims axes = integer_vector(op, 1);
  for (int64_t& axis : axes) axis = normal_axis(axis, x.shape().rank());
  return reverse(x, axes);
}

Results lower_reverse_sequence(const Operation& op) {
  const Expr x = op.input(0);
  const int64_t rank = x.shape().rank();
  const Dims axes = {normal_axis(op.attr.integer("batch_dim", 0), rank),
                     normal_axis(op.attr.integer("seq_dim"), rank)};
  require(axes[0] != axes[1], "batch_dim and seq_dim are both {}", axes[0]);
  const Dims dims = pick(x.dims(), axes);
  const Expr lengths = op.input_of_rank(1, 1);
  require(lengths.dims()[0] == dims[0], "there are {} lengths for {} sequences", lengths.dims()[0],
          dims[0]);
  op.check(is_index_below(lengths, dims[1] + 1), text("a length is not in [0, {}]", dims[1]));

  const Expr length = broadcast(lengths, dims, {0});
  const Expr step = op.builder().iota(length.shape(), 1);
  const Expr source = select(step < length, length - 1 - step, step);
  const Dims order = joined(axes, other_axes(rank, axes));
  return transpose(algorithms::take(transpose(x, order), source, 1, 1), inverse_permutation(order));
}

/// `shift` is an s64[] below the size of the axis.
Expr rolled(const Operation& op, const Expr& x, int64_t axis, const Expr& shift) {
  const int64_t size = x.dims()[axis];
  if (const std::optional<Literal> known = op.known(shift)) {
    const int64_t cut = size - element_as_integer(*known, 0);
    return concatenate({slice_along(x, axis, cut, size), slice_along(x, axis, 0, cut)}, axis);
  }
  std::vector<Input> starts(x.shape().rank(), Input(0));
  starts[axis] = size - shift;
  return dynamic_slice(concatenate({x, x}, axis), starts, x.dims());
}

Results lower_roll(const Operation& op) {
  Expr x = input_of_least_rank(op, 0, 1);
  const Expr given = op.input(1);
  require(given.shape().rank() <= 1 && given.dims() == op.input(2).dims(),
          "the shifts are {} and the axes {}, but must be scalars or vectors of one size",
          given.shape().to_string(), op.input(2).shape().to_string());
  const Dims axes = op.integers(2);
  const Expr shifts = reshape(given, {std::ssize(axes)});
  for (int64_t i = 0; i < std::ssize(axes); ++i) {
    const int64_t axis = normal_axis(axes[i], x.shape().rank());
    if (x.dims()[axis] == 0) continue;
    const Expr shift = reshape(slice_along(shifts, 0, i, i + 1), {});
    x = rolled(op, x, axis, wrapped_index(shift, x.dims()[axis]));
  }
  return x;
}

constexpr OpRow kRearrangingOps[] = {
    {"Reshape", lower_reshape},
    {"Squeeze", lower_squeeze},
    {"ExpandDims", lower_expand_dims},
    {"Transpose", lower_transpose},
    {"ConjugateTranspose", lower_conjugate_transpose},
    {"BroadcastTo", lower_broadcast_to},
    {"Tile", lower_tile},
    {"Pack", lower_pack},
    {"Unpack", lower_unpack},
    {"Concat", lower_concat},
    {"ConcatV2", lower_concat_v2},
    {"ParallelConcat", lower_parallel_concat},
    {"Split", lower_split},
    {"SplitV", lower_split_v},
    {"Reverse", lower_reverse},
    {"ReverseV2", lower_reverse_v2},
    {"ReverseSequence", lower_reverse_sequence},
    {"Roll", lower_roll},
};

}  // namespace

OpRows rearranging_ops() {
  return kRearrangingOps;
}

}  // namespace tenfold::tensorflow
