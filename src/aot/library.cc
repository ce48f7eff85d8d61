#include "aot/library.h"

#include <deque>
#include <filesystem>

#include "aot/binary_files.h"
#include "aot/header.h"
#include "aot/names.h"
#include "aot/old_files.h"
#include "cpu/lower.h"
#include "driver/stages.h"
#include "formats/scanner.h"
#include "ir/host_calls.h"
#include "runtime/float_mode.h"
#include "runtime/thread_pool.h"
#include "support/fail.h"
#include "support/file.h"
#include "support/numbers.h"

namespace tenfold::aot {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kPoolHeader =
#include "shipped/tenfold_pool.h.inc"
    ;

constexpr int64_t kWasmMemoryBytes = int64_t{1} << 32;
/// Engines allow a function 1000 parameters, and one is the workspace.
constexpr size_t kMostWasmArrays = 999;

void check_options(const Options& options, backend::ObjectFormat format, const Paths& paths) {
  check_function_name(options.name);
  if (!options.cpp_class.empty()) check_class_name(options.cpp_class, options.name);
  if (options.threads < 1 || options.threads > runtime::kMaxThreads) {
    fail(Code::InvalidArgument, {}, "the thread count is {}, but must be from 1 to {}",
         options.threads, runtime::kMaxThreads);
  }
  if (format != backend::ObjectFormat::Wasm) return;
  if (options.threads > 1) {
    fail(Code::Unimplemented, {}, "the thread count is {}, but must be 1 for WebAssembly",
         options.threads);
  }
  if (paths.shared_library) {
    fail(Code::Unimplemented, {},
         "a shared library is for ELF targets: link a WebAssembly object with wasm-ld");
  }
}

void check_stands_alone(const Node& call) {
  if (call.op == Op::Check) return;
  if (call.op != Op::CustomCall) {
    fail(Code::Unimplemented, call.location,
         "{} needs the host or other devices, but an object file must stand alone",
         to_string(call.op));
  }
  const std::string& target = call.attributes.text(Attr::Target);
  const std::string op = call.location.scope ? excerpt(*call.location.scope) : "an op";
  if (target == kFreshSeedTarget) {
    fail(Code::Unimplemented, call.location,
         "{} draws random numbers without a seed, but an object file has no state: use a stateless "
         "random op, with the seed as an argument",
         op);
  }
  fail(Code::Unimplemented, call.location,
       "{} needs the host, through the custom-call {}, but an object file must stand alone", op,
       excerpt(target));
}

void check_fits_wasm(const Interface& interface, int64_t constant_bytes) {
  const size_t count = interface.inputs.size() + interface.outputs.size();
  if (count > kMostWasmArrays) {
    fail(Code::ResourceExhausted, {},
         "the function takes and gives {} arrays, but WebAssembly allows at most {}", count,
         kMostWasmArrays);
  }
  int64_t bytes = interface.workspace_bytes + constant_bytes;
  for (const Array& array : interface.arrays()) bytes += array.shape.byte_size();
  if (bytes < kWasmMemoryBytes) return;
  fail(Code::ResourceExhausted, {}, "a run needs {} bytes, but WebAssembly's memory has {}", bytes,
       kWasmMemoryBytes);
}

std::vector<Alias> aliases_of(const Model& model) {
  std::vector<Alias> aliases;
  for (const VariableSlot& variable : model.variables) {
    if (variable.result) aliases.push_back({variable.parameter, *variable.result});
  }
  return aliases;
}

backend::EntryPoints entry_points_of(const Model& model, const Interface& interface,
                                     const Options& options) {
  backend::EntryPoints entry{.name = options.name,
                             .threads = options.threads,
                             .flush_subnormals = options.flush_subnormals};
  entry.arguments.resize(model.program.entry->parameters.size());
  entry.results.resize(model.program.entry->results.size());
  for (const Array& input : interface.inputs) entry.arguments[input.leaf] = entry.array_count++;
  for (const Array& output : interface.outputs) {
    if (output.variable) {
      entry.updates.push_back({*output.variable, entry.array_count, output.shape.byte_size()});
    }
    entry.results[output.leaf] = entry.array_count++;
  }
  return entry;
}

void write_weights(const Interface& interface, kernel::ByteSink sink) {
  int64_t written = 0;
  for (const Array& input : interface.inputs) {
    if (!input.initial) continue;
    const int64_t size = input.shape.byte_size();
    sink(std::string(input.weights_offset - written, '\0'));
    sink({reinterpret_cast<const char*>(input.initial->bytes()), static_cast<size_t>(size)});
    written = input.weights_offset + size;
  }
  sink(std::string(interface.weights_bytes - written, '\0'));
}

/// Files that replace the old ones together.
class Outputs {
 public:
  void add(const std::string& path, FunctionRef<void(kernel::ByteSink)> write) {
    std::error_code ignored;  // Opening the file reports any failure.
    fs::create_directories(fs::path(path).parent_path(), ignored);
    for (const std::string& other : paths_) {
      if (fs::path(other).lexically_normal() != fs::path(path).lexically_normal()) continue;
      fail(Code::InvalidArgument, Location::in_file(path),
           "this file is named for two outputs, but each needs its own");
    }
    OutputFile& file = files_.emplace_back(path);
    write([&](std::string_view bytes) { file.write(bytes); });
    paths_.push_back(path);
  }

