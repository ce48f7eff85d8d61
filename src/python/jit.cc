// The calls of tenfold.jit. python/tenfold/array/_jit.py has the subclass that traces.

#include <algorithm>
#include <unordered_map>

#include "python/arrays.h"
#include "python/callable_type.h"
#include "python/programs.h"
#include "python/structure.h"
#include "runtime/interrupts.h"
#include "tenfold/executable.h"

namespace tenfold::python {
namespace {

/// For each function. Beyond that, the one that has waited longest for a call is dropped.
constexpr size_t kMostCompiledVersions = 1024;

thread_local bool is_tracing = false;

/// Where compiled code finds one of Python's numbers.
union Number {
  bool flag;
  int64_t integer;
  double parts[2];
};

/// The leaves of one call, as compiled code takes them.
class Arguments {
 public:
  /// Adds their types and sizes to `key`.
  Arguments(std::vector<Object>& leaves, Structure& key) {
    addresses_.reserve(leaves.size());
    for (Object& leaf : leaves) {
      if (is_array(leaf.get())) {
        const NumpyView view = make_readable(leaf);
        key.distinguish(static_cast<int64_t>(view.type));
        key.distinguish(std::ssize(view.dims));
        for (const int64_t size : view.dims) key.distinguish(size);
        addresses_.push_back(view.data);
      } else {
        key.distinguish(reinterpret_cast<intptr_t>(Py_TYPE(leaf.get())));
        numbers_.reserve(leaves.size());
        addresses_.push_back(&numbers_.emplace_back(number_of(leaf)));
      }
    }
  }

  std::span<const void* const> addresses() const { return addresses_; }

 private:
  static Number number_of(const Object& leaf) {
    PyObject* value = leaf.get();
    if (Py_TYPE(value) == &PyBool_Type) return {.flag = leaf.is_true()};
    if (Py_TYPE(value) == &PyLong_Type) return {.integer = leaf.integer()};
    if (Py_TYPE(value) == &PyFloat_Type) return {.parts = {PyFloat_AsDouble(value)}};
    return {.parts = {PyComplex_RealAsDouble(value), PyComplex_ImagAsDouble(value)}};
  }

  std::vector<const void*> addresses_;
  std::vector<Number> numbers_;
};

/// The function for one signature.
struct Version {
  Structure key;
  Executable executable;
  Structure results;
  uint64_t last_call = 0;

  Object run(const Arguments& arguments) const {
    const std::vector<Value>& values = executable.program().entry->results;
    std::vector<Object> arrays;
    std::vector<void*> addresses;
    arrays.reserve(values.size());
    addresses.reserve(values.size());
    for (const Value value : values) {
      const auto [array, address] = new_numpy_array(value.shape());
      arrays.push_back(wrap_array(array));
      addresses.push_back(address);
    }
    const runtime::InterruptWatch watch(true);
    try {
      without_lock([&] { executable.run(arguments.addresses(), addresses, watch.flag()); });
    } catch (const Error&) {
      if (watch.hand_over_interrupt()) checked(PyErr_CheckSignals());
      throw;
    }
    return results.rebuild(arrays);
  }
};

class Jit {
 public:
  Object call(PyObject* self, PyObject* arguments, PyObject* keywords) {
    if (is_tracing) {
      const Object function = Object::borrow(self).attribute("_inline");
      return Object(PyObject_Call(function.get(), arguments, keywords));
    }
    std::vector<Object> leaves;
    Structure key = flatten(arguments, keywords, leaves);
    const Arguments buffers(leaves, key);
    std::shared_ptr<Version> version = find(key);
    if (!version) version = add(self, leaves, std::move(key));
    version->last_call = ++calls_;
    return version->run(buffers);
  }

