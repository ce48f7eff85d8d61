#pragma once

#include <chrono>
#include <optional>
#include <string_view>
#include <vector>

#include "mpi/world.h"

// What travels along a route: an envelope that says what its sender is doing, then any data.
namespace tenfold::mpi {

struct Envelope {
  enum class Kind : int64_t { Collective, Transfer, Exit };

  Envelope() = default;
  Envelope(Kind what, std::string_view doing);

  Kind kind = Kind::Exit;
  uint64_t program_key = 0;
  uint64_t label_key = 0;
  int64_t sent_bytes = 0;
  int64_t wanted_bytes = 0;
  /// For error messages. It completes "device 1 ...".
  char activity[216] = {};
};

/// The next one along the route, if it has arrived.
std::optional<Envelope> take_envelope(const World& world, const Route& route);

[[noreturn]] void end_in_disagreement(const World& world, const Route& route, const Envelope& own,
                                      const Envelope& theirs);

/// Sends and receives that are under way. Their memory must stay until they are done.
class Requests {
 public:
  explicit Requests(const World& world) : world_(&world) {}

  void send(const Route& route, const void* data, int64_t bytes);
  void receive(const Route& route, void* data, int64_t bytes);
  /// Also moves them on.
  bool are_done();

 private:
  const World* world_;
  std::vector<MPI_Request> requests_;
};

/// Paces a loop that polls, since MPI's own waits never give up the CPU.
class Wait {
 public:
  Wait(const World& world, const Envelope& own) : world_(world), own_(own) {}

  /// For a peer that has not arrived. The longer that has taken, the longer this sleeps.
  void for_peer(const Route& route) const;
  /// For data, which moves only while both ends poll. So this only yields.
  void for_data(const Route& route) const;

 private:
  using Clock = std::chrono::steady_clock;

  /// Ends the job if it is too long.
  Clock::duration time_waited(const Route& route) const;

  const World& world_;
  const Envelope& own_;
  Clock::time_point start_ = Clock::now();
};

}  // namespace tenfold::mpi
