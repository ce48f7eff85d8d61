#include "elements/chunks.h"

#include <algorithm>

#include "ir/fusion.h"
#include "support/numbers.h"

namespace tenfold::elements {

std::vector<Chunk> chunks_of(const kernel::Target& target, ElementType type, const Dims& dims) {
  if (type == ElementType::Token) return {};
  const int64_t count = product(dims);
  const auto [axis, row, width] = chunking_of(target.vector_bytes, type, dims);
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

}  // namespace tenfold::elements
