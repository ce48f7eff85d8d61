#include "plan/target.h"

#include "support/numbers.h"

namespace tenfold::plan {

int64_t Target::register_count(const Shape& shape) const {
  const Chunking chunking = chunking_of(vector_bytes, shape.type(), shape.dims());
  return shape.element_count() / chunking.row * ceil_div(chunking.row, chunking.lanes);
}

bool Target::is_tiny(const Shape& shape) const {
  return shape.element_count() <= tiny_elements && register_count(shape) <= tiny_registers;
}

}  // namespace tenfold::plan
