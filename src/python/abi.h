#pragma once

#include <sys/types.h>

// The part of Python's stable ABI that we use. Declaring it here lets one build serve every Python.
extern "C" {

struct PyObject;

extern PyObject* PyExc_RuntimeError;

void Py_IncRef(PyObject* object);
void Py_DecRef(PyObject* object);
PyObject* Py_BuildValue(const char* format, ...);

PyObject* PyErr_Occurred();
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

PyObject* PyCapsule_New(void* pointer, const char* name, void (*destroy)(PyObject*));
void* PyCapsule_GetPointer(PyObject* capsule, const char* name);
int PyCapsule_IsValid(PyObject* capsule, const char* name);

void* PyEval_SaveThread();
void PyEval_RestoreThread(void* thread);
int PyGILState_Ensure();
void PyGILState_Release(int state);

}  // extern "C"
