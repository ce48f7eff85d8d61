#pragma once

#include <cstdint>

#include "python/object.h"
#include "tenfold/shape.h"

// Arrays pass to and from Python as DLPack capsules, without a copy.
namespace tenfold::python {

/// Valid while its capsule is.
struct ArrayView {
  ElementType type;
  const int64_t* dims;
  int32_t rank;
  void* data;

  Shape shape() const { return {type, Dims(dims, dims + rank)}; }
};

/// Throws unless the array is row-major, in this machine's memory.
ArrayView view_array(const Object& capsule);

/// The elements of an array that must have this shape.
void* elements_of(const Object& capsule, const Shape& shape);

/// The capsule of a new array, whose elements are yet to be written.
Object new_array(const Shape& shape);

}  // namespace tenfold::python
