#include "aot/header.h"

#include <algorithm>

#include "aot/names.h"
#include "ir/element_type.h"
#include "support/fail.h"

namespace tenfold::aot {
namespace {

constexpr std::string_view kIncludes = R"(
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
)";

// What several headers in one program may share has a guard of its own.
constexpr std::string_view kComplexTypes = R"(
#ifndef TENFOLD_COMPLEX_TYPES
#define TENFOLD_COMPLEX_TYPES
#ifdef __cplusplus
#include <complex>
typedef std::complex<float> tenfold_c64;
typedef std::complex<double> tenfold_c128;
#else
typedef float _Complex tenfold_c64;
typedef double _Complex tenfold_c128;
#endif
#endif
)";

constexpr std::string_view kParallelTypes = R"(
#ifndef TENFOLD_PARALLEL_TYPES
#define TENFOLD_PARALLEL_TYPES
typedef void (*tenfold_task)(void* argument, int index);
/* Calls task(argument, i) once for each i below count, on any threads and in any order, and
 * returns when all are done. */
typedef void (*tenfold_parallel_for)(void* context, int count, tenfold_task task, void* argument);
#endif
)";

constexpr std::string_view kOpenC = R"(
#ifdef __cplusplus
extern "C" {
#endif
)";

constexpr std::string_view kCloseC = R"(
#ifdef __cplusplus
}
#endif
)";

std::string array_table(const Interface& interface) {
  const std::vector<Array> arrays = interface.arrays();
  size_t width = 0;
  for (const Array& array : arrays) width = std::max(width, array.parameter.size());
  std::string table;
  for (size_t i = 0; i < arrays.size(); ++i) {
    const Array& array = arrays[i];
    table += text(" *   {:{}}  {}", array.parameter, width, array.shape.to_string());
    if (array.name != array.suffix) table += ", named " + c_string(array.name);
    if (array.variable && i >= interface.inputs.size()) {
      table += text(", the next value of {}, and may be the same array",
                    interface.inputs[*array.variable].parameter);
    }
    table += '\n';
  }
  return table;
}

std::string declaration(const Interface& interface, const std::string& name,
                        std::string_view more_parameters) {
  std::string result = text("int {}(\n", name);
  for (const Array& input : interface.inputs)
    result += text("    const {}* {},\n", c_type(input.shape.type()), input.parameter);
  for (const Array& output : interface.outputs)
    result += text("    {}* {},\n", c_type(output.shape.type()), output.parameter);
  return result + text("    void* workspace{});\n", more_parameters);
}

std::string main_function(const Interface& interface) {
  const std::string& name = interface.options.name;
  constexpr int64_t kAlignment = 64;  // Also the least size: C has no empty arrays.
  return text(R"(
#ifdef {0}_WORKSPACE_BYTES
#error "another function's name differs from this one's only by case, so their macros clash"
#endif
#define {0}_WORKSPACE_BYTES {1}

/* Runs the program, and returns 0 unless one of its checks fails.
 *
{2} *
 * Arrays are row-major, and need only their elements' alignment. An output may not overlap another
 * array. The workspace is {0}_WORKSPACE_BYTES long and 64-byte aligned. It keeps nothing
 * between calls, and calls that run at once each need their own. */
{3})",
              in_capitals(name), std::max(interface.workspace_bytes, kAlignment),
              array_table(interface), declaration(interface, name, ""));
}

std::string parallel_function(const Interface& interface) {
  const Options& options = interface.options;
  return text(R"(
#define {0}_MAX_THREADS {1}

/* The same, with the same bits, on up to {0}_MAX_THREADS threads of the caller's. It passes
 * `context` on to `parallel_for`. tenfold_pool.h has such a function. */
{2})",
              in_capitals(options.name), options.threads,
              declaration(interface, options.name + "_parallel",
                          ",\n    tenfold_parallel_for parallel_for,\n    void* context"));
}

std::string status_functions(const Interface& interface) {
  std::string cases;
  int status = cpu::kFirstCheckStatus;
  for (const std::string& error : interface.errors)
    cases += text("    case {}: return {};\n", status++, c_string(error));
  return text(R"(
/* Whether this CPU has the features that the code was built for. If not, running it may trap. */
int {0}_supported(void);

/* What a status means. */
static inline const char* {0}_error(int status) {{
  switch (status) {{
    case 0: return "";
{1}    default: return "unknown status";
  }}
}}
)",
              interface.options.name, cases);
}

std::string weights_macros(const Interface& interface) {
  const std::string prefix = in_capitals(interface.options.name);
  std::string macros = text(R"(
/* The size of the file {}.weights, and where it holds the first value of each of these inputs. */
#define {}_WEIGHTS_BYTES {}
)",
                            interface.options.name, prefix, interface.weights_bytes);
  for (const Array& input : interface.inputs) {
    if (!input.initial) continue;
    macros += text("#define {}_{}_OFFSET {}\n", prefix, in_capitals(input.parameter),
                   input.weights_offset);
  }
  return macros;
}

}  // namespace

std::string header_text(const Interface& interface) {
  const Options& options = interface.options;
  const bool has_class = !options.cpp_class.empty();
  const bool has_complex = std::ranges::any_of(
      interface.arrays(), [](const Array& array) { return is_complex(array.shape.type()); });

  std::string header = text(R"(/* Generated by Tenfold for {0}. */

#ifndef TENFOLD_GENERATED_{1}_H
#define TENFOLD_GENERATED_{1}_H
)",
                            c_string(interface.target), options.name);
  header += kIncludes;
  if (has_complex) header += kComplexTypes;
  header += kOpenC;
  if (options.threads > 1 || has_class) header += kParallelTypes;
  header += main_function(interface);
  if (options.threads > 1) header += parallel_function(interface);
  header += status_functions(interface);
  if (interface.has_weights()) header += weights_macros(interface);
  header += kCloseC;
  if (has_class) header += "\n#ifdef __cplusplus\n\n" + class_text(interface) + "\n#endif\n";
  return header + "\n#endif\n";
}

}  // namespace tenfold::aot
