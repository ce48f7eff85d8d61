#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "devices/job.h"
#include "pjrt/storage.h"

// A client has logical devices, which share their machine's cores and its main memory. In a job of
// several processes it lists the devices of all, but can address only its own.
namespace tenfold::pjrt {

enum class MemoryKind : uint8_t { Device, PinnedHost, UnpinnedHost };

inline constexpr std::array<std::string_view, 3> kMemoryKindNames = {"device", "pinned_host",
                                                                     "unpinned_host"};

struct Device;

struct Memory {
  /// Something that the caller has attached to a memory.
  struct Attachment {
    const void* key;
    std::shared_ptr<void> data;
  };

  Memory(Device& owner, MemoryKind memory_kind);

  /// The caller calls through this table, which the interface puts first.
  const void* functions;
  Device* device;
  MemoryKind kind;
  int id;
  std::string description;
  std::vector<Attachment> attachments;
};

struct Device {
  Device(int number, int process, std::optional<int> number_here);
  Device(const Device&) = delete;
  Device& operator=(const Device&) = delete;

  Memory& memory(MemoryKind kind) const { return *memories[static_cast<size_t>(kind)]; }

  int id;
  int process_index;
  /// Its position among the devices of this process, if it is one of them.
  std::optional<int> local_id;
  std::string name;
  std::string description;
  std::shared_ptr<Usage> usage = std::make_shared<Usage>();
  /// One of each kind, in order.
  std::vector<Memory*> memories;
  std::vector<std::unique_ptr<Memory>> owned_memories;
};

struct Client {
  explicit Client(const devices::Membership& membership);

  /// Throws if there is none.
  Device& device(int64_t id) const;

  std::string version;
  int process_index;
  /// Null if there is no other process.
  devices::Job* job;
  /// By id.
  std::vector<Device*> devices;
  std::vector<Device*> local_devices;
  /// Those of the local devices.
  std::vector<Memory*> memories;
  std::vector<std::unique_ptr<Device>> owned_devices;
};

}  // namespace tenfold::pjrt
