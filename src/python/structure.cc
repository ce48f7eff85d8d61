#include "python/structure.h"

#include <algorithm>
#include <bit>

#include "python/arrays.h"
#include "support/fail.h"

namespace tenfold::python {
namespace {

constexpr int kKindBits = 3;
constexpr int kMaxDepth = 200;

/// From python/tenfold/array/_trees.py. `decompose` gives a leaf, or else a container's children,
/// a function `rebuild(static, children)` and its `static`. `refuse_static` raises an error.
PyObject* decompose = nullptr;
PyObject* refuse_static = nullptr;

bool is_number(PyObject* value) {
  const PyTypeObject* type = Py_TYPE(value);
  return type == &PyFloat_Type || type == &PyLong_Type || type == &PyBool_Type ||
         type == &PyComplex_Type;
}

uint64_t mixed(uint64_t hash, uint64_t word) {
  constexpr uint64_t kOddMultiplier = 0x9E3779B97F4A7C15;
  return (std::rotl(hash, 23) ^ word) * kOddMultiplier;
}

}  // namespace

bool is_same(PyObject* a, PyObject* b) {
  if (a == b) return true;
  if (Py_TYPE(a) != Py_TYPE(b)) return false;
  if (Py_TYPE(a) == &PyFloat_Type) {
    return std::bit_cast<uint64_t>(PyFloat_AsDouble(a)) ==
           std::bit_cast<uint64_t>(PyFloat_AsDouble(b));
  }
  const bool is_list = Py_TYPE(a) == &PyList_Type;
  if (!is_list && Py_TYPE(a) != &PyTuple_Type)
    return checked(PyObject_RichCompareBool(a, b, Py_EQ)) != 0;
  const ssize_t size = PySequence_Size(a);
  if (size != PySequence_Size(b)) return false;
  const auto item = is_list ? PyList_GetItem : PyTuple_GetItem;
  for (ssize_t i = 0; i < size; ++i) {
    if (!is_same(Object::borrow(item(a, i)).get(), item(b, i))) return false;
  }
  return true;
}

void Structure::begin(Kind kind, int64_t size) {
  words_.push_back(size << kKindBits | static_cast<int64_t>(kind));
}

void Structure::begin_tuple(int64_t size) {
  begin(Kind::Tuple, size);
}

void Structure::begin_dict(int64_t size) {
  begin(Kind::Dict, size);
}

void Structure::add_static(PyObject* value) {
  const ssize_t hash = PyObject_Hash(value);
  if (hash == -1) {
    PyErr_Clear();
    const Object never(PyObject_CallFunction(refuse_static, "(O)", value));
  }
  begin(Kind::Static);
  statics_.push_back(Object::borrow(value));
  statics_hash_ = mixed(statics_hash_, hash);
}

void Structure::add(PyObject* value, std::vector<Object>& leaves, bool sort_keys, int depth) {
  if (is_array(value) || is_number(value)) {
    begin(Kind::Leaf);
    return leaves.push_back(Object::borrow(value));
  }
  if (value == Py_None || Py_TYPE(value) == &PyUnicode_Type) return add_static(value);
  if (depth == kMaxDepth) {
    fail(Code::InvalidArgument, {},
         "containers may nest {} deep, but one does more or holds itself", kMaxDepth);
  }
  const auto add_child = [&](const Object& child) {
    add(child.get(), leaves, sort_keys, depth + 1);
  };
  if (Py_TYPE(value) == &PyTuple_Type || Py_TYPE(value) == &PyList_Type) {
    const ssize_t size = PySequence_Size(value);
    begin(Py_TYPE(value) == &PyList_Type ? Kind::List : Kind::Tuple, size);
    for (ssize_t i = 0; i < size; ++i) add_child(Object(PySequence_GetItem(value, i)));
  } else if (Py_TYPE(value) == &PyDict_Type) {
    const Object keys(PyDict_Keys(value));
    if (sort_keys && PyList_Sort(keys.get()) != 0) PyErr_Clear();  // They need not have an order.
    begin_dict(PySequence_Size(keys.get()));
    for (const Object& key : keys.items()) {
      add_static(key.get());
      add_child(Object(PyObject_GetItem(value, key.get())));
    }
  } else {
    const Object parts(PyObject_CallFunction(decompose, "(O)", value));
    if (Py_TYPE(parts.get()) != &PyTuple_Type) return add_child(parts);
    begin(Kind::Custom);
    add_static(parts[1].get());
    add_static(parts[2].get());
    add_child(parts[0]);
  }
}

struct Structure::Cursor {
  const int64_t* word;
  const Object* next_static;
  std::span<Object> leaves;
};

Object Structure::rebuild(std::span<Object> leaves) const {
  Cursor cursor{words_.data(), statics_.data(), leaves};
  return rebuild(cursor);
}

Object Structure::rebuild(Cursor& cursor) const {
  const int64_t size = *cursor.word >> kKindBits;
  switch (static_cast<Kind>(*cursor.word++ % (1 << kKindBits))) {
    case Kind::Leaf: {
      TENFOLD_ASSERT(!cursor.leaves.empty());
      Object leaf = std::move(cursor.leaves.front());
      cursor.leaves = cursor.leaves.subspan(1);
      return leaf;
    }
    case Kind::Static: return cursor.next_static++->copy();
    case Kind::Tuple: {
      Object tuple(PyTuple_New(size));
      for (int64_t i = 0; i < size; ++i) PyTuple_SetItem(tuple.get(), i, rebuild(cursor).release());
      return tuple;
    }
    case Kind::List: {
      Object list(PyList_New(0));
      for (int64_t i = 0; i < size; ++i) list.append(rebuild(cursor));
      return list;
    }
    case Kind::Dict: {
      Object dict(PyDict_New());
      for (int64_t i = 0; i < size; ++i) {
        const Object key = rebuild(cursor);
        checked(PyObject_SetItem(dict.get(), key.get(), rebuild(cursor).get()));
      }
      return dict;
    }
    case Kind::Custom: {
      const Object function = rebuild(cursor);
      const Object fixed = rebuild(cursor);
      return Object(
          PyObject_CallFunction(function.get(), "OO", fixed.get(), rebuild(cursor).get()));
    }
  }
  TENFOLD_UNREACHABLE();
}

Structure Structure::copy() const {
  Structure twin;
  twin.words_ = words_;
  for (const Object& value : statics_) twin.statics_.push_back(value.copy());
  twin.statics_hash_ = statics_hash_;
  return twin;
}

uint64_t Structure::hash() const {
  uint64_t hash = statics_hash_;
  for (const int64_t word : words_) hash = mixed(hash, word);
  return hash;
}

bool Structure::operator==(const Structure& other) const {
  return words_ == other.words_ &&
         std::ranges::equal(statics_, other.statics_, is_same, &Object::get, &Object::get);
}

Object pair_of(const std::vector<Object>& leaves, Structure structure) {
  const Object list = copied_list(leaves);
  const Object capsule = StructureCapsule::wrap(std::move(structure));
  return Object(Py_BuildValue("(OO)", list.get(), capsule.get()));
}

extern "C" PyObject* tenfold_set_up_trees(PyObject* decomposer, PyObject* refuser) {
  decompose = Object::borrow(decomposer).release();
  refuse_static = Object::borrow(refuser).release();
  return Object::none().release();
}

extern "C" PyObject* tenfold_flatten(PyObject* value, PyObject* sort_keys) {
  return entry([&] {
    Structure structure;
    std::vector<Object> leaves;
    structure.add(value, leaves, Object::borrow(sort_keys).is_true());
    return pair_of(leaves, std::move(structure));
  });
}

extern "C" PyObject* tenfold_unflatten(PyObject* structure, PyObject* leaves) {
  return entry([&] {
    std::vector<Object> items = Object::borrow(leaves).items();
    return StructureCapsule::unwrap(structure).rebuild(items);
  });
}

extern "C" PyObject* tenfold_static_values(PyObject* structure) {
  return entry([&] { return copied_list(StructureCapsule::unwrap(structure).statics()); });
}

extern "C" PyObject* tenfold_is_same_structure(PyObject* a, PyObject* b) {
  return entry([&] {
    return Object::of(StructureCapsule::unwrap(a) == StructureCapsule::unwrap(b) ? 1 : 0);
  });
}

}  // namespace tenfold::python
