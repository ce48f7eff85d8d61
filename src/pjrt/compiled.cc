#include "pjrt/compiled.h"

#include <map>

#include "driver/saved_code.h"
#include "formats/stablehlo/bytecode.h"
#include "formats/stablehlo/text.h"
#include "pjrt/costs.h"
#include "pjrt/host_calls.h"
#include "pjrt/lock.h"
#include "support/fail.h"

namespace tenfold::pjrt {
namespace {

struct Imported {
  Program program;
  Signature signature;
  Split split;
};

/// Replaces the program with what each device runs.
Split split_over_partitions(Program& program) {
  const int count = program.devices.partitions;
  if (count == 1) return {};
  Partitioned parts = partition(program);
  program = std::move(parts.program);
  const Program& whole = parts.whole;
  return {{whole.parameter_shardings, whole.entry->parameters, count},
          {whole.result_shardings, whole.entry->results, count},
          std::move(parts.gatherings)};
}

Imported import_bytes(std::string_view bytes, DeviceGrid grid) {
  const mlir::Module module = mlir::is_bytecode(bytes) ? mlir::read_bytecode(bytes, "<module>")
                                                       : mlir::parse_text(bytes, "<module>");
  Program program = import_module(module, {.devices = grid});
  Split split = split_over_partitions(program);
  Signature signature = read_signature(program, signature_attributes(module));
  return {with_layouts(program, signature), std::move(signature), std::move(split)};
}

std::string fingerprint_of(std::string_view module_bytes) {
  const std::hash<std::string_view> hash;
  return text("{:016x}{:016x}", hash(module_bytes), hash(build_id()));
}

std::array<NamedValue, 3> to_properties(const Costs& costs) {
  return {NamedValue::of("flops", static_cast<float>(costs.flops)),
          NamedValue::of("transcendentals", static_cast<float>(costs.transcendentals)),
          NamedValue::of("bytes accessed", static_cast<float>(costs.bytes_accessed))};
}

using Roll = std::map<const Compiled*, std::weak_ptr<const Compiled>>;

/// All that are alive, under the plugin's lock. Never destroyed, since some outlive `exit`.
Roll& roll() {
  static auto* const all = new Roll;
  return *all;
}

void strike_off(const Compiled* compiled) {
  const std::unique_ptr<const Compiled> owned(compiled);  // Outlives the lock.
  const auto lock = lock_plugin();
  roll().erase(compiled);
}

std::shared_ptr<const Compiled> enroll(const Compiled* compiled) {
  std::shared_ptr<const Compiled> shared(compiled, strike_off);
  const auto lock = lock_plugin();
  roll().emplace(compiled, shared);
  return shared;
}

}  // namespace

std::shared_ptr<const Compiled> find_compiled(std::string_view fingerprint) {
  const auto lock = lock_plugin();
  for (const auto& [compiled, weak] : roll()) {
    if (compiled->fingerprint != fingerprint) continue;
    if (auto shared = weak.lock()) return shared;
  }
  return nullptr;
}

PortColumns::PortColumns(const std::vector<Port>& ports) {
  for (const Port& port : ports) {
    const Shape& shape = port.type->shape;
    const std::string_view kind = kMemoryKindNames[static_cast<size_t>(port.memory)];
    types.push_back(type_code(shape.type()));
    ranks.push_back(shape.rank());
    all_dims.insert(all_dims.end(), shape.dims().begin(), shape.dims().end());
    layouts.push_back(&port.type->layout);
    kind_names.push_back(kind.data());
    kind_sizes.push_back(kind.size());
  }
}

LocalDevices::LocalDevices(const Client& client, const Placement& placement) {
  const DeviceGrid grid = placement.grid;
  for (int number = 0; number < grid.count(); ++number) {
    Device& device = client.device(placement.device_ids[number]);
    if (!device.local_id) continue;
    devices.push_back(&device);
    numbers.push_back(number);
    logical_ids.push_back({number / grid.partitions, number % grid.partitions});
  }
}

std::shared_ptr<const Compiled> compile_module(std::string_view module_bytes, DeviceGrid grid,
                                               CompileOptions options,
                                               std::string_view saved_code) {
  auto [program, signature, split] = import_bytes(module_bytes, grid);
  options.custom_calls = host_calls_for(program);
  options.aliases = signature.aliases;
  const Costs costs = costs_of(*program.entry);
  return enroll(new Compiled{.module_bytes = std::string(module_bytes),
                             .fingerprint = fingerprint_of(module_bytes),
                             .signature = signature,
                             .parameters = PortColumns(signature.parameters),
                             .results = PortColumns(signature.results),
                             .split = std::move(split),
                             .cost_properties = to_properties(costs),
                             .interruptible = costs.has_loops || !options.custom_calls.empty(),
                             .executable = saved_code.empty()
                                               ? compile(program, options)
                                               : load_code(saved_code, program, options)});
}

}  // namespace tenfold::pjrt
