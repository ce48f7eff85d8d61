#pragma once

#include <Python.h>

#include <memory>
#include <string_view>
#include <utility>
#include <vector>

#include "support/function_ref.h"

// Python's objects, exceptions and lock, as C++ likes them.
namespace tenfold::python {

/// Thrown when a Python exception has been raised, and is waiting for its thread to return.
struct Raised {};

/// An owned reference. Its thread must hold the interpreter's lock.
class Object {
 public:
  /// Takes the result of a function of Python's, which is null if it raised an exception.
  explicit Object(PyObject* owned);
  static Object borrow(PyObject* object);
  /// Bytes that are not UTF-8 are escaped.
  static Object of(std::string_view text);
  static Object of(int64_t integer);
  static Object none() { return borrow(Py_None); }
  template <typename Items, typename Convert>
  static Object list(const Items& items, Convert convert) {
    Object result(PyList_New(0));
    for (const auto& item : items) result.append(convert(item));
    return result;
  }

  Object copy() const { return borrow(get()); }
  PyObject* get() const { return pointer_.get(); }
  PyObject* release() { return pointer_.release(); }

  bool is_none() const { return get() == Py_None; }
  bool is_true() const;
  int64_t integer() const;
  Object attribute(const char* name) const;
  /// These last as long as the object.
  std::string_view text() const;
  std::string_view bytes() const;
  /// Of a sequence.
  Object operator[](ssize_t index) const;
  std::vector<Object> items() const;
  void append(const Object& item) const;

 private:
  struct Release {
    /// Once Python is exiting, it unwinds daemon threads, which then do not hold its lock.
    void operator()(PyObject* object) const {
      if (Py_IsInitialized() != 0) Py_DecRef(object);
    }
  };

  std::unique_ptr<PyObject, Release> pointer_;
};

inline Object copied_list(const std::vector<Object>& objects) {
  return Object::list(objects, [](const Object& object) { return object.copy(); });
}

/// Throws if one of Python's functions has returned its mark of failure.
inline int checked(int status) {
  if (status < 0) throw Raised();
  return status;
}

/// Hands a C++ value to Python, in a capsule that only `unwrap` with the same name opens.
template <typename T, const char* kName>
struct Capsule {
  static Object wrap(T value) {
    auto owned = std::make_unique<T>(std::move(value));
    const auto destroy = [](PyObject* self) {
      delete static_cast<T*>(PyCapsule_GetPointer(self, kName));
    };
    Object capsule(PyCapsule_New(owned.get(), kName, destroy));
    [[maybe_unused]] const T* given_away = owned.release();
    return capsule;
  }

  static T& unwrap(PyObject* capsule) {
    void* value = PyCapsule_GetPointer(capsule, kName);
    if (value == nullptr) throw Raised();
    return *static_cast<T*>(value);
  }
};

/// Lets other threads run Python during `work`, which must not touch any object.
void without_lock(FunctionRef<void()> work);
/// The same for work that ends by itself and uses static objects, as compiling does. The process
/// waits for it before it destroys those.
void without_lock_or_exit(FunctionRef<void()> work);
/// For going back to Python from such work.
void with_lock(FunctionRef<void()> work);

/// The body of every exported function. An Error becomes a Python exception.
PyObject* entry(FunctionRef<Object()> body);

}  // namespace tenfold::python
