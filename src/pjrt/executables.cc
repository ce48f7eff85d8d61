// Makes, saves and describes executables.

#include "driver/saved_code.h"
#include "driver/saved_image.h"
#include "formats/protobuf/wire.h"
#include "pjrt/compiled.h"
#include "pjrt/entry.h"
#include "pjrt/host.h"
#include "pjrt/processes.h"
#include "support/fail.h"

namespace tenfold::pjrt {
namespace {

constexpr std::string_view kFormat = "mlir";

struct ProgramStruct {
  Header header;
  char* code;
  size_t code_size;
  Text format;
};

Loaded* load(const Client& client, std::string_view module_bytes, std::string_view compile_options,
             std::string_view saved_code = {}) {
  Placement placement = read_placement(compile_options);
  LocalDevices local(client, placement);
  CompileOptions options = read_named_options(compile_options);
  if (client.job != nullptr && options.threads == 0)
    options.threads = threads_per_device(*client.job, std::ssize(local.devices));
  auto loaded = std::make_unique<Loaded>(
      Loaded{compile_module(module_bytes, placement.grid, options, saved_code),
             std::string(compile_options), std::move(placement), std::move(local)});
  if (loaded->local.devices.size() < loaded->placement.device_ids.size()) {
    loaded->job = client.job;
    loaded->program_key = program_key(loaded->compiled->executable.program());
  }
  return loaded.release();
}

struct CompileArguments {
  Header header;
  const Client* client;
  const ProgramStruct* program;
  Text options;
  Loaded* loaded;
};

void compile_program(CompileArguments& arguments) {
  const ProgramStruct& program = *arguments.program;
  if (view_of(program.format) != kFormat) {
    fail(Code::Unimplemented, {}, "the program's format is '{}', but must be '{}'",
         view_of(program.format), kFormat);
  }
  report_host_failures();
  arguments.loaded =
      load(*arguments.client, {program.code, program.code_size}, view_of(arguments.options));
}

/// A serialised executable is a sealed message of these fields, and then the saved code. So
/// nothing is parsed before it is known to be whole and of this build.
enum SourceField : uint8_t { kModule = 1, kOptions };

std::string serialize(const Loaded& loaded) {
  std::string source;
  protobuf::append_field(source, kModule, loaded.compiled->module_bytes);
  protobuf::append_field(source, kOptions, loaded.compile_options);
  return seal(source, build_id()) + save_code(loaded.compiled->executable);
}

struct DeserializeArguments {
  Header header;
  const Client* client;
  Text saved;
  Loaded* loaded;
  Text other_options;
};

void deserialize(DeserializeArguments& arguments) {
  std::string_view rest = view_of(arguments.saved);
  const protobuf::Message source(take_sealed(rest, build_id()));
  const std::string_view options =
      arguments.other_options.size > 0 ? view_of(arguments.other_options) : source.bytes(kOptions);
  if (rest.empty()) fail(Code::InvalidArgument, {}, "the serialised executable is cut short");
  arguments.loaded = load(*arguments.client, source.bytes(kModule), options, rest);
}

struct ProgramArguments {
  Header header;
  const Loaded* loaded;
  ProgramStruct* program;
};

/// The caller reads the answer into XLA's own IR, which lacks some ops of an optimised program, so
/// it gets the module that it gave. It calls twice: for the size, and with that much room.
void get_program(ProgramArguments& arguments) {
  const std::string& bytes = arguments.loaded->compiled->module_bytes;
  ProgramStruct& program = *arguments.program;
  if (program.code != nullptr) {
    if (program.code_size < bytes.size()) {
      fail(Code::InvalidArgument, {}, "there is room for {} bytes, but the program has {}",
           program.code_size, bytes.size());
    }
    bytes.copy(program.code, bytes.size());
  }
  program.code_size = bytes.size();
  program.format = list_of(kFormat);
}

int64_t code_bytes(const Loaded& loaded) {
  return std::ssize(save_code(loaded.compiled->executable));
}

struct MemoryNeeds {
  struct Sizes {
    int64_t code, arguments, results, aliased, temporary;
  };

