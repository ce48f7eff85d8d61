#include "mpi/world.h"

#include <dlfcn.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>

#include "support/fail.h"

namespace tenfold::mpi {
namespace {

double requested_patience() {
  constexpr double kDefaultSeconds = 1800;
  const char* setting = std::getenv("TENFOLD_WAIT_SECONDS");
  if (setting == nullptr || *setting == '\0') return kDefaultSeconds;
  char* end = nullptr;
  const double seconds = std::strtod(setting, &end);
  if (*end != '\0' || !(seconds > 0)) {
    fail(Code::InvalidArgument, {}, "TENFOLD_WAIT_SECONDS is '{}', but must be a positive number",
         setting);
  }
  return seconds;
}

/// Some builds of Open MPI load components that look for its symbols in the global scope.
void make_mpi_symbols_global() {
  Dl_info library;
  if (dladdr(reinterpret_cast<void*>(&PMPI_Init_thread), &library) != 0)
    dlopen(library.dli_fname, RTLD_NOW | RTLD_NOLOAD | RTLD_GLOBAL);
}

bool is_finalised() {
  int flag = 0;
  MPI_Finalized(&flag);
  return flag != 0;
}

/// Returns false if it was running already.
bool start_mpi() {
  if (is_finalised()) fail(Code::InvalidArgument, {}, "MPI was finalised before JAX began");
  int was_running = 0;
  int level = 0;
  MPI_Initialized(&was_running);
  if (was_running != 0) {
    MPI_Query_thread(&level);
  } else {
    make_mpi_symbols_global();
    MPI_Init_thread(nullptr, nullptr, MPI_THREAD_MULTIPLE, &level);
  }
  if (level < MPI_THREAD_MULTIPLE) {
    fail(Code::InvalidArgument, {},
         "MPI runs at thread level {}, but the devices' threads need MPI_THREAD_MULTIPLE", level);
  }
  return was_running == 0;
}

}  // namespace

World::World(const devices::Membership& membership)
    : process_(membership.process_index),
      pid_(getpid()),
      patience_seconds_(requested_patience()),
      has_started_mpi_(start_mpi()) {
  int ranks = 0;
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  if (ranks != membership.process_count) {
    fail(Code::InvalidArgument, {}, "jax.distributed has {} processes, but mpirun started {}",
         membership.process_count, ranks);
  }
  MPI_Comm_dup(MPI_COMM_WORLD, &communicator_);
  // MPI then reports its own errors and ends the job, so no call needs a check.
  MPI_Comm_set_errhandler(communicator_, MPI_ERRORS_ARE_FATAL);
  find_places(membership);
}

void World::find_places(const devices::Membership& membership) {
  const int count = membership.process_count;
  std::vector<devices::Membership> by_rank(count);
  MPI_Allgather(&membership, sizeof(membership), MPI_BYTE, by_rank.data(), sizeof(membership),
                MPI_BYTE, communicator_);
  for (int process = 0; process < count; ++process) {
    const auto found = std::ranges::find(by_rank, process, &devices::Membership::process_index);
    if (found == by_rank.end())
      fail(Code::InvalidArgument, {}, "no rank of this MPI job is JAX's process {}", process);
    const auto rank = static_cast<int>(found - by_rank.begin());
    device_counts_.push_back(found->device_count);
    for (int index = 0; index < found->device_count; ++index)
      places_.push_back({process, rank, index});
  }
}

Route World::route(int64_t own_id, int64_t peer_id) const {
  const auto tag = [&](const Place& from, const Place& to) {
    return from.index * device_counts_[to.process] + to.index;
  };
  const Place& own = places_[own_id];
  const Place& peer = places_[peer_id];
  return {own_id, peer_id, peer.process, peer.rank, tag(own, peer), tag(peer, own)};
}

bool World::is_open() const {
  return getpid() == pid_ && !is_finalised();
}

void World::close() const {
  if (has_started_mpi_ && is_open()) MPI_Finalize();
}

void World::print(std::string_view message) const {
  std::fputs(text("Tenfold, process {}: {}\n", process_, message).c_str(), stderr);
}

void World::end_job(std::string_view reason) const {
  print(reason);
  if (is_open()) MPI_Abort(communicator_, EXIT_FAILURE);
  _exit(EXIT_FAILURE);
}

}  // namespace tenfold::mpi
