// Compiling ahead of time. python/tenfold/_library.py is the other side.

#include <algorithm>
#include <bit>
#include <cstring>

#include "aot/library.h"
#include "aot/weights.h"
#include "formats/stablehlo/bytecode.h"
#include "python/programs.h"
#include "support/fail.h"
#include "tenfold/text.h"

namespace tenfold::python {
namespace {

std::vector<std::string> texts_of(const Object& sequence) {
  std::vector<std::string> texts;
  for (const Object& item : sequence.items()) texts.emplace_back(item.text());
  return texts;
}

/// From a row-major NumPy array, whatever NumPy takes its type to be.
Literal copy_of(const Object& array, const Shape& shape) {
  TENFOLD_ASSERT(array.attribute("nbytes").integer() == shape.byte_size());
  const int64_t address = array.attribute("ctypes").attribute("data").integer();
  Literal literal(shape);
  std::memcpy(literal.mutable_bytes(), std::bit_cast<const void*>(address), shape.byte_size());
  return literal;
}

aot::Options options_of(const Object& settings) {
  const auto text_of = [&](const char* name) {
    return std::string(settings.attribute(name).text());
  };
  const int64_t threads = settings.attribute("threads").integer();
  return {.name = text_of("name"),
          .cpp_class = text_of("cpp_class"),
          .triple = text_of("target"),
          .cpu = text_of("cpu"),
          .threads = static_cast<int>(std::clamp<int64_t>(threads, INT32_MIN, INT32_MAX))};
}

}  // namespace

/// The newest that can be read.
extern "C" PyObject* tenfold_stablehlo_version() {
  const auto [major, minor, patch] = mlir::kNewestStablehloVersion;
  return entry([version = text("{}.{}.{}", major, minor, patch)] { return Object::of(version); });
}

/// The arrays of `constants` take the place of the first parameters.
extern "C" PyObject* tenfold_parse_stablehlo(PyObject* module, PyObject* constants) {
  return entry([&] {
    const Program program = parse_stablehlo(Object::borrow(module).bytes(), "<module>");
    std::vector<Literal> values;
    for (const Object& array : Object::borrow(constants).items())
      values.push_back(copy_of(array, program.parameter_shapes.at(values.size())));
    return ProgramCapsule::wrap(aot::with_constants(program, values));
  });
}

/// Returns the paths of the files.
extern "C" PyObject* tenfold_write_library(PyObject* capsule, PyObject* parameter_names,
                                           PyObject* result_names, PyObject* given) {
  return entry([&] {
    const Object settings = Object::borrow(given);
    Model model{ProgramCapsule::unwrap(capsule)};
    model.program.parameter_names = texts_of(Object::borrow(parameter_names));
    model.program.result_names = texts_of(Object::borrow(result_names));
    if (settings.attribute("weights_as_arguments").is_true())
      model = aot::with_weights_as_variables(std::move(model));

    const aot::Options options = options_of(settings);
    const aot::Paths paths =
        aot::Paths::in_folder(std::string(settings.attribute("out").bytes()), options.name,
                              settings.attribute("shared").is_true());
    std::vector<std::string> files;
    without_lock_or_exit([&] { files = write_library(model, options, paths); });
    return Object::list(
        files, [](const std::string& path) { return Object(Py_BuildValue("y", path.c_str())); });
  });
}

}  // namespace tenfold::python
