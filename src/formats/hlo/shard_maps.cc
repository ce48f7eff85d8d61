#include "formats/hlo/shard_maps.h"

#include "formats/stablehlo/import/shardy.h"
#include "formats/stablehlo/text.h"

namespace tenfold::hlo {
namespace {

/// The value of a key in `{a="text",b={...}}`, or nothing.
std::string frontend_attribute(const Field* attributes, std::string_view key) {
  std::string found;
  if (!attributes) return found;
  Scanner in = attributes->value;
  in.expect("{");
  in.list("}", [&] {
    const bool is_wanted = in.word("an attribute") == key;
    in.expect("=");
    const std::string value = in.peek() == '"' ? in.quoted() : std::string(in.skip_value());
    if (is_wanted) found = value;
  });
  return found;
}

mlir::Module module_of_meshes(const Field& attributes) {
  mlir::Module module;
  const std::string listed = frontend_attribute(&attributes, "xla.sdy.meshes");
  if (listed.empty()) return module;
  const mlir::Attribute meshes = mlir::parse_attribute(listed, "xla.sdy.meshes");
  for (const auto& [name, mesh] : meshes.fields) {
    module.operations.push_back(
        {.name = "sdy.mesh",
         .attributes = {{"mesh", mesh}, {"sym_name", mlir::Attribute::of_string(name)}}});
  }
  return module;
}

/// Returns the number of devices.
int64_t read_call(Instruction& call, bool is_entering, const mlir::Module& meshes) {
  const auto attribute = [&](std::string_view name) {
    return mlir::Attribute::opaque(frontend_attribute(call.field("frontend_attributes"), name));
  };
  const mlir::Attribute shardings =
      attribute(is_entering ? "xla.sdy.in_shardings" : "xla.sdy.out_shardings");
  const mlir::Operation op = {.name = "shard_map",
                              .attributes = {{"in_shardings", shardings},
                                             {"manual_axes", attribute("xla.sdy.manual_axes")}},
                              .location = call.location};
  const ImportOptions options;
  const mlir::ModuleImport import(meshes, options);
  for (mlir::StatedSharding& sharding : mlir::read_shardings(import, shardings, op))
    call.manual_shardings.push_back(std::move(sharding.text));

  int64_t devices = 1;
  for (const mlir::Operation& mesh : meshes.operations)
    devices = std::max(devices, mlir::mesh_size(import, mesh.attributes.front().value, op));
  const Dims strides_and_sizes = mlir::read_manual_axes(import, op);
  int64_t manual = 1;
  for (size_t i = 1; i < strides_and_sizes.size(); i += 2) manual *= strides_and_sizes[i];
  if (manual != devices && !call.manual_shardings.empty()) {
    fail(
        Code::Unimplemented, call.location,
        "a shard_map over only some axes of its mesh can be read from StableHLO, but not from HLO");
  }
  return devices;
}

}  // namespace

bool read_shard_maps(Module& module, const Field& frontend_attributes) {
  std::optional<mlir::Module> meshes;
  for (Computation& computation : module.computations) {
    for (Instruction& instruction : computation.instructions) {
      const Field* field = instruction.field("custom_call_target");
      const bool is_quoted = field && field->value.peek() == '"';
      const std::string target = is_quoted ? Scanner(field->value).quoted() : "";
      if (target != kEnterShardMap && target != kLeaveShardMap) continue;
      if (!meshes) meshes = module_of_meshes(frontend_attributes);
      const int64_t devices = read_call(instruction, target == kEnterShardMap, *meshes);
      module.devices = checked_grid(module.devices.replicas, devices, instruction.location);
    }
  }
  return meshes.has_value();
}

}  // namespace tenfold::hlo