  Sizes device;
  Sizes host;
  int64_t peak;
  int64_t total;
  int64_t allocated;
  /// What outlasts a run: the arguments and the results.
  int64_t indefinite;
  int64_t heap_peak;
};

MemoryNeeds memory_needs(const Loaded& loaded) {
  const Signature& signature = loaded.compiled->signature;
  MemoryNeeds needs = {.device = {.code = code_bytes(loaded),
                                  .temporary = loaded.compiled->executable.workspace_bytes()}};
  const auto side = [&](const Port& port) -> MemoryNeeds::Sizes& {
    return port.memory == MemoryKind::Device ? needs.device : needs.host;
  };
  for (const Port& port : signature.parameters) side(port).arguments += port.type->bytes;
  for (const Port& port : signature.results) side(port).results += port.type->bytes;
  for (const Alias& alias : signature.aliases) {
    const Port& port = signature.results[alias.result];
    side(port).aliased += port.type->bytes;
  }
  const MemoryNeeds::Sizes& device = needs.device;
  needs.indefinite = device.arguments + device.results - device.aliased;
  needs.heap_peak = device.temporary;
  needs.peak = needs.total = needs.allocated = needs.indefinite + device.temporary;
  return needs;
}

struct AllDimensions {
  size_t count;
  const int64_t* dims;
  const size_t* ranks;
};

void add_signature_functions(Api& api) {
  api[Slot::ExecutableNumOutputs] =
      query([](const Loaded& loaded) { return loaded.compiled->results.types.size(); });
  api[Slot::ExecutableOutputElementTypes] =
      query([](const Loaded& loaded) { return list_of(loaded.compiled->results.types); });
  api[Slot::ExecutableOutputDimensions] = query([](const Loaded& loaded) {
    const PortColumns& results = loaded.compiled->results;
    return AllDimensions{results.ranks.size(), results.all_dims.data(), results.ranks.data()};
  });
  api[Slot::ExecutableOutputMemoryKinds] =
      query([](const Loaded& loaded) { return loaded.compiled->results.memory_kinds(); });
  api[Slot::ExecutableParameterMemoryKinds] =
      query([](const Loaded& loaded) { return loaded.compiled->parameters.memory_kinds(); });
}

void add_placement_functions(Api& api) {
  api[Slot::ExecutableNumReplicas] =
      query([](const Loaded& loaded) -> size_t { return loaded.placement.grid.replicas; });
  api[Slot::ExecutableNumPartitions] =
      query([](const Loaded& loaded) -> size_t { return loaded.placement.grid.partitions; });
  api[Slot::LoadedAddressableDevices] =
      query([](const Loaded& loaded) { return list_of(loaded.local.devices); });
  api[Slot::LoadedAddressableDeviceLogicalIds] =
      query([](const Loaded& loaded) { return list_of(loaded.local.logical_ids); });
  api[Slot::LoadedGetDeviceAssignment] =
      query([](const Loaded& loaded) { return lend(loaded.placement.assignment); });
  api[Slot::ExecutableGetCompileOptions] =
      query([](const Loaded& loaded) { return lend(loaded.compile_options); });
}

void add_report_functions(Api& api) {
  api[Slot::ExecutableName] = query(
      [](const Loaded& loaded) { return list_of(loaded.compiled->executable.program().name); });
  api[Slot::ExecutableFingerprint] =
      query([](const Loaded& loaded) { return list_of(loaded.compiled->fingerprint); });
  api[Slot::LoadedFingerprint] = api[Slot::ExecutableFingerprint];
  api[Slot::ExecutableOptimizedProgram] = entry<get_program>;
  api[Slot::ExecutableSizeOfGeneratedCode] =
      query([](const Loaded& loaded) { return code_bytes(loaded); });
  api[Slot::ExecutableGetCompiledMemoryStats] =
      query([](const Loaded& loaded) { return memory_needs(loaded); });
  api[Slot::ExecutableGetCostAnalysis] =
      query([](const Loaded& loaded) { return counted_list_of(loaded.compiled->cost_properties); });
}

}  // namespace

void add_executable_functions(Api& api) {
  api[Slot::ClientCompile] = entry<compile_program>;
  api[Slot::ExecutableSerialize] =
      query([](const Loaded& loaded) { return lend(serialize(loaded)); });
  api[Slot::ExecutableDeserializeAndLoad] = entry<deserialize>;
  api[Slot::LoadedGetExecutable] = query([](const Loaded& loaded) { return new Loaded(loaded); });
  api[Slot::LoadedDelete] = action([](Loaded& loaded) { loaded.deleted = true; });
  api[Slot::LoadedIsDeleted] = query([](const Loaded& loaded) { return loaded.deleted; });
  api[Slot::LoadedDestroy] = destructor<Loaded>();
  api[Slot::ExecutableDestroy] = destructor<Loaded>();
  add_signature_functions(api);
  add_placement_functions(api);
  add_report_functions(api);
}

}  // namespace tenfold::pjrt
