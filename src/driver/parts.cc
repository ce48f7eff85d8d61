// Cuts arguments into the parts that a partitioned program takes, and joins its results.

#include <cstring>
#include <utility>

#include "ir/graph_builder.h"
#include "ir/tiling.h"
#include "support/fail.h"
#include "support/function_ref.h"
#include "support/numbers.h"
#include "tenfold/executable.h"
#include "tenfold/partition.h"

namespace tenfold {
namespace {

/// Calls `copy` with the byte offsets, in the whole and in the tile, and the length of each row
/// that the two share.
void for_each_row(const Shape& whole, const Tiling& tiling, int64_t partition,
                  FunctionRef<void(int64_t, int64_t, int64_t)> copy) {
  if (whole.element_count() == 0) return;
  const int64_t width = whole.byte_size() / whole.element_count();
  const Dims tile = tiling.tile_dims(whole.dims());
  const Dims position = tiling.position_of(partition);
  const Dims strides = row_major_strides(whole.dims());
  Dims shared;
  int64_t start = 0;
  for (size_t axis = 0; axis < tile.size(); ++axis) {
    start += position[axis] * tile[axis] * strides[axis];
    shared.push_back(std::min(tile[axis], whole.dims()[axis] - position[axis] * tile[axis]));
    if (shared.back() <= 0) return;
  }
  const int64_t row = shared.empty() ? 1 : std::exchange(shared.back(), 1);
  const Dims in_whole = strided_offsets(shared, strides);
  const Dims in_tile = strided_offsets(shared, row_major_strides(tile));
  for (size_t i = 0; i < in_whole.size(); ++i)
    copy((start + in_whole[i]) * width, in_tile[i] * width, row * width);
}

Literal tile_of(const Literal& whole, const Tiling& tiling, int64_t partition) {
  if (tiling.is_replicated()) return whole;
  Literal tile(whole.shape().with_dims(tiling.tile_dims(whole.shape().dims())));
  if (tiling.position_of(partition)[whole.shape().rank()] > 0) return tile;
  std::byte* target = tile.mutable_bytes();
  for_each_row(whole.shape(), tiling, partition,
               [&](int64_t in_whole, int64_t in_tile, int64_t bytes) {
                 std::memcpy(target + in_tile, whole.bytes() + in_whole, bytes);
               });
  return tile;
}

Literal sum(const Literal& a, const Literal& b) {
  GraphBuilder builder("sum");
  const FunctionPtr entry =
      builder.finish({builder.op(Op::Add, {builder.constant(a), builder.constant(b)})});
  return interpret({entry->name, entry, {}, a.shape()}, {});
}

Literal whole_of(const Shape& shape, const Tiling& tiling, const std::vector<Literal>& tiles) {
  if (tiling.is_replicated()) return tiles[0];
  Literal whole(shape);
  std::byte* target = whole.mutable_bytes();
  for (size_t first = 0; first < tiling.partitions.size(); first += tiling.terms * tiling.copies) {
    Literal tile = tiles[tiling.partitions[first]];
    for (int64_t term = 1; term < tiling.terms; ++term)
      tile = sum(tile, tiles[tiling.partitions[first + term * tiling.copies]]);
    for_each_row(shape, tiling, tiling.partitions[first],
                 [&](int64_t in_whole, int64_t in_tile, int64_t bytes) {
                   std::memcpy(target + in_whole, tile.bytes() + in_tile, bytes);
                 });
  }
  return whole;
}

std::vector<Literal> checked_leaves(const Literal& given, const Shape& needed,
                                    std::string_view what) {
  if (given.shape() == needed) return given.leaves();
  fail(Code::InvalidArgument, {}, "{} {}, but must be {}", what, given.shape().to_string(),
       needed.to_string());
}

}  // namespace

std::vector<std::vector<Literal>> Partitioned::split(std::span<const Literal> arguments) const {
  const int partitions = whole.devices.partitions;
  const std::vector<Literal> leaves =
      checked_leaves(Literal::tuple({arguments.begin(), arguments.end()}),
                     Shape::tuple(whole.parameter_shapes), "the arguments are");
  std::vector<std::vector<Literal>> by_device(partitions);
  for (size_t i = 0; i < leaves.size(); ++i) {
    const Tiling tiling =
        Tiling::parse(whole.parameter_shardings[i], leaves[i].shape().rank(), partitions);
    for (int partition = 0; partition < partitions; ++partition)
      by_device[partition].push_back(tile_of(leaves[i], tiling, partition));
  }
  const Shape parameters = Shape::tuple(program.parameter_shapes);
  for (std::vector<Literal>& own : by_device)
    own = Literal::from_leaves(parameters, own).tuple_elements();
  by_device.resize(whole.devices.count());
  for (size_t device = partitions; device < by_device.size(); ++device)
    by_device[device] = by_device[device % partitions];
  return by_device;
}

Literal Partitioned::join(std::span<const Literal> results) const {
  const int partitions = whole.devices.partitions;
  if (std::ssize(results) != partitions) {
    fail(Code::InvalidArgument, {}, "{} has {} partitions, but there are results of {}", whole.name,
         partitions, results.size());
  }
  const std::vector<Shape> shapes = whole.result_shape.leaves();
  std::vector<std::vector<Literal>> tiles(shapes.size());
  for (const Literal& result : results) {
    const std::vector<Literal> own =
        checked_leaves(result, program.result_shape, "a device's result is");
    for (size_t i = 0; i < shapes.size(); ++i) tiles[i].push_back(own[i]);
  }
  std::vector<Literal> leaves;
  for (size_t i = 0; i < shapes.size(); ++i) {
    const Tiling tiling = Tiling::parse(whole.result_shardings[i], shapes[i].rank(), partitions);
    leaves.push_back(whole_of(shapes[i], tiling, tiles[i]));
  }
  return Literal::from_leaves(whole.result_shape, leaves);
}

}  // namespace tenfold
