#include "python/object.h"

#include <pthread.h>

#include <atomic>
#include <exception>

#include "tenfold/error.h"

namespace tenfold::python {
namespace {

PyObject* error_type = PyExc_RuntimeError;

void raise(Code code, const char* message) {
  const Object arguments(Py_BuildValue("(iO)", static_cast<int>(code), Object::of(message).get()));
  PyErr_SetObject(error_type, arguments.get());
}

/// Python ends a daemon thread by unwinding it from where it asks for the lock. So that may not be
/// done in a destructor, and that unwinding may not be caught.
std::exception_ptr failure_of(FunctionRef<void()> work) {
  try {
    work();
    return nullptr;
  } catch (const Raised&) {
    return std::current_exception();
  } catch (const std::exception&) {
    return std::current_exception();
  }
}

}  // namespace

Object::Object(PyObject* owned) : pointer_(owned) {
  if (owned == nullptr) throw Raised();
}

Object Object::borrow(PyObject* object) {
  Py_IncRef(object);
  return Object(object);
}

Object Object::of(std::string_view text) {
  return Object(
      PyUnicode_DecodeUTF8(text.data(), static_cast<ssize_t>(text.size()), "backslashreplace"));
}

Object Object::of(int64_t integer) {
  return Object(PyLong_FromLongLong(integer));
}

int64_t Object::integer() const {
  const int64_t value = PyLong_AsLongLong(get());
  if (value == -1 && PyErr_Occurred() != nullptr) throw Raised();
  return value;
}

Object Object::attribute(const char* name) const {
  return Object(PyObject_GetAttrString(get(), name));
}

bool Object::is_true() const {
  const int truth = PyObject_IsTrue(get());
  if (truth < 0) throw Raised();
  return truth != 0;
}

std::string_view Object::text() const {
  ssize_t size = 0;
  const char* start = PyUnicode_AsUTF8AndSize(get(), &size);
  if (start == nullptr) throw Raised();
  return {start, static_cast<size_t>(size)};
}

std::string_view Object::bytes() const {
  char* start = nullptr;
  ssize_t size = 0;
  if (PyBytes_AsStringAndSize(get(), &start, &size) != 0) throw Raised();
  return {start, static_cast<size_t>(size)};
}

Object Object::operator[](ssize_t index) const {
  return Object(PySequence_GetItem(get(), index));
}

std::vector<Object> Object::items() const {
  const ssize_t count = PySequence_Size(get());
  if (count < 0) throw Raised();
  std::vector<Object> items;
  items.reserve(count);
  for (ssize_t i = 0; i < count; ++i) items.push_back((*this)[i]);
  return items;
}

void Object::append(const Object& item) const {
  if (PyList_Append(get(), item.get()) != 0) throw Raised();
}

void without_lock(FunctionRef<void()> work) {
  PyThreadState* thread = PyEval_SaveThread();
  const std::exception_ptr failure = failure_of(work);
  PyEval_RestoreThread(thread);
  if (failure) std::rethrow_exception(failure);
}

void without_lock_or_exit(FunctionRef<void()> work) {
  static std::atomic<int> under_way = 0;
  [[maybe_unused]] static const int registered =
      pthread_atfork(nullptr, nullptr, [] { under_way = 0; }) + Py_AtExit([] {
        for (int count = under_way; count > 0; count = under_way) under_way.wait(count);
      });
  ++under_way;
  without_lock([&] {
    const std::exception_ptr failure = failure_of(work);
    --under_way;
    under_way.notify_all();
    if (failure) std::rethrow_exception(failure);
  });
}

void with_lock(FunctionRef<void()> work) {
  const PyGILState_STATE state = PyGILState_Ensure();
  const std::exception_ptr failure = failure_of(work);
  PyGILState_Release(state);
  if (failure) std::rethrow_exception(failure);
}

PyObject* entry(FunctionRef<Object()> body) {
  try {
    return body().release();
  } catch (const Raised&) {
    return nullptr;
  } catch (const Error& error) {
    raise(error.code(), error.what());
  } catch (const std::bad_alloc&) {
    raise(Code::ResourceExhausted, "error: out of memory");
  } catch (const std::exception& error) {
    raise(Code::Internal, error.what());
  }
  return nullptr;
}

/// Names the class of exceptions to raise. It is given a Code and a message.
extern "C" void tenfold_set_error_type(PyObject* type) {
  error_type = Object::borrow(type).release();
}

}  // namespace tenfold::python
