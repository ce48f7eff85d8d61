#include "python/arrays.h"

#include <numpy/arrayobject.h>

#include <algorithm>

#include "ir/element_type.h"
#include "support/fail.h"
#include "support/memory.h"

namespace tenfold::python {
namespace {

/// NumPy's allocator is quicker, but ours aligns to cache lines and keeps large pages.
constexpr int64_t kLargeBytes = 4096;

struct DataType {
  ElementType type;
  PyObject* dtype;
};

/// Set once, and never released.
struct Library {
  std::vector<DataType> types;
  PyTypeObject* array_class = nullptr;
  PyObject* value_name = nullptr;
  PyObject* is_scalar_name = nullptr;
  PyObject* normalize = nullptr;
} library;

constexpr char kMemoryName[] = "tenfold.Memory";

std::optional<NumpyView> view_of(const Object& object) {
  if (!PyArray_CheckExact(object.get())) return std::nullopt;
  auto* array = reinterpret_cast<PyArrayObject*>(object.get());
  const auto* dtype = reinterpret_cast<PyObject*>(PyArray_DESCR(array));
  const auto known = std::ranges::find(library.types, dtype, &DataType::dtype);
  if (known == library.types.end() || !PyArray_CHKFLAGS(array, NPY_ARRAY_CARRAY_RO))
    return std::nullopt;
  const std::span dims(PyArray_DIMS(array), PyArray_NDIM(array));
  return NumpyView{known->type, dims, PyArray_DATA(array)};
}

}  // namespace

bool is_array(PyObject* object) {
  return PyArray_CheckExact(object) || Py_TYPE(object) == library.array_class;
}

NumpyView make_readable(Object& array) {
  if (Py_TYPE(array.get()) == library.array_class)
    array = Object(PyObject_GetAttr(array.get(), library.value_name));
  if (const std::optional<NumpyView> view = view_of(array)) return *view;
  array = Object(PyObject_CallFunction(library.normalize, "(O)", array.get()));
  if (const std::optional<NumpyView> view = view_of(array)) return *view;
  TENFOLD_UNREACHABLE();
}

std::pair<Object, void*> new_numpy_array(const Shape& shape) {
  std::shared_ptr<std::byte> memory;
  if (shape.byte_size() >= kLargeBytes) {
    memory = try_allocate(shape.byte_size(), Contents::Anything);
    if (!memory) fail(Code::ResourceExhausted, {}, "no memory for {}", shape.to_string());
  }
  auto* dtype = reinterpret_cast<PyArray_Descr*>(dtype_of(shape.type()).release());
  Object object(PyArray_NewFromDescr(&PyArray_Type, dtype, static_cast<int>(shape.rank()),
                                     shape.dims().data(), nullptr, memory.get(),
                                     memory ? NPY_ARRAY_WRITEABLE : 0, nullptr));
  auto* array = reinterpret_cast<PyArrayObject*>(object.get());
  if (memory) {
    Object owner = Capsule<std::shared_ptr<std::byte>, kMemoryName>::wrap(std::move(memory));
    checked(PyArray_SetBaseObject(array, owner.release()));
  }
  return {std::move(object), PyArray_DATA(array)};
}

NumpyView describe(const Object& array, Structure& key, std::vector<Object>& copies) {
  const bool is_wrapped = Py_TYPE(array.get()) == library.array_class;
  Object elements =
      is_wrapped ? Object(PyObject_GetAttr(array.get(), library.value_name)) : array.copy();
  std::optional<NumpyView> view = view_of(elements);
  if (!view) {
    Object copy = elements.copy();
    view = make_readable(copy);
    copies.push_back(std::move(copy));
    // They decide which reshapes are views.
    auto* strided = reinterpret_cast<PyArrayObject*>(elements.get());
    key.distinguish(-1);
    for (int i = 0; i < PyArray_NDIM(strided); ++i) key.distinguish(PyArray_STRIDE(strided, i));
  }
  key.distinguish(static_cast<int64_t>(view->type));
  key.distinguish(std::ssize(view->dims));
  for (const int64_t size : view->dims) key.distinguish(size);
  if (view->dims.empty()) {
    key.distinguish(is_wrapped &&
                    Object(PyObject_GetAttr(array.get(), library.is_scalar_name)).is_true());
  }
  return *view;
}

Object wrap_array(const Object& numpy_array) {
  Object array(PyType_GenericAlloc(library.array_class, 0));
  checked(PyObject_SetAttr(array.get(), library.value_name, numpy_array.get()));
  if (PyArray_NDIM(reinterpret_cast<PyArrayObject*>(numpy_array.get())) == 0)
    checked(PyObject_SetAttr(array.get(), library.is_scalar_name, Py_True));
  return array;
}

Object dtype_of(ElementType type) {
  const auto known = std::ranges::find(library.types, type, &DataType::type);
  TENFOLD_ASSERT(known != library.types.end());
  return Object::borrow(known->dtype);
}

ElementType element_type_of_dtype(const Object& dtype) {
  const auto known = std::ranges::find(library.types, dtype.get(), &DataType::dtype);
  TENFOLD_ASSERT(known != library.types.end());
  return known->type;
}

/// `dtypes` has pairs of a name in HLO and a dtype. `normalize` turns whatever an Array holds, or
/// any NumPy array, into one that is row-major and aligned, with one of those very dtypes.
extern "C" PyObject* tenfold_set_up_arrays(PyObject* dtypes, PyObject* array_class,
                                           PyObject* normalize) {
  return entry([&] {
    checked(PyArray_ImportNumPyAPI());
    for (const Object& pair : Object::borrow(dtypes).items()) {
      const std::optional<ElementType> type = element_type_named(pair[0].text());
      if (type) library.types.push_back({*type, pair[1].release()});
    }
    library.array_class = reinterpret_cast<PyTypeObject*>(Object::borrow(array_class).release());
    library.value_name = Object(PyUnicode_InternFromString("_value")).release();
    library.is_scalar_name = Object(PyUnicode_InternFromString("_is_scalar")).release();
    library.normalize = Object::borrow(normalize).release();
    return Object::none();
  });
}

}  // namespace tenfold::python
