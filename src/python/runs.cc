// Running programs. python/tenfold/_native.py is the other side.

#include "python/runs.h"

#include <cstring>

#include "devices/team.h"
#include "python/dlpack.h"
#include "runtime/interrupts.h"
#include "support/fail.h"

namespace tenfold::python {
namespace {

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

/// One device's run, with new arrays for its results.
class Run {
 public:
  /// The caller keeps the three objects alive.
  Run(PyObject* executable, const Object& arguments, PyObject* callback)
      : executable_(ExecutableCapsule::unwrap(executable)),
        callback_(callback),
        results_(PyList_New(0)) {
    const Function& function = *executable_.program().entry;
    inputs_.resize(function.parameters.size());
    for (ssize_t i = 0; i < std::ssize(inputs_); ++i)
      inputs_[i] = elements_of(arguments[i], function.parameters[i].shape());
    outputs_.reserve(function.results.size());
    for (const Value result : function.results) {
      const Object array = new_array(result.shape());
      outputs_.push_back(view_array(array).data);
      results_.append(array);
    }
  }

  DeviceGrid grid() const { return executable_.program().devices; }
  Object results() const { return results_.copy(); }

  /// Does not need the interpreter's lock.
  void perform(const std::atomic<bool>* cancel) const {
    const CallbackScope scope(callback_);
    executable_.run(inputs_, outputs_, cancel);
  }

 private:
  const Executable& executable_;
  PyObject* callback_;
  std::vector<const void*> inputs_;
  std::vector<void*> outputs_;
  Object results_;
};

/// Calls `work` without the interpreter's lock, and with the flag that Ctrl-C sets.
template <typename Work>
void interruptibly(const Work& work) {
  const runtime::InterruptWatch watch(true);
  try {
    without_lock([&] { work(watch.flag()); });
  } catch (const Error&) {
    if (watch.hand_over_interrupt()) checked(PyErr_CheckSignals());
    throw;
  }
}

}  // namespace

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
    if (answer.is_none()) fail(Code::Cancelled, node.location, "the callback has failed");
    ssize_t next = 0;
    for (size_t i = 0; i < results.size(); ++i) {
      const Shape& shape = node.shapes[i];
      if (!shape.is_token()) copy_elements(results[i], elements_of(answer[next++], shape), shape);
    }
  });
}

/// Takes and returns a list of arrays. `callback` gets a custom-call's config and its operands.
extern "C" PyObject* tenfold_run(PyObject* capsule, PyObject* arguments, PyObject* callback) {
  return entry([&] {
    const Run run(capsule, Object::borrow(arguments), callback);
    interruptibly([&](const std::atomic<bool>* cancel) { run.perform(cancel); });
    return run.results();
  });
}

/// Takes a tuple of tenfold_run's arguments for each device, and returns each one's results. An
/// exception cannot leave a device's thread, so a callback that fails must return None instead.
extern "C" PyObject* tenfold_run_on_devices(PyObject* calls) {
  return entry([&] {
    std::vector<Run> runs;
    for (const Object& call : Object::borrow(calls).items())
      runs.emplace_back(call[0].get(), call[1], call[2].get());
    const DeviceGrid grid = runs.at(0).grid();
    TENFOLD_ASSERT(grid.count() == std::ssize(runs));
    interruptibly([&](const std::atomic<bool>* cancel) {
      devices::Team(grid).run([&](int device) { runs[device].perform(cancel); });
    });
    return Object::list(runs, [](const Run& run) { return run.results(); });
  });
}

}  // namespace tenfold::python
