#include "python/arrays.h"

#include <algorithm>

#include "ir/element_type.h"
#include "support/fail.h"
#include "support/memory.h"

namespace tenfold::python {
namespace {

/// The start of NumPy's PyArrayObject.
struct NumpyArray {
  PyObject header;
  void* data;
  int rank;
  const int64_t* dims;
  const int64_t* strides;
  PyObject* base;
  PyObject* dtype;
  int flags;
};

constexpr int kRowMajor = 0x1;
constexpr int kAligned = 0x100;
constexpr int kWritable = 0x400;

// Positions in NumPy's table of functions.
constexpr int kArrayTypeSlot = 2;
constexpr int kNewFromDescrSlot = 94;
constexpr int kSetBaseObjectSlot = 282;

/// NumPy's allocator is quicker, but ours aligns to cache lines and keeps large pages.
constexpr int64_t kLargeBytes = 4096;

struct DataType {
  ElementType type;
  PyObject* dtype;
};

/// Set once, and never released.
struct Library {
  PyObject* numpy_type = nullptr;
  PyObject* (*new_array)(PyObject* type, PyObject* stolen_dtype, int rank, const int64_t* dims,
                         const int64_t* strides, void* data, int flags, PyObject* parent) = nullptr;
  int (*set_base)(PyObject* array, PyObject* stolen_base) = nullptr;
  std::vector<DataType> types;
  PyObject* array_class = nullptr;
  PyObject* value_name = nullptr;
  PyObject* normalize = nullptr;
} library;

constexpr char kMemoryName[] = "tenfold.Memory";

std::optional<NumpyView> view_of(const Object& object) {
  if (object.get()->type != library.numpy_type) return std::nullopt;
  const auto& array = *reinterpret_cast<const NumpyArray*>(object.get());
  const auto known = std::ranges::find(library.types, array.dtype, &DataType::dtype);
  constexpr int kNeeded = kRowMajor | kAligned;
  if (known == library.types.end() || (array.flags & kNeeded) != kNeeded) return std::nullopt;
  return NumpyView{known->type, {array.dims, static_cast<size_t>(array.rank)}, array.data};
}

}  // namespace

bool is_array(PyObject* object) {
  return object->type == library.numpy_type || object->type == library.array_class;
}

NumpyView make_readable(Object& array) {
  if (array.get()->type == library.array_class)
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
  Object array(library.new_array(library.numpy_type, dtype_of(shape.type()).release(),
                                 static_cast<int>(shape.rank()), shape.dims().data(), nullptr,
                                 memory.get(), memory ? kWritable : 0, nullptr));
  if (memory) {
    Object owner = Capsule<std::shared_ptr<std::byte>, kMemoryName>::wrap(std::move(memory));
    checked(library.set_base(array.get(), owner.release()));
  }
  void* data = reinterpret_cast<NumpyArray*>(array.get())->data;
  return {std::move(array), data};
}

Object wrap_array(const Object& numpy_array) {
  Object array(PyType_GenericAlloc(library.array_class, 0));
  checked(PyObject_SetAttr(array.get(), library.value_name, numpy_array.get()));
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
extern "C" PyObject* tenfold_set_up_arrays(PyObject* numpy_table, PyObject* dtypes,
                                           PyObject* array_class, PyObject* normalize) {
  return entry([&] {
    auto* const* table = static_cast<void* const*>(PyCapsule_GetPointer(numpy_table, nullptr));
    if (table == nullptr) throw Raised();
    library.numpy_type = static_cast<PyObject*>(table[kArrayTypeSlot]);
    library.new_array = reinterpret_cast<decltype(library.new_array)>(table[kNewFromDescrSlot]);
    library.set_base = reinterpret_cast<decltype(library.set_base)>(table[kSetBaseObjectSlot]);
    for (const Object& pair : Object::borrow(dtypes).items()) {
      const std::optional<ElementType> type = element_type_named(pair[0].text());
      if (type) library.types.push_back({*type, pair[1].release()});
    }
    library.array_class = Object::borrow(array_class).release();
    library.value_name = Object(PyUnicode_InternFromString("_value")).release();
    library.normalize = Object::borrow(normalize).release();
    return Object::none();
  });
}

}  // namespace tenfold::python
