// Printing, compiling and running programs. python/tenfold/_native.py is the other side.

#include "python/programs.h"

#include <cstring>
#include <optional>

#include "driver/stages.h"
#include "python/dlpack.h"
#include "support/fail.h"
#include "tenfold/text.h"

namespace tenfold::python {
namespace {

constexpr char kExecutableName[] = "tenfold.Executable";
using ExecutableCapsule = Capsule<Executable, kExecutableName>;

/// Answers the custom-calls of this thread's innermost run.
thread_local PyObject* current_callback = nullptr;

class CallbackScope {
 public:
  explicit CallbackScope(PyObject* callback) : outer_(std::exchange(current_callback, callback)) {}
  CallbackScope(const CallbackScope&) = delete;
  CallbackScope& operator=(const CallbackScope&) = delete;
  ~CallbackScope() { current_callback = outer_; }

 private:
  PyObject* outer_;
};

void copy_elements(void* to, const void* from, const Shape& shape) {
  if (shape.byte_size() > 0) std::memcpy(to, from, shape.byte_size());
}

/// The callback gets copies, since it may keep them while the workspace moves on.
void call_back(const Node& node, std::span<const void* const> operands,
               std::span<void* const> results) {
  TENFOLD_ASSERT(current_callback != nullptr);
  with_lock([&] {
    const Object arguments(PyList_New(0));
    for (size_t i = 0; i < operands.size(); ++i) {
      const Shape& shape = node.operands[i].shape();
      if (shape.is_token()) continue;
      const Object array = new_array(shape);
      copy_elements(elements_of(array, shape), operands[i], shape);
      arguments.append(array);
    }
    const Object config = Object::of(node.attributes.text(Attr::Config));
    const Object answer(
        PyObject_CallFunction(current_callback, "OO", config.get(), arguments.get()));
    ssize_t next = 0;
    for (size_t i = 0; i < results.size(); ++i) {
      const Shape& shape = node.shapes[i];
      if (!shape.is_token()) copy_elements(results[i], elements_of(answer[next++], shape), shape);
    }
  });
}

}  // namespace

extern "C" PyObject* tenfold_to_hlo(PyObject* capsule, PyObject* is_optimized) {
  return entry([&] {
    const Program& program = ProgramCapsule::unwrap(capsule);
    const bool optimize = Object::borrow(is_optimized).is_true();
    return Object::of(to_hlo(optimize ? optimized(program, {}) : program));
  });
}

extern "C" PyObject* tenfold_result_count(PyObject* capsule) {
  return entry(
      [&] { return Object::of(std::ssize(ProgramCapsule::unwrap(capsule).entry->results)); });
}

/// The custom-calls with the target `callback_target` go to the callback that each run is given.
extern "C" PyObject* tenfold_compile(PyObject* capsule, PyObject* callback_target) {
  return entry([&] {
    const Program& program = ProgramCapsule::unwrap(capsule);
    CompileOptions options;
    options.custom_calls.emplace(Object::borrow(callback_target).text(), call_back);
    std::optional<Executable> executable;
    without_lock([&] { executable = compile(program, options); });
    return ExecutableCapsule::wrap(std::move(executable).value());
  });
}

/// Takes and returns a list of arrays. `callback` gets a custom-call's config and its operands.
extern "C" PyObject* tenfold_run(PyObject* capsule, PyObject* arguments, PyObject* callback) {
  return entry([&] {
    const Executable& executable = ExecutableCapsule::unwrap(capsule);
    const Function& function = *executable.program().entry;
    const Object arrays = Object::borrow(arguments);
    std::vector<const void*> inputs(function.parameters.size());
    for (ssize_t i = 0; i < std::ssize(inputs); ++i) {
      inputs[i] = elements_of(arrays[i], function.parameters[i].shape());
    }
    std::vector<void*> outputs;
    outputs.reserve(function.results.size());
    Object results = Object::list(function.results, [&](Value result) {
      Object array = new_array(result.shape());
      outputs.push_back(view_array(array).data);
      return array;
    });
    const CallbackScope scope(callback);
    without_lock([&] { executable.run(inputs, outputs); });
    return results;
  });
}

}  // namespace tenfold::python
