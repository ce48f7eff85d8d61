// The calls of an op that users may override. python/tenfold/dispatch/_op.py has the subclass that
// chooses among the handlers; here its choices are remembered.

#include <algorithm>
#include <functional>
#include <unordered_map>

#include "python/callable_type.h"

namespace tenfold::python {
namespace {

/// For each op. Beyond that, all are forgotten.
constexpr size_t kMostChoices = 1024;
/// NumPy's limit on dimensions. It also ends the walk through a list that contains itself.
constexpr int kDeepestList = 64;

bool is_list_or_tuple(PyObject* value) {
  return PyType_HasFeature(Py_TYPE(value), Py_TPFLAGS_LIST_SUBCLASS | Py_TPFLAGS_TUPLE_SUBCLASS) !=
         0;
}

bool is_declined(const Object& result) {
  return result.get() == Py_NotImplemented;
}

/// All that a choice of handler depends on: the keywords, and the types of the arguments and of
/// the items in their lists. It borrows them.
class CallTypes {
 public:
  /// Returns false if lists are nested too deeply. It runs no Python, so nothing changes meanwhile.
  bool read(PyObject* arguments, PyObject* keywords) {
    marks_.clear();
    const ssize_t count = PyTuple_Size(arguments);
    for (ssize_t i = 0; i < count; ++i) {
      if (!add(PyTuple_GetItem(arguments, i), 0)) return false;
    }
    PyObject* name = nullptr;
    PyObject* value = nullptr;
    for (ssize_t at = 0; keywords != nullptr && PyDict_Next(keywords, &at, &name, &value) != 0;) {
      marks_.push_back({name, 0});
      if (!add(value, 0)) return false;
    }
    return true;
  }

  /// While these live, no other object can take one of the addresses.
  std::vector<Object> references() const {
    std::vector<Object> references;
    references.reserve(marks_.size());
    for (const Mark& mark : marks_) references.push_back(Object::borrow(mark.object));
    return references;
  }

  bool operator==(const CallTypes&) const = default;

  struct Hash {
    size_t operator()(const CallTypes& types) const {
      size_t hash = 0;
      for (const Mark& mark : types.marks_) hash = hash * 31 + std::hash<PyObject*>()(mark.object);
      return hash;
    }
  };

 private:
  /// A type, a keyword, or None for the end of a list.
  struct Mark {
    PyObject* object;
    int depth;
    bool operator==(const Mark&) const = default;
  };

  bool add(PyObject* value, int depth) {
    marks_.push_back({reinterpret_cast<PyObject*>(Py_TYPE(value)), depth});
    return !is_list_or_tuple(value) || add_items(value, depth);
  }

  /// Each kind of item counts once, so that lists of all lengths share a choice.
  bool add_items(PyObject* list, int depth) {
    if (depth == kDeepestList) return false;
    const bool is_tuple = PyTuple_Check(list) != 0;
    const ssize_t count = is_tuple ? PyTuple_Size(list) : PyList_Size(list);
    const ssize_t first = std::ssize(marks_);
    for (ssize_t i = 0; i < count; ++i) {
      const ssize_t known = std::ssize(marks_);
      if (!add(is_tuple ? PyTuple_GetItem(list, i) : PyList_GetItem(list, i), depth + 1))
        return false;
      const auto item = marks_.begin() + known;
      if (std::search(marks_.begin() + first, item, item, marks_.end()) != item)
        marks_.erase(item, marks_.end());
    }
    marks_.push_back({Py_None, depth});
    return true;
  }

  std::vector<Mark> marks_;
};

/// Takes the exception that is being raised, so that Python can run. It is dropped unless resumed.
class SuspendedError {
 public:
  SuspendedError() { PyErr_Fetch(&type_, &value_, &traceback_); }
  SuspendedError(const SuspendedError&) = delete;
  SuspendedError& operator=(const SuspendedError&) = delete;
  ~SuspendedError() {
    for (PyObject* part : {type_, value_, traceback_}) Py_DecRef(part);
  }

  [[noreturn]] void resume() {
    PyErr_Restore(std::exchange(type_, nullptr), std::exchange(value_, nullptr),
                  std::exchange(traceback_, nullptr));
    throw Raised();
  }

 private:
  PyObject* type_ = nullptr;
  PyObject* value_ = nullptr;
  PyObject* traceback_ = nullptr;
};

class Dispatcher {
 public:
  Object call(PyObject* self, PyObject* arguments, PyObject* keywords) {
    if (!has_unlisted_iterable(arguments, keywords)) return dispatch(self, arguments, keywords);
    const Object listed = ask(self, "_listed", arguments, keywords);
    return dispatch(self, listed[0].get(), listed[1].get());
  }

