// Printing and compiling programs. python/tenfold/_native.py is the other side.

#include "python/programs.h"

#include <optional>

#include "driver/stages.h"
#include "python/runs.h"
#include "tenfold/text.h"

namespace tenfold::python {

extern "C" PyObject* tenfold_to_hlo(PyObject* capsule, PyObject* is_optimized) {
  return entry([&] {
    const Program& program = ProgramCapsule::unwrap(capsule);
    const bool optimize = Object::borrow(is_optimized).is_true();
    return Object::of(to_hlo(optimize ? optimized(program, {}) : program));
  });
}

/// The custom-calls with the target `callback_target` go to the callback that each run is given.
extern "C" PyObject* tenfold_compile(PyObject* capsule, PyObject* callback_target) {
  return entry([&] {
    const Program& program = ProgramCapsule::unwrap(capsule);
    CompileOptions options;
    options.custom_calls.emplace(Object::borrow(callback_target).text(), call_back);
    std::optional<Executable> executable;
    without_lock_or_exit([&] { executable = compile(program, options); });
    return ExecutableCapsule::wrap(std::move(executable).value());
  });
}

}  // namespace tenfold::python
