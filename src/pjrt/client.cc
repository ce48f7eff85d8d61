#include "pjrt/client.h"

#include <charconv>
#include <cstdlib>
#include <numeric>

#include "driver/saved_code.h"
#include "pjrt/entry.h"
#include "pjrt/lock.h"
#include "pjrt/processes.h"
#include "support/fail.h"

namespace tenfold::pjrt {
namespace {

constexpr std::string_view kPlatform = "tenfold";
constexpr std::string_view kDeviceKind = "Tenfold CPU";

void* get_attachment(Memory* memory, const void* key) {
  const auto lock = lock_plugin();
  for (const Memory::Attachment& attachment : memory->attachments) {
    if (attachment.key == key) return attachment.data.get();
  }
  return nullptr;
}

void set_attachment(Memory* memory, const void* key, void* data, void (*destroy)(void*)) {
  std::shared_ptr<void> owned(data, destroy != nullptr ? destroy : +[](void*) {});
  const auto lock = lock_plugin();
  for (Memory::Attachment& attachment : memory->attachments) {
    if (attachment.key == key) return attachment.data.swap(owned);
  }
  memory->attachments.push_back({key, std::move(owned)});
}

struct MemoryFunctions {
  Header header = {sizeof(MemoryFunctions)};
  size_t instance_size = sizeof(void*);
  decltype(&get_attachment) get = get_attachment;
  decltype(&set_attachment) set = set_attachment;
};

constexpr MemoryFunctions kMemoryFunctions;

/// TENFOLD_DEVICES overrides what the caller asks for.
int device_count(int64_t asked) {
  constexpr int kMostDevices = 1024;
  const char* variable = std::getenv("TENFOLD_DEVICES");
  if (variable == nullptr || *variable == '\0') {
    if (asked >= 1 && asked <= kMostDevices) return static_cast<int>(asked);
    fail(Code::InvalidArgument, {}, "{} devices were asked for, but there may be from 1 to {}",
         asked, kMostDevices);
  }
  const std::string_view setting = variable;
  const char* end = setting.data() + setting.size();
  int count = 0;
  if (std::from_chars(variable, end, count).ptr != end || count < 1 || count > kMostDevices) {
    fail(Code::InvalidArgument, {},
         "TENFOLD_DEVICES is '{}', but must be a whole number from 1 to {}", setting, kMostDevices);
  }
  return count;
}

struct CreateArguments {
  Header header;
  List<NamedValue> options;
  /// Not needed, since the processes learn of each other through MPI.
  void* key_value_store[4];
  Client* client;
};

void create_client(CreateArguments& arguments) {
  devices::Membership membership = {};
  int64_t asked_devices = 1;
  for (const NamedValue& option : arguments.options) {
    if (option.kind != NamedValue::Kind::Integer) continue;
    if (view_of(option.name) == "node_id") membership.process_index = option.integer;
    if (view_of(option.name) == "num_nodes") membership.process_count = option.integer;
    if (view_of(option.name) == "device_count") asked_devices = option.integer;
  }
  membership.device_count = device_count(asked_devices);
  if (membership.process_index < 0 || membership.process_index >= membership.process_count) {
    fail(Code::InvalidArgument, {}, "node_id is {}, but must be from 0 to below num_nodes, {}",
         membership.process_index, membership.process_count);
  }
  arguments.client = new Client(membership);
}

struct LookupArguments {
  Header header;
  const Client* client;
  int id;
  Device* device;
};

void look_up_device(LookupArguments& arguments) {
  arguments.device = &arguments.client->device(arguments.id);
}

void look_up_local_device(LookupArguments& arguments) {
  const std::vector<Device*>& local = arguments.client->local_devices;
  if (arguments.id < 0 || arguments.id >= std::ssize(local)) {
    fail(Code::InvalidArgument, {}, "local device {} was asked for, but this process has only {}",
         arguments.id, local.size());
  }
  arguments.device = local[arguments.id];
}

Device& addressable(Device& device) {
  if (!device.local_id) {
    fail(Code::InvalidArgument, {}, "{} belongs to process {}, and only that one can address it",
         device.name, device.process_index);
  }
  return device;
}

struct AssignmentArguments {
  Header header;
  const Client* client;
  int replicas;
  int partitions;
  size_t capacity;
  int* device_ids;
};

void assign_devices(AssignmentArguments& arguments) {
  const int64_t count = int64_t{arguments.replicas} * arguments.partitions;
  const size_t most = std::min(arguments.capacity, arguments.client->devices.size());
  if (count < 1 || count > most) {
    fail(Code::InvalidArgument, {}, "{} devices were asked for, but there is room for {}", count,
         most);
  }
  std::iota(arguments.device_ids, arguments.device_ids + count, 0);
}

struct Statistic {
  int64_t value;
  bool is_set;
};

struct MemoryStatistics {
  int64_t bytes_in_use;
  Statistic peak_bytes_in_use;
  Statistic allocations;
  Statistic largest_allocation;
  Statistic limits_and_pools[7];
};

MemoryStatistics statistics_of(const Usage& usage) {
  return {usage.bytes,
          {usage.peak_bytes, true},
          {usage.allocations, true},
          {usage.largest_allocation, true}};
}

void add_device_functions(Api& api) {
  // A device is its own description.
  api[Slot::DeviceGetDescription] = query([](Device& device) { return &device; });
  api[Slot::DescriptionId] = query([](const Device& device) { return device.id; });
  api[Slot::DescriptionProcessIndex] =
      query([](const Device& device) { return device.process_index; });
  api[Slot::DescriptionAttributes] = query([](const Device&) { return CountedList<NamedValue>(); });
  api[Slot::DescriptionKind] = query([](const Device&) { return list_of(kDeviceKind); });
  api[Slot::DescriptionDebugString] =
      query([](const Device& device) { return list_of(device.name); });
  api[Slot::DescriptionToString] =
      query([](const Device& device) { return list_of(device.description); });

  api[Slot::DeviceGetAttributes] = query([](const Device&) { return Lent<NamedValue>(); });
  api[Slot::DeviceIsAddressable] =
      query([](const Device& device) { return device.local_id.has_value(); });
  api[Slot::DeviceLocalHardwareId] =
      query([](const Device& device) { return device.local_id.value_or(-1); });
  api[Slot::DeviceAddressableMemories] = query([](const Device& device) {
    return device.local_id ? list_of(device.memories) : List<Memory*>();
  });
  api[Slot::DeviceDefaultMemory] =
      query([](Device& device) { return &addressable(device).memory(MemoryKind::Device); });
  api[Slot::DeviceMemoryStats] =
      query([](Device& device) { return statistics_of(*addressable(device).usage); });
  api[Slot::DeviceClearMemoryStats] =
      action([](const Device& device) { device.usage->peak_bytes = device.usage->bytes.load(); });
}

void add_memory_functions(Api& api) {
  api[Slot::MemoryId] = query([](const Memory& memory) { return memory.id; });
  api[Slot::MemoryKind] = query([](const Memory& memory) {
    return list_of(kMemoryKindNames[static_cast<size_t>(memory.kind)]);
  });
  api[Slot::MemoryKindId] =
      query([](const Memory& memory) { return static_cast<int>(memory.kind); });
  api[Slot::MemoryToString] =
      query([](const Memory& memory) { return list_of(memory.description); });
  api[Slot::MemoryDebugString] = api[Slot::MemoryToString];
  api[Slot::MemoryAddressableByDevices] =
      query([](const Memory& memory) { return List<Device*>{&memory.device, 1}; });
}

}  // namespace

Memory::Memory(Device& owner, MemoryKind memory_kind)
    : functions(&kMemoryFunctions),
      device(&owner),
      kind(memory_kind),
      id(owner.id * static_cast<int>(kMemoryKindNames.size()) + static_cast<int>(kind)),
      description(text("TenfoldMemory(device={}, kind={})", owner.id,
                       kMemoryKindNames[static_cast<size_t>(kind)])) {}

Device::Device(int number, int process, std::optional<int> number_here)
    : id(number),
      process_index(process),
      local_id(number_here),
      name(text("{}:{}", kPlatform, id)),
      description(text("TenfoldDevice(id={})", id)) {
  for (size_t kind = 0; kind < kMemoryKindNames.size(); ++kind) {
    owned_memories.push_back(std::make_unique<Memory>(*this, static_cast<MemoryKind>(kind)));
    memories.push_back(owned_memories.back().get());
  }
}

// The version is part of the key of the caller's compilation cache.
Client::Client(const devices::Membership& membership)
    : version(text("Tenfold {} ({})", TENFOLD_VERSION, build_id())),
      process_index(membership.process_index),
      job(membership.process_count > 1 ? &join_job(membership) : nullptr) {
  for (int process = 0; process < membership.process_count; ++process) {
    const int count = job != nullptr ? job->device_counts()[process] : membership.device_count;
    for (int i = 0; i < count; ++i) {
      const auto local_id = process == process_index ? std::optional(i) : std::nullopt;
      owned_devices.push_back(std::make_unique<Device>(devices.size(), process, local_id));
      devices.push_back(owned_devices.back().get());
      if (local_id) local_devices.push_back(devices.back());
    }
  }
  for (const Device* local : local_devices)
    memories.insert(memories.end(), local->memories.begin(), local->memories.end());
}

Device& Client::device(int64_t id) const {
  if (id < 0 || id >= std::ssize(devices)) {
    fail(Code::InvalidArgument, {},
         "device {} was asked for, but there are only {}; TENFOLD_DEVICES sets their number", id,
         devices.size());
  }
  return *devices[id];
}

void add_client_functions(Api& api) {
  api[Slot::ClientCreate] = entry<create_client>;
  api[Slot::ClientDestroy] = destructor<Client>();
  api[Slot::ClientPlatformName] = query([](const Client&) { return list_of(kPlatform); });
  api[Slot::ClientPlatformVersion] =
      query([](const Client& client) { return list_of(client.version); });
  api[Slot::ClientProcessIndex] = query([](const Client& client) { return client.process_index; });
  // It tells of processes that have died, upon which mpirun ends the job anyway.
  api[Slot::ClientUpdateGlobalProcessInfo] = action([](const Client&) {});
  api[Slot::ClientDevices] = query([](const Client& client) { return list_of(client.devices); });
  api[Slot::ClientAddressableDevices] =
      query([](const Client& client) { return list_of(client.local_devices); });
  api[Slot::ClientLookupDevice] = entry<look_up_device>;
  api[Slot::ClientLookupAddressableDevice] = entry<look_up_local_device>;
  api[Slot::ClientAddressableMemories] =
      query([](const Client& client) { return list_of(client.memories); });
  api[Slot::ClientDefaultDeviceAssignment] = entry<assign_devices>;
  add_device_functions(api);
  add_memory_functions(api);
}

}  // namespace tenfold::pjrt
