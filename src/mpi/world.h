#pragma once

#include <mpi.h>

#include <string>
#include <string_view>
#include <vector>

#include "devices/job.h"

namespace tenfold::mpi {

/// The way between a device of this process and one of another. Its messages arrive in order.
struct Route {
  int64_t own_id;
  int64_t peer_id;
  int peer_process;
  int peer_rank;
  int outgoing_tag;
  int incoming_tag;
};

/// MPI, started if it was not, and where each device is. A process's index need not be its rank.
class World {
 public:
  explicit World(const devices::Membership& membership);

  /// Our own, so that no message meets one of the user's.
  MPI_Comm communicator() const { return communicator_; }
  /// How long a device may wait for another.
  double patience_seconds() const { return patience_seconds_; }

  const std::vector<int>& device_counts() const { return device_counts_; }
  int64_t device_count() const { return std::ssize(places_); }
  bool is_local(int64_t id) const { return places_[id].process == process_; }
  Route route(int64_t own_id, int64_t peer_id) const;

  /// False once MPI has been finalised, and in the child of a fork.
  bool is_open() const;
  /// Finalises MPI, unless it was the user who started it.
  void close() const;

  void print(std::string_view message) const;
  [[noreturn]] void end_job(std::string_view reason) const;

 private:
  struct Place {
    int process;
    int rank;
    /// Among the devices of its process.
    int index;
  };

  void find_places(const devices::Membership& membership);

  int process_;
  pid_t pid_;
  double patience_seconds_;
  bool has_started_mpi_;
  MPI_Comm communicator_ = MPI_COMM_NULL;
  std::vector<int> device_counts_;
  std::vector<Place> places_;
};

}  // namespace tenfold::mpi
