#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string_view>

#include "devices/transport.h"

namespace tenfold::devices {

/// A run that has devices in several processes. All that it refers to outlives its transport.
struct SharedRun {
  std::string_view name;
  /// Equal in processes that run the same program.
  uint64_t program_key;
  /// The job's id of each of the run's devices.
  std::span<const int64_t> device_ids;
};

/// The processes that were started together. Their devices have ids in the order of the processes.
class Job {
 public:
  virtual ~Job() = default;

  /// For each process.
  virtual std::span<const int> device_counts() const = 0;
  /// How many of the processes may run on this one's CPUs, itself included.
  virtual int cpu_sharers() const = 0;

  virtual std::unique_ptr<Transport> transport(const SharedRun& run) = 0;

  /// Waits until all have left. If any waits for this process instead, that ends the job.
  virtual void leave() = 0;
  /// Prints the reason and ends every process.
  virtual void end(std::string_view reason) = 0;
};

/// This process's place in its job.
struct Membership {
  int process_index = 0;
  int process_count = 1;
  int device_count = 1;

  bool operator==(const Membership& other) const = default;
};

}  // namespace tenfold::devices

/// What the MPI module exports. Every process calls it once, and the job lasts until the exit.
extern "C" tenfold::devices::Job* tenfold_join_job(const tenfold::devices::Membership* membership);
