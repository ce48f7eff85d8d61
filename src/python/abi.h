#pragma once

#include <sys/types.h>

// The part of Python's stable ABI that we use. Declaring it here lets one build serve every Python.
extern "C" {

struct PyObject {
  ssize_t reference_count;
  PyObject* type;
};

struct PyType_Slot {
  int slot;
  void* function;
};

struct PyType_Spec {
  const char* name;
  int instance_bytes;
  int item_bytes;
  unsigned flags;
  PyType_Slot* slots;
};

extern PyObject _Py_NoneStruct;            // NOLINT(bugprone-reserved-identifier)
extern PyObject _Py_NotImplementedStruct;  // NOLINT(bugprone-reserved-identifier)
extern PyObject PyBool_Type;
extern PyObject PyComplex_Type;
extern PyObject PyDict_Type;
extern PyObject PyFloat_Type;
extern PyObject PyList_Type;
extern PyObject PyLong_Type;
extern PyObject PyTuple_Type;
extern PyObject PyUnicode_Type;

extern PyObject* PyExc_RuntimeError;
extern PyObject* PyExc_TypeError;
extern PyObject* PyExc_ValueError;

void Py_IncRef(PyObject* object);
void Py_DecRef(PyObject* object);
PyObject* Py_BuildValue(const char* format, ...);

PyObject* PyErr_Occurred();
int PyErr_ExceptionMatches(PyObject* type);
void PyErr_Fetch(PyObject** type, PyObject** value, PyObject** traceback);
void PyErr_Restore(PyObject* type, PyObject* value, PyObject* traceback);
void PyErr_SetObject(PyObject* type, PyObject* value);

long long PyLong_AsLongLong(PyObject* integer);
PyObject* PyObject_GetAttrString(PyObject* object, const char* name);
int PyObject_IsTrue(PyObject* object);
PyObject* PyObject_CallFunction(PyObject* callable, const char* format, ...);
PyObject* PyList_New(ssize_t size);
int PyList_Append(PyObject* list, PyObject* item);
ssize_t PySequence_Size(PyObject* sequence);
PyObject* PySequence_GetItem(PyObject* sequence, ssize_t index);
int PyBytes_AsStringAndSize(PyObject* bytes, char** start, ssize_t* size);
const char* PyUnicode_AsUTF8AndSize(PyObject* text, ssize_t* size);
PyObject* PyUnicode_DecodeUTF8(const char* start, ssize_t size, const char* errors);

PyObject* PyUnicode_InternFromString(const char* text);
PyObject* PyLong_FromLongLong(long long value);
double PyFloat_AsDouble(PyObject* number);
double PyComplex_RealAsDouble(PyObject* number);
double PyComplex_ImagAsDouble(PyObject* number);
PyObject* PyTuple_New(ssize_t size);
ssize_t PyTuple_Size(PyObject* tuple);
PyObject* PyTuple_GetItem(PyObject* tuple, ssize_t index);
int PyTuple_SetItem(PyObject* tuple, ssize_t index, PyObject* stolen);
ssize_t PyList_Size(PyObject* list);
PyObject* PyList_GetItem(PyObject* list, ssize_t index);
int PyList_Sort(PyObject* list);
PyObject* PyDict_New();
ssize_t PyDict_Size(PyObject* dict);
PyObject* PyDict_GetItem(PyObject* dict, PyObject* key);
PyObject* PyDict_Keys(PyObject* dict);
int PyDict_Next(PyObject* dict, ssize_t* position, PyObject** key, PyObject** value);

PyObject* PyObject_Call(PyObject* callable, PyObject* arguments, PyObject* keywords);
PyObject* PyObject_CallMethod(PyObject* object, const char* name, const char* format, ...);
PyObject* PyObject_GetAttr(PyObject* object, PyObject* name);
int PyObject_SetAttr(PyObject* object, PyObject* name, PyObject* value);
PyObject* PyObject_GetItem(PyObject* object, PyObject* key);
int PyObject_SetItem(PyObject* object, PyObject* key, PyObject* value);
ssize_t PyObject_Hash(PyObject* object);
int PyObject_RichCompareBool(PyObject* a, PyObject* b, int comparison);
int PySequence_Contains(PyObject* container, PyObject* item);
void PyErr_Clear();
int PyErr_CheckSignals();

PyObject* PyType_FromSpec(PyType_Spec* spec);
PyObject* PyType_GenericAlloc(PyObject* type, ssize_t items);
unsigned long PyType_GetFlags(PyObject* type);
int PyType_IsSubtype(PyObject* type, PyObject* base);
void* PyType_GetSlot(PyObject* type, int slot);

PyObject* PyCapsule_New(void* pointer, const char* name, void (*destroy)(PyObject*));
void* PyCapsule_GetPointer(PyObject* capsule, const char* name);
int PyCapsule_IsValid(PyObject* capsule, const char* name);

void* PyEval_SaveThread();
void PyEval_RestoreThread(void* thread);
int PyGILState_Ensure();
void PyGILState_Release(int state);

}  // extern "C"
