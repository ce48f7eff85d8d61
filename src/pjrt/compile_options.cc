#include "pjrt/compile_options.h"

#include <algorithm>

#include "formats/protobuf/wire.h"
#include "support/fail.h"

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

}  // namespace

Placement read_placement(std::string_view compile_options) {
  const Message build = Message(compile_options).message(kBuildOptions);
  const int64_t replicas = std::max<int64_t>(build.integer(kReplicas), 1);
  const int64_t partitions = std::max<int64_t>(build.integer(kPartitions), 1);
  if (replicas > 1 || partitions > 1) {
    fail(Code::Unimplemented, {},
         "the program has {} partition(s) and {} replica(s), but Tenfold runs a program on one "
         "device only",
         partitions, replicas);
  }
  const std::string_view assignment = build.bytes(kDeviceAssignment);
  const Message devices = Message(assignment).message(kComputationDevices);
  const std::vector<int64_t> ids = devices.integers(kReplicaDeviceIds);
  return {ids.empty() ? 0 : ids.front(), std::string(assignment)};
}

CompileOptions read_named_options(std::string_view compile_options) {
  constexpr std::string_view kFlush = "tenfold_flush_subnormals";
  CompileOptions options;
  for (const Message& entry : Message(compile_options).messages(kNamedOptions)) {
    const std::string_view name = entry.bytes(protobuf::kKey);
    if (!name.starts_with("tenfold_")) continue;
    if (name != kFlush) {
      fail(Code::InvalidArgument, {}, "the compiler option is '{}', but Tenfold's only one is '{}'",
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
