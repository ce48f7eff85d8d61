#pragma once

#include <cstdint>
#include <span>

#include "tenfold/program.h"

// How the interpreter and compiled code reach the other devices of a run.
namespace tenfold {

struct Outgoing {
  int64_t device;
  const void* data;
  int64_t bytes;
};

struct Incoming {
  int64_t device;
  void* data;
  int64_t bytes;
};

/// One device's end. Its functions throw if the peers are at another op, or the run has failed.
class Communicator {
 public:
  Communicator(DeviceGrid grid, int device) : grid_(grid), device_(device) {}
  virtual ~Communicator() = default;

  DeviceGrid grid() const { return grid_; }
  int device() const { return device_; }

  /// Returns once all has left and arrived. Each peer makes the matching call with an equal node.
  virtual void exchange(const Node& node, std::span<const Outgoing> outgoing,
                        std::span<const Incoming> incoming) = 0;
  /// Does not wait. The peer receives it by an `exchange` with a recv of the same channel.
  virtual void post(const Node& send, const Outgoing& message) = 0;

 private:
  DeviceGrid grid_;
  int device_;
};

/// That of the device which this thread acts as, or null.
Communicator* current_communicator();
/// Throws at the node if there is none.
Communicator& communicator_for(const Node& node);

/// Makes this thread a device while it lives.
class DeviceScope {
 public:
  explicit DeviceScope(Communicator* communicator);
  DeviceScope(const DeviceScope&) = delete;
  DeviceScope& operator=(const DeviceScope&) = delete;
  ~DeviceScope();

 private:
  Communicator* outer_;
};

}  // namespace tenfold
