#include "python/guards.h"

#include <array>
#include <memory_resource>

#include "python/arrays.h"
#include "python/structure.h"

namespace tenfold::python {
namespace {

/// What is absent, or cannot be computed, reads as NotImplemented.
Object or_missing(PyObject* owned) {
  if (owned != nullptr) return Object(owned);
  if (PyErr_Occurred() != nullptr && PyErr_ExceptionMatches(PyExc_Exception) == 0) throw Raised();
  PyErr_Clear();
  return Object::borrow(Py_NotImplemented);
}

/// A dict's own lookup, so that a defaultdict gains no entry.
Object item_of(PyObject* container, PyObject* key) {
  if (!PyDict_Check(container)) return or_missing(PyObject_GetItem(container, key));
  return or_missing(Py_XNewRef(PyDict_GetItemWithError(container, key)));
}

bool has_bytes(const Object& value, std::string_view bytes) {
  if (!is_array(value.get())) return false;
  Object array = value.copy();
  const NumpyView view = make_readable(array);
  return bytes == std::string_view(static_cast<const char*>(view.data), view.shape().byte_size());
}

}  // namespace

Guards::Guards(const Object& steps) {
  for (const Object& step : steps.items()) {
    const auto access = static_cast<Access>(step[1].integer());
    steps_.push_back(
        {access, static_cast<Check>(step[3].integer()), step[0].integer(), step[2].get(), step[4]});
    if (access != Access::Borrowed) keys_.push_back(step[2]);
  }
}

bool Guards::passes(const Step& step, const Object& value) {
  PyObject* expected = step.expected.get();
  switch (step.check) {
    case Check::None: return true;
    case Check::Is: return value.get() == expected;
    case Check::Equals: return is_same(value.get(), expected);
    case Check::Type:
    case Check::Input: return reinterpret_cast<PyObject*>(Py_TYPE(value.get())) == expected;
    case Check::Address: return value.get() == PyLong_AsVoidPtr(expected);
    case Check::Size: return PyObject_Size(value.get()) == step.expected.integer();
    case Check::Bytes: return has_bytes(value, step.expected.bytes());
  }
  return false;
}

bool Guards::run(PyObject* arguments, std::vector<Object>& inputs) const {
  std::array<std::byte, 512> stack;
  std::pmr::monotonic_buffer_resource memory(stack.data(), stack.size());
  std::pmr::vector<Object> values(&memory);
  values.reserve(steps_.size());
  const auto value_for = [&](const Step& step) {
    PyObject* parent = step.parent < 0 ? nullptr : values[step.parent].get();
    switch (step.access) {
      case Access::Fixed:
      case Access::Borrowed: return Object::borrow(step.key);
      case Access::Arguments: return Object::borrow(arguments);
      case Access::Inputs: return copied_list(inputs);
      case Access::Same: return Object::borrow(parent);
      case Access::Item: return item_of(parent, step.key);
      case Access::Attribute: return or_missing(PyObject_GetAttr(parent, step.key));
      case Access::Call: break;
    }
    return or_missing(PyObject_CallFunctionObjArgs(step.key, parent, nullptr));
  };
  for (const Step& step : steps_) {
    const Object& value = values.emplace_back(value_for(step));
    if (!passes(step, value)) return false;
    if (step.check == Check::Input) inputs.push_back(value.copy());
  }
  return true;
}

}  // namespace tenfold::python