  /// As the tuple `(arguments, keywords)`.
  Structure flatten(PyObject* arguments, PyObject* keywords, std::vector<Object>& leaves) const {
    const ssize_t count = PyTuple_Size(arguments);
    leaves.reserve(count);
    Structure structure;
    const auto add_argument = [&](PyObject* value, bool is_static) {
      is_static ? structure.add_static(value) : structure.add(value, leaves);
    };
    structure.begin_tuple(2);
    structure.begin_tuple(count);
    for (ssize_t i = 0; i < count; ++i) {
      PyObject* value = i == 0 && ignores_first_ ? Py_None : PyTuple_GetItem(arguments, i);
      add_argument(value, std::ranges::count(static_positions_, i) > 0);
    }
    structure.begin_dict(keywords != nullptr ? PyDict_Size(keywords) : 0);
    PyObject* name = nullptr;
    PyObject* value = nullptr;
    for (ssize_t at = 0; keywords != nullptr && PyDict_Next(keywords, &at, &name, &value) != 0;) {
      structure.add_static(name);
      add_argument(value, checked(PySequence_Contains(static_names_.get(), name)) != 0);
    }
    return structure;
  }

  void set_static(const Object& positions, Object names, bool ignores_first) {
    for (const Object& position : positions.items())
      static_positions_.push_back(position.integer());
    static_names_ = std::move(names);
    ignores_first_ = ignores_first;
  }

  int64_t version_count() const { return std::ssize(versions_); }

 private:
  std::shared_ptr<Version> find(const Structure& key) const {
    const auto [first, last] = versions_.equal_range(key.hash());
    if (first == last) return nullptr;
    // Comparing static values runs Python, and so other threads, which may change the table.
    if (std::next(first) == last) {
      std::shared_ptr<Version> only = first->second;
      return only->key == key ? only : nullptr;
    }
    const std::vector<std::pair<uint64_t, std::shared_ptr<Version>>> candidates(first, last);
    for (const auto& [hash, version] : candidates) {
      if (version->key == key) return version;
    }
    return nullptr;
  }

  std::shared_ptr<Version> add(PyObject* self, const std::vector<Object>& leaves, Structure key) {
    const Object traced(
        PyObject_CallMethod(self, "_trace", "O", pair_of(leaves, key.copy()).get()));
    const Program program = ProgramCapsule::unwrap(traced[0].get());
    std::optional<Executable> executable;
    without_lock([&] { executable = compile(program); });
    auto version =
        std::make_shared<Version>(Version{std::move(key), std::move(executable).value(),
                                          StructureCapsule::unwrap(traced[1].get()).copy()});

    std::shared_ptr<Version> dropped;  // Destroying it may run Python, so that comes last.
    if (versions_.size() >= kMostCompiledVersions) {
      const auto last_call = [](const auto& entry) { return entry.second->last_call; };
      dropped = versions_.extract(std::ranges::min_element(versions_, {}, last_call)).mapped();
    }
    versions_.emplace(version->key.hash(), version);
    return version;
  }

  std::vector<int64_t> static_positions_;
  Object static_names_ = Object(PyTuple_New(0));
  /// Takes the first argument as None, so that no key keeps a method's instance alive.
  bool ignores_first_ = false;
  std::unordered_multimap<uint64_t, std::shared_ptr<Version>> versions_;
  uint64_t calls_ = 0;
};

using JitType = CallableType<Jit>;

}  // namespace

extern "C" PyObject* tenfold_make_jit_type() {
  return entry([] { return JitType::make("tenfold._core.CompiledCalls"); });
}

extern "C" PyObject* tenfold_set_static(PyObject* self, PyObject* positions, PyObject* names,
                                        PyObject* ignores_first) {
  return entry([&] {
    JitType::state_of(self).set_static(Object::borrow(positions), Object::borrow(names),
                                       Object::borrow(ignores_first).is_true());
    return Object::none();
  });
}

extern "C" PyObject* tenfold_flatten_call(PyObject* self, PyObject* arguments, PyObject* keywords) {
  return entry([&] {
    std::vector<Object> leaves;
    Structure structure = JitType::state_of(self).flatten(arguments, keywords, leaves);
    return pair_of(leaves, std::move(structure));
  });
}

extern "C" PyObject* tenfold_version_count(PyObject* self) {
  return entry([&] { return Object::of(JitType::state_of(self).version_count()); });
}

/// While a thread traces, its calls of compiled functions go to their `_inline`.
extern "C" PyObject* tenfold_set_tracing(PyObject* flag) {
  return entry([&] {
    is_tracing = Object::borrow(flag).is_true();
    return Object::none();
  });
}

}  // namespace tenfold::python
