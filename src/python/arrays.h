#pragma once

#include <optional>
#include <span>

#include "python/structure.h"
#include "tenfold/shape.h"

// NumPy's arrays, read in place, and tenfold.array.Array, which wraps them.
namespace tenfold::python {

struct NumpyView {
  ElementType type;
  std::span<const int64_t> dims;
  void* data;

  Shape shape() const { return {type, Dims(dims.begin(), dims.end())}; }
};

/// Whether it is a NumPy array or an Array, and not of a subclass.
bool is_array(PyObject* object);

/// Replaces such an object by a NumPy array that compiled code can read, copied only if need be.
NumpyView make_readable(Object& array);

/// The same without replacing it: a copy goes to `copies`. Adds to `key` all that tracing can tell
/// of the array.
NumpyView describe(const Object& array, Structure& key, std::vector<Object>& copies);

/// A NumPy array whose elements are yet to be written, and their address.
std::pair<Object, void*> new_numpy_array(const Shape& shape);

/// The Array around a NumPy array.
Object wrap_array(const Object& numpy_array);

Object dtype_of(ElementType type);
ElementType element_type_of_dtype(const Object& dtype);

}  // namespace tenfold::python