  void add_text(const std::string& path, std::string_view content) {
    add(path, [&](kernel::ByteSink sink) { sink(content); });
  }

  std::vector<std::string> commit() {
    for (OutputFile& file : files_) file.commit();
    return paths_;
  }

 private:
  std::deque<OutputFile> files_;
  std::vector<std::string> paths_;
};

}  // namespace

Paths Paths::in_folder(const std::string& folder, const std::string& name, bool shared) {
  const fs::path base(folder);
  Paths paths{base / (name + ".h"), base / (name + ".o")};
  if (shared) paths.shared_library = base / ("lib" + name + ".so");
  return paths;
}

std::vector<std::string> write_library(const Model& model, const Options& options,
                                       const Paths& paths) {
  const runtime::FloatMode float_mode;  // Constants are folded on this thread.
  const backend::Machine machine =
      backend::find_machine(options.cpu, options.triple, options.features);
  check_options(options, backend::object_format(machine), paths);

  const FunctionPtr entry = run_passes(model.program, {.optimize = options.optimize}, machine);
  const cpu::Lowered lowered =
      cpu::lower(*entry, machine.target, options.threads, aliases_of(model));
  for (const Node* call : lowered.host_calls) check_stands_alone(*call);

  const Interface interface = describe(model, options, machine, lowered);
  const std::string header = header_text(interface);
  const backend::StandaloneObject object =
      compile_standalone(lowered.module, machine, entry_points_of(model, interface, options));
  if (object.format == backend::ObjectFormat::Wasm)
    check_fits_wasm(interface, object.constant_bytes());

  const OldFiles old(interface, paths.header);
  Outputs outputs;
  const fs::path folder = fs::path(paths.header).parent_path();
  outputs.add_text(paths.header, header);
  old.check_code(paths.object);
  outputs.add(paths.object, [&](kernel::ByteSink sink) { write_object(object, sink); });
  if (paths.shared_library) {
    old.check_code(*paths.shared_library);
    outputs.add(*paths.shared_library,
                [&](kernel::ByteSink sink) { write_shared_library(object, sink); });
  }
  if (paths.empty_object) outputs.add_text(*paths.empty_object, backend::empty_object(machine));
  if (options.threads > 1) {
    const std::string path = folder / "tenfold_pool.h";
    old.check_pool_header(path);
    outputs.add_text(path, kPoolHeader);
  }
  if (interface.has_weights()) {
    const std::string path = folder / (options.name + ".weights");
    old.check_weights(path);
    outputs.add(path, [&](kernel::ByteSink sink) { write_weights(interface, sink); });
  }
  return outputs.commit();
}

}  // namespace tenfold::aot
