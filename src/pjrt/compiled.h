#pragma once

#include <array>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "pjrt/abi.h"
#include "pjrt/compile_options.h"
#include "pjrt/shardings.h"
#include "pjrt/signature.h"
#include "tenfold/executable.h"
#include "tenfold/partition.h"

namespace tenfold::pjrt {

/// A list of ports as the parallel arrays that the caller asks for.
struct PortColumns {
  explicit PortColumns(const std::vector<Port>& ports);

  TextList memory_kinds() const { return {types.size(), kind_names.data(), kind_sizes.data()}; }

  std::vector<TypeCode> types;
  std::vector<size_t> ranks;
  Dims all_dims;
  std::vector<const Layout*> layouts;
  std::vector<const char*> kind_names;
  std::vector<size_t> kind_sizes;
};

/// What the partitioner decided. It is empty for a program of one partition.
struct Split {
  ShardingList parameters;
  ShardingList results;
  std::vector<Gathering> gatherings;
};

/// A module as one device's native code, with all that the caller may ask about it. It never
/// changes.
struct Compiled {
  std::string module_bytes;
  std::string fingerprint;
  Signature signature;
  PortColumns parameters;
  PortColumns results;
  Split split;
  std::array<NamedValue, 3> cost_properties;
  /// Whether Ctrl-C can end a run early, in a loop or in a callback.
  bool interruptible;
  Executable executable;
};

/// Compiles StableHLO, or takes its code from `saved_code` if that is given.
std::shared_ptr<const Compiled> compile_module(std::string_view module_bytes, DeviceGrid grid,
                                               CompileOptions options,
                                               std::string_view saved_code = {});

/// Any that is alive and has this fingerprint, or null.
std::shared_ptr<const Compiled> find_compiled(std::string_view fingerprint);

/// The devices of a placement that are in this process, as parallel lists.
struct LocalDevices {
  struct LogicalId {
    int replica;
    int partition;
  };

  LocalDevices(const Client& client, const Placement& placement);

  std::vector<Device*> devices;
  /// In the program's grid, ascending.
  Dims numbers;
  std::vector<LogicalId> logical_ids;
};

/// Both of the interface's kinds of executable, loaded or not.
struct Loaded {
  std::shared_ptr<const Compiled> compiled;
  std::string compile_options;
  Placement placement;
  LocalDevices local;
  /// Null unless some of the devices are in other processes.
  devices::Job* job = nullptr;
  uint64_t program_key = 0;
  bool deleted = false;
};

}  // namespace tenfold::pjrt