  void set_function(Object function, const Object& iterables) {
    function_ = std::move(function);
    for (const Object& parameter : iterables.items())
      iterables_.push_back({parameter[0].integer(), parameter[1]});
  }

  void forget_choices(bool has_handlers) {
    has_handlers_ = has_handlers;
    ++generation_;
    const Choices dropped = std::exchange(choices_, {});  // Destroying them may run Python.
  }

 private:
  struct Parameter {
    int64_t position;
    Object name;
  };

  struct Choice {
    Object handler;
    std::vector<Object> references;
  };
  using Choices = std::unordered_map<CallTypes, Choice, CallTypes::Hash>;

  static Object ask(PyObject* self, const char* method, PyObject* arguments, PyObject* keywords) {
    const Object dict = keywords != nullptr ? Object::borrow(keywords) : Object(PyDict_New());
    return Object(PyObject_CallMethod(self, method, "OO", arguments, dict.get()));
  }

  bool has_unlisted_iterable(PyObject* arguments, PyObject* keywords) const {
    return std::ranges::any_of(iterables_, [&](const Parameter& parameter) {
      if (parameter.position < PyTuple_Size(arguments))
        return !is_list_or_tuple(PyTuple_GetItem(arguments, parameter.position));
      PyObject* value = keywords ? PyDict_GetItem(keywords, parameter.name.get()) : nullptr;
      return value != nullptr && !is_list_or_tuple(value);
    });
  }

  Object dispatch(PyObject* self, PyObject* arguments, PyObject* keywords) {
    if (has_handlers_) {
      const Object handler = handler_for(self, arguments, keywords);
      if (!handler.is_none()) {
        Object result(PyObject_Call(handler.get(), arguments, keywords));
        if (!is_declined(result)) return result;
      }
    }
    PyObject* result = PyObject_Call(function_.get(), arguments, keywords);
    return result != nullptr ? Object(result) : fall_back(self, arguments, keywords);
  }

  /// Or None.
  Object handler_for(PyObject* self, PyObject* arguments, PyObject* keywords) {
    if (!latest_.read(arguments, keywords)) return Object::none();
    if (const auto known = choices_.find(latest_); known != choices_.end())
      return known->second.handler.copy();

    // From here Python runs, and so other calls and registrations.
    CallTypes types = latest_;
    std::vector<Object> references = types.references();
    if (choices_.size() >= kMostChoices) forget_choices(has_handlers_);
    const uint64_t generation = generation_;
    Object handler = ask(self, "_choose", arguments, keywords);
    if (generation == generation_)
      choices_.try_emplace(std::move(types), Choice{handler.copy(), std::move(references)});
    return handler;
  }

  static Object fall_back(PyObject* self, PyObject* arguments, PyObject* keywords) {
    const bool is_rejection = PyErr_ExceptionMatches(PyExc_TypeError) != 0 ||
                              PyErr_ExceptionMatches(PyExc_ValueError) != 0;
    if (!is_rejection) throw Raised();
    SuspendedError rejection;
    Object result = ask(self, "_fall_back", arguments, keywords);
    if (is_declined(result)) rejection.resume();
    return result;
  }

  Object function_ = Object::none();
  std::vector<Parameter> iterables_;
  bool has_handlers_ = false;
  Choices choices_;
  uint64_t generation_ = 0;
  /// Kept for its storage, so that a call allocates nothing.
  CallTypes latest_;
};

using DispatcherType = CallableType<Dispatcher>;

}  // namespace

extern "C" PyObject* tenfold_make_dispatcher_type() {
  return entry([] { return DispatcherType::make("tenfold._core.DispatchedCalls"); });
}

/// `iterables` has the position and the name of each iterable parameter.
extern "C" PyObject* tenfold_set_function(PyObject* self, PyObject* function, PyObject* iterables) {
  return entry([&] {
    DispatcherType::state_of(self).set_function(Object::borrow(function),
                                                Object::borrow(iterables));
    return Object::none();
  });
}

extern "C" PyObject* tenfold_forget_choices(PyObject* self, PyObject* has_handlers) {
  return entry([&] {
    DispatcherType::state_of(self).forget_choices(Object::borrow(has_handlers).is_true());
    return Object::none();
  });
}

}  // namespace tenfold::python
