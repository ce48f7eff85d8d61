#pragma once

#include "python/object.h"

namespace tenfold::python {

/// A base class for Python, whose instances each own a `State`. Calling one goes straight to
/// `Object State::call(PyObject* self, PyObject* arguments, PyObject* keywords)`, where `keywords`
/// may be null. The garbage collector cannot see into the state, so whatever may refer back to the
/// instance belongs in its attributes.
template <typename State>
class CallableType {
 public:
  static Object make(const char* name) {
    constexpr int kCall = 50;
    constexpr int kDeallocate = 52;
    constexpr int kNew = 65;
    constexpr unsigned kMayBeBase = 1 << 10;
    PyType_Slot slots[] = {{kCall, reinterpret_cast<void*>(call)},
                           {kDeallocate, reinterpret_cast<void*>(destroy)},
                           {kNew, reinterpret_cast<void*>(create)},
                           {}};
    PyType_Spec spec = {name, sizeof(Instance), 0, kMayBeBase, slots};
    return Object(PyType_FromSpec(&spec));
  }

  static State& state_of(PyObject* self) { return *reinterpret_cast<Instance*>(self)->state; }

 private:
  struct Instance {
    PyObject header;
    State* state;
  };

  static PyObject* create(PyObject* type, PyObject* /*arguments*/, PyObject* /*keywords*/) {
    return entry([&] {
      Object self(PyType_GenericAlloc(type, 0));
      reinterpret_cast<Instance*>(self.get())->state = new State();
      return self;
    });
  }

  static void destroy(PyObject* self) {
    constexpr int kFree = 74;
    PyObject* type = self->type;
    delete reinterpret_cast<Instance*>(self)->state;
    reinterpret_cast<void (*)(void*)>(PyType_GetSlot(type, kFree))(self);
    Py_DecRef(type);
  }

  static PyObject* call(PyObject* self, PyObject* arguments, PyObject* keywords) {
    return entry([&] { return state_of(self).call(self, arguments, keywords); });
  }
};

}  // namespace tenfold::python
