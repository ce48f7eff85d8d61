// The calls of tenfold.jit. python/tenfold/array/_jit.py has the subclass that traces.

#include <algorithm>
#include <forward_list>
#include <set>
#include <unordered_map>

#include "driver/program_digest.h"
#include "python/arrays.h"
#include "python/callable_type.h"
#include "python/guards.h"
#include "python/programs.h"
#include "python/structure.h"
#include "runtime/interrupts.h"
#include "tenfold/executable.h"

namespace tenfold::python {
namespace {

/// For each function. Beyond that, the one that has waited longest for a call is dropped.
constexpr size_t kMostCompiledVersions = 1024;
/// For one signature, whose versions differ in the state that they were traced in.
constexpr size_t kMostStates = 8;

thread_local bool is_tracing = false;

/// Where compiled code finds one of Python's numbers.
union Number {
  bool flag;
  int64_t integer;
  double parts[2];
};

/// The inputs of one call, as compiled code takes them.
class Arguments {
 public:
  explicit Arguments(size_t count) { addresses_.reserve(count); }

  /// Adds their types and sizes to `key`.
  void add(std::span<const Object> inputs, Structure& key) {
    for (const Object& input : inputs) {
      if (is_array(input.get())) {
        addresses_.push_back(describe(input, key, copies_).data);
      } else {
        key.distinguish(reinterpret_cast<intptr_t>(Py_TYPE(input.get())));
        numbers_.push_front(number_of(input));
        addresses_.push_back(&numbers_.front());
      }
    }
  }

  void keep_first(size_t count) { addresses_.resize(count); }
  std::span<void* const> addresses() const { return addresses_; }

  /// The copy that was made of an input to read it, or else None.
  Object copy_at(const void* address) const {
    for (const Object& copy : copies_) {
      Object same = copy.copy();
      if (make_readable(same).data == address) return same;
    }
    return Object::none();
  }

 private:
  static Number number_of(const Object& leaf) {
    PyObject* value = leaf.get();
    if (Py_TYPE(value) == &PyBool_Type) return {.flag = leaf.is_true()};
    if (Py_TYPE(value) == &PyLong_Type) return {.integer = leaf.integer()};
    if (Py_TYPE(value) == &PyFloat_Type) return {.parts = {PyFloat_AsDouble(value)}};
    return {.parts = {PyComplex_RealAsDouble(value), PyComplex_ImagAsDouble(value)}};
  }

  std::vector<void*> addresses_;
  std::forward_list<Number> numbers_;
  std::vector<Object> copies_;
};

/// The function for one signature, while its guards hold.
struct Version {
  Structure key;
  Guards guards;
  /// Of the inputs that the guards find.
  Structure captured_key;
  std::shared_ptr<const Executable> executable;
  uint64_t program_digest = 0;
  /// Of the containers and static values alone.
  uint64_t nest_hash = 0;
  /// The last results are the inputs that the function writes to.
  std::vector<Alias> aliases;
  Structure results;
  /// If not None, it makes the function's result and its other effects from the program's results.
  Object finish;
  uint64_t last_call = 0;

