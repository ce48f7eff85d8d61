#include "lower/chunks.h"

#include <algorithm>

#include "ir/element_type.h"
#include "lower/tuning.h"
#include "support/numbers.h"

namespace tenfold::lower {
namespace {

struct Chunking {
  int64_t axis;
  int64_t row;
  int64_t width;
};

Chunking chunking_of(const kernel::Target& target, ElementType type, const Dims& dims) {
  int64_t axis = std::ssize(dims) - 1;
  while (axis > 0 && dims[axis] == 1) --axis;
  // Two elements gain less from sharing a register than they lose on the way in and out.
  if (product(dims) <= 2) return {axis, 1, 1};
  return {axis, dims[axis], target.vector_bytes / std::max(4, byte_width(real_type(type)))};
}

}  // namespace

std::vector<Chunk> chunks_of(const kernel::Target& target, ElementType type, const Dims& dims) {
  if (type == ElementType::Token) return {};
  const int64_t count = product(dims);
  const auto [axis, row, width] = chunking_of(target, type, dims);
  const Dims strides = row_major_strides(dims);
  std::vector<Chunk> chunks;
  for (int64_t position = 0; position < count; position += chunks.back().lanes) {
    Chunk chunk{{}, static_cast<int>(std::min(width, row - position % row))};
    for (size_t i = 0; i < dims.size(); ++i)
      chunk.point.emplace_back(position / strides[i] % dims[i]);
    if (chunk.lanes > 1) chunk.point[axis] = chunk.point[axis] + Index::lane_numbers(chunk.lanes);
    chunks.push_back(std::move(chunk));
  }
  return chunks;
}

int64_t register_count(const kernel::Target& target, const Shape& shape) {
  const Chunking chunking = chunking_of(target, shape.type(), shape.dims());
  return shape.element_count() / chunking.row * ceil_div(chunking.row, chunking.width);
}

bool is_tiny(const kernel::Target& target, const Shape& shape) {
  return shape.element_count() <= tuning::kTinyElements &&
         register_count(target, shape) <= tuning::kTinyRegisters;
}

}  // namespace tenfold::lower
