#include "pjrt/compile_options.h"

#include <algorithm>

#include "formats/protobuf/wire.h"
#include "ir/collectives.h"
#include "support/fail.h"
#include "support/numbers.h"

namespace tenfold::pjrt {
namespace {

using protobuf::Message;

// Field numbers.
constexpr int kBuildOptions = 3;  // CompileOptionsProto
constexpr int kNamedOptions = 7;
constexpr int kReplicas = 4;  // ExecutableBuildOptionsProto
constexpr int kPartitions = 5;
constexpr int kDeviceAssignment = 9;
constexpr int kComputationDevices = 3;  // DeviceAssignmentProto
constexpr int kReplicaDeviceIds = 1;    // DeviceAssignmentProto.ComputationDevice
constexpr int kBoolValue = 2;           // OptionOverrideProto

/// The assignment has a list for each partition, with a device for each replica.
Dims assigned_devices(const Message& assignment, DeviceGrid grid) {
  const std::vector<Message> partitions = assignment.messages(kComputationDevices);
  if (partitions.empty()) return sequence(grid.count());
  Dims ids(grid.count());
  for (int partition = 0; partition < std::ssize(partitions); ++partition) {
    const Dims replicas = partitions[partition].integers(kReplicaDeviceIds);
    if (std::ssize(partitions) != grid.partitions || std::ssize(replicas) != grid.replicas) {
      fail(Code::InvalidArgument, {},
           "devices are assigned to {} replica(s) of {} partition(s), but the program has {} of {}",
           replicas.size(), partitions.size(), grid.replicas, grid.partitions);
    }
    for (int replica = 0; replica < grid.replicas; ++replica) {
      ids[replica * grid.partitions + partition] = replicas[replica];
    }
  }
  return ids;
}

void check_distinct(Dims ids) {
  std::ranges::sort(ids);
  if (const auto twice = std::ranges::adjacent_find(ids); twice != ids.end()) {
    fail(Code::InvalidArgument, {}, "device {} is assigned twice, but may run a program once",
         *twice);
  }
}

}  // namespace

Placement read_placement(std::string_view compile_options) {
  const Message build = Message(compile_options).message(kBuildOptions);
  const DeviceGrid grid = checked_grid(std::max<int64_t>(build.integer(kReplicas), 1),
                                       std::max<int64_t>(build.integer(kPartitions), 1));
  const std::string_view assignment = build.bytes(kDeviceAssignment);
  Dims ids = assigned_devices(Message(assignment), grid);
  check_distinct(ids);
  return {grid, std::move(ids), std::string(assignment)};
}

CompileOptions read_named_options(std::string_view compile_options) {
  constexpr std::string_view kFlush = "tenfold_flush_subnormals";
  CompileOptions options;
  for (const Message& entry : Message(compile_options).messages(kNamedOptions)) {
    const std::string_view name = entry.bytes(protobuf::kKey);
    if (name.starts_with("xla_")) continue;
    if (name != kFlush) {
      fail(Code::InvalidArgument, {},
           "No such compile option: '{}'. Tenfold has '{}', and ignores XLA's, which begin with "
           "'xla_'",
           name, kFlush);
    }
    const Message value = entry.message(protobuf::kValue);
    if (!value.has(kBoolValue)) {
      fail(Code::InvalidArgument, {}, "the compiler option '{}' must be True or False", name);
    }
    options.flush_subnormals = value.integer(kBoolValue) != 0;
  }
  return options;
}

}  // namespace tenfold::pjrt
