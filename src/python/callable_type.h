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
    PyType_Slot slots[] = {{Py_tp_call, reinterpret_cast<void*>(call)},
                           {Py_tp_dealloc, reinterpret_cast<void*>(destroy)},
                           {Py_tp_new, reinterpret_cast<void*>(create)},
                           {}};
    PyType_Spec spec = {name, sizeof(Instance), 0, Py_TPFLAGS_BASETYPE, slots};
    return Object(PyType_FromSpec(&spec));
  }

  static State& state_of(PyObject* self) { return *reinterpret_cast<Instance*>(self)->state; }

 private:
  struct Instance {
    PyObject header;
    State* state;
  };

  static PyObject* create(PyTypeObject* type, PyObject* /*arguments*/, PyObject* /*keywords*/) {
    return entry([&] {
      Object self(PyType_GenericAlloc(type, 0));
      reinterpret_cast<Instance*>(self.get())->state = new State();
      return self;
    });
  }

  static void destroy(PyObject* self) {
    PyTypeObject* type = Py_TYPE(self);
    delete reinterpret_cast<Instance*>(self)->state;
    reinterpret_cast<freefunc>(PyType_GetSlot(type, Py_tp_free))(self);
    Py_DecRef(reinterpret_cast<PyObject*>(type));
  }

  static PyObject* call(PyObject* self, PyObject* arguments, PyObject* keywords) {
    return entry([&] { return state_of(self).call(self, arguments, keywords); });
  }
};

}  // namespace tenfold::python
