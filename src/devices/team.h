#pragma once

#include <memory>

#include "devices/transport.h"
#include "support/function_ref.h"

namespace tenfold::devices {

class Mailboxes;

/// Throws if one process cannot act as so many devices.
void check_local_count(int64_t count);

/// The devices of one run. The first failure among them ends the waits of all the others.
class Team {
 public:
  /// All in this process.
  explicit Team(DeviceGrid grid);
  /// `local` lists those in this process, and the transport reaches the others.
  Team(DeviceGrid grid, Dims local, Transport* transport);
  Team(const Team&) = delete;
  Team& operator=(const Team&) = delete;
  ~Team();

  /// Calls `work` with the number of each local device, on a thread that acts as that device.
  /// Throws the first failure.
  void run(FunctionRef<void(int device)> work);

  /// Instead of `run`, for a caller that has its own threads: one of them does all the work of a
  /// device. Throws the team's first failure, if that work fails.
  void act_as(int device, FunctionRef<void()> work);

 private:
  DeviceGrid grid_;
  Dims local_;
  Transport* transport_;
  std::unique_ptr<Mailboxes> mailboxes_;
};

/// Runs `work` as the device that this thread already is, if that is one of such a grid. Else it is
/// alone: as the only device, or if the grid has more, with an error for any op that needs them.
void as_device_of(DeviceGrid grid, FunctionRef<void()> work);

}  // namespace tenfold::devices
