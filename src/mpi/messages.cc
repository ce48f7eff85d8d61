#include "mpi/messages.h"

#include <algorithm>
#include <thread>

#include "runtime/spin.h"
#include "support/fail.h"

namespace tenfold::mpi {
namespace {

/// MPI counts in an int.
constexpr int64_t kMostBytesAtOnce = 1 << 30;

int size_of_piece(int64_t bytes, int64_t done) {
  return static_cast<int>(std::min(bytes - done, kMostBytesAtOnce));
}

}  // namespace

Envelope::Envelope(Kind what, std::string_view doing) : kind(what) {
  doing.copy(activity, sizeof(activity) - 1);
}

std::optional<Envelope> take_envelope(const World& world, const Route& route) {
  int has_arrived = 0;
  MPI_Message message = MPI_MESSAGE_NULL;
  MPI_Improbe(route.peer_rank, route.incoming_tag, world.communicator(), &has_arrived, &message,
              MPI_STATUS_IGNORE);
  if (has_arrived == 0) return std::nullopt;
  Envelope envelope;
  MPI_Mrecv(&envelope, sizeof(envelope), MPI_BYTE, &message, MPI_STATUS_IGNORE);
  return envelope;
}

void end_in_disagreement(const World& world, const Route& route, const Envelope& own,
                         const Envelope& theirs) {
  const bool both_run = own.kind != Envelope::Kind::Exit && theirs.kind != Envelope::Kind::Exit;
  const bool programs_differ = both_run && own.program_key != theirs.program_key;
  world.end_job(text("error: the processes {}: device {} {}, but device {} of process {} {}",
                     programs_differ ? "run different programs" : "do not agree", route.own_id,
                     own.activity, route.peer_id, route.peer_process, theirs.activity));
}

void Requests::send(const Route& route, const void* data, int64_t bytes) {
  for (int64_t done = 0; done < bytes; done += kMostBytesAtOnce) {
    MPI_Isend(static_cast<const std::byte*>(data) + done, size_of_piece(bytes, done), MPI_BYTE,
              route.peer_rank, route.outgoing_tag, world_->communicator(),
              &requests_.emplace_back());
  }
}

void Requests::receive(const Route& route, void* data, int64_t bytes) {
  for (int64_t done = 0; done < bytes; done += kMostBytesAtOnce) {
    MPI_Irecv(static_cast<std::byte*>(data) + done, size_of_piece(bytes, done), MPI_BYTE,
              route.peer_rank, route.incoming_tag, world_->communicator(),
              &requests_.emplace_back());
  }
}

bool Requests::are_done() {
  int flag = 0;
  MPI_Testall(static_cast<int>(requests_.size()), requests_.data(), &flag, MPI_STATUSES_IGNORE);
  return flag != 0;
}

void Wait::for_peer(const Route& route) const {
  // Oversleeping then adds only a small part to the wait.
  constexpr int kWaitPerSleep = 32;
  constexpr std::chrono::milliseconds kLongestSleep(2);
  const Clock::duration waited = time_waited(route);
  if (waited < runtime::kSpinTime) return for_data(route);
  std::this_thread::sleep_for(std::min<Clock::duration>(waited / kWaitPerSleep, kLongestSleep));
}

void Wait::for_data(const Route& route) const {
  if (time_waited(route) > runtime::kSpinTimeBeforeYielding) sched_yield();
}

Wait::Clock::duration Wait::time_waited(const Route& route) const {
  const Clock::duration waited = Clock::now() - start_;
  if (std::chrono::duration<double>(waited).count() < world_.patience_seconds()) return waited;
  world_.end_job(text(
      "error: device {} {}, and has waited {} s for device {} of process {}; "
      "TENFOLD_WAIT_SECONDS sets that limit",
      route.own_id, own_.activity, world_.patience_seconds(), route.peer_id, route.peer_process));
}

}  // namespace tenfold::mpi