  /// A result that is an input is None, or the copy in which it was updated.
  std::vector<Object> run(const Arguments& arguments) const {
    const std::vector<Value>& values = executable->program().entry->results;
    std::vector<Object> arrays;
    std::vector<void*> addresses;
    arrays.reserve(values.size());
    addresses.reserve(values.size());
    for (const Value value : std::span(values).first(values.size() - aliases.size())) {
      const auto [array, address] = new_numpy_array(value.shape());
      arrays.push_back(wrap_array(array));
      addresses.push_back(address);
    }
    for (const Alias& alias : aliases) {
      addresses.push_back(arguments.addresses()[alias.parameter]);
      arrays.push_back(arguments.copy_at(addresses.back()));
    }
    const runtime::InterruptWatch watch(true);
    try {
      without_lock([&] { executable->run(arguments.addresses(), addresses, watch.flag()); });
    } catch (const Error&) {
      if (watch.hand_over_interrupt()) checked(PyErr_CheckSignals());
      throw;
    }
    return arrays;
  }
};

struct Call {
  PyObject* arguments;
  PyObject* keywords;
  /// The leaves of the arguments, and then what the function reads from elsewhere.
  std::vector<Object> inputs;
};

class Jit {
 public:
  Object call(PyObject* self, PyObject* arguments, PyObject* keywords) {
    if (is_tracing) {
      const Object function = Object::borrow(self).attribute("_inline");
      return Object(PyObject_Call(function.get(), arguments, keywords));
    }
    Call call{arguments, keywords};
    Structure key = flatten(arguments, keywords, call.inputs);
    Arguments buffers(call.inputs.size());
    buffers.add(call.inputs, key);
    std::shared_ptr<Version> version = find(key, call, buffers);
    if (!version) version = add(self, std::move(key), call, buffers);
    version->last_call = ++calls_;
    std::vector<Object> results = version->run(buffers);
    if (version->finish.is_none()) return version->results.rebuild(results);
    return Object(PyObject_CallFunction(
        version->finish.get(), "OOOO", arguments, keywords != nullptr ? keywords : Py_None,
        copied_list(call.inputs).get(), copied_list(results).get()));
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

  int64_t version_count() const {
    std::set<std::pair<uint64_t, uint64_t>> programs;
    for (const auto& [hash, version] : versions_)
      programs.emplace(version->nest_hash, version->program_digest);
    return std::ssize(programs);
  }

 private:
  using Table = std::unordered_multimap<uint64_t, std::shared_ptr<Version>>;

  /// If it does, the call gets the inputs that the version adds.
  static bool serves(const Version& version, const Structure& key, Call& call, Arguments& buffers) {
    if (version.key != key) return false;
    const auto leaf_count = std::ssize(call.inputs);
    if (version.guards.hold(call.arguments, call.inputs)) {
      if (std::ssize(call.inputs) == leaf_count) return true;
      Structure captured_key;
      buffers.add(std::span(call.inputs).subspan(leaf_count), captured_key);
      if (captured_key == version.captured_key) return true;
    }
    call.inputs.erase(call.inputs.begin() + leaf_count, call.inputs.end());
    buffers.keep_first(leaf_count);
    return false;
  }

  std::shared_ptr<Version> find(const Structure& key, Call& call, Arguments& buffers) const {
    const auto [first, last] = versions_.equal_range(key.hash());
    if (first == last) return nullptr;
    // Comparing values runs Python, and so other threads, which may change the table.
    if (std::next(first) == last) {
      std::shared_ptr<Version> only = first->second;
      return serves(*only, key, call, buffers) ? only : nullptr;
    }
    const std::vector<std::pair<uint64_t, std::shared_ptr<Version>>> candidates(first, last);
    for (const auto& [hash, version] : candidates) {
      if (serves(*version, key, call, buffers)) return version;
    }
    return nullptr;
  }

  std::shared_ptr<Version> add(PyObject* self, Structure key, Call& call, Arguments& buffers) {
    const Object traced(PyObject_CallMethod(self, "_trace", "OOO",
                                            pair_of(call.inputs, key.copy()).get(), call.arguments,
                                            call.keywords != nullptr ? call.keywords : Py_None));
    auto version = std::make_shared<Version>(
        Version{.key = std::move(key),
                .guards = Guards(traced.attribute("guards")),
                .results = StructureCapsule::unwrap(traced.attribute("results").get()).copy(),
                .finish = traced.attribute("finish")});
    std::vector<Object> captured = traced.attribute("captured").items();
    buffers.add(captured, version->captured_key);
    std::ranges::move(captured, std::back_inserter(call.inputs));

    const Program program = ProgramCapsule::unwrap(traced.attribute("program").get());
    const std::vector<Object> written = traced.attribute("written").items();
    auto result = static_cast<int>(program.entry->results.size() - written.size());
    for (const Object& input : written)
      version->aliases.push_back({static_cast<int>(input.integer()), result++});
    std::vector<Object> leaves;
    version->nest_hash = flatten(call.arguments, call.keywords, leaves).hash();
    find_code(*version, program);
    insert(version);
    return version;
  }

  /// Tracing in another state often gives the same program.
  void find_code(Version& version, const Program& program) const {
    version.program_digest = digest(*program.entry);
    for (const auto& [hash, other] : versions_) {
      if (other->program_digest == version.program_digest &&
          std::ranges::equal(other->aliases, version.aliases, {}, &Alias::parameter,
                             &Alias::parameter)) {
        version.executable = other->executable;
        return;
      }
    }
    without_lock_or_exit([&] {
      version.executable =
          std::make_shared<const Executable>(compile(program, {.aliases = version.aliases}));
    });
  }

  void insert(const std::shared_ptr<Version>& version) {
    const auto oldest = [](Table::iterator first, Table::iterator last) {
      return std::ranges::min_element(first, last, {},
                                      [](const auto& entry) { return entry.second->last_call; });
    };
    std::shared_ptr<Version> dropped;  // Destroying it may run Python, so that comes last.
    const auto [first, last] = versions_.equal_range(version->key.hash());
    // One with the same code was traced in a state that has passed, and may hold copies of arrays.
    const auto same_code = std::find_if(first, last, [&](const auto& entry) {
      return entry.second->executable == version->executable;
    });
    if (same_code != last) {
      dropped = versions_.extract(same_code).mapped();
    } else if (std::distance(first, last) >= kMostStates) {
      dropped = versions_.extract(oldest(first, last)).mapped();
    } else if (versions_.size() >= kMostCompiledVersions) {
      dropped = versions_.extract(oldest(versions_.begin(), versions_.end())).mapped();
    }
    versions_.emplace(version->key.hash(), version);
  }

  std::vector<int64_t> static_positions_;
  Object static_names_ = Object(PyTuple_New(0));
  /// Takes the first argument as None, so that no key keeps a method's instance alive.
  bool ignores_first_ = false;
  Table versions_;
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
