// A job whose processes are MPI's ranks.

#include "devices/job.h"

#include <atomic>
#include <cstdlib>
#include <map>

#include "mpi/cpus.h"
#include "mpi/endpoint.h"
#include "mpi/meeting.h"
#include "support/fail.h"
#include "support/numbers.h"

namespace tenfold::mpi {
namespace {

/// For each device, the run that is using its routes, or null.
using Users = std::vector<std::atomic<const void*>>;

void claim(const World& world, Users& users, int64_t id, const void* user) {
  const void* current = nullptr;
  if (users[id].compare_exchange_strong(current, user) || current == user) return;
  world.end_job(
      text("error: device {} is still in a run with other processes, but only one "
           "thread at a time may use it to reach them",
           id));
}

class MpiTransport final : public devices::Transport {
 public:
  MpiTransport(const World& world, Users& users, const devices::SharedRun& run)
      : world_(world), users_(users), run_(run) {
    for (int device = 0; device < std::ssize(run.device_ids); ++device) {
      const int64_t id = run.device_ids[device];
      run_.program_key = hash_combine(run_.program_key, id);
      if (world.is_local(id)) endpoints_.try_emplace(device, world, run_, device);
    }
  }

  ~MpiTransport() override {
    for (auto& [device, endpoint] : endpoints_) {
      endpoint.finish();
      const void* self = this;
      users_[run_.device_ids[device]].compare_exchange_strong(self, nullptr);
    }
  }

  void exchange(int device, const Node& node, std::span<const Outgoing> outgoing,
                std::span<const Incoming> incoming) override {
    if (outgoing.empty() && incoming.empty()) return;
    Endpoint& endpoint = claimed(device);
    if (node.op != Op::Recv) return endpoint.collective(node, outgoing, incoming);
    for (const Incoming& message : incoming) endpoint.receive(node, message);
  }

  void post(int device, const Node& send, const Outgoing& message) override {
    claimed(device).send(send, message);
  }

  void abandon(const char* reason) override { world_.end_job(reason); }

 private:
  Endpoint& claimed(int device) {
    claim(world_, users_, run_.device_ids[device], this);
    return endpoints_.at(device);
  }

  const World& world_;
  Users& users_;
  devices::SharedRun run_;
  std::map<int, Endpoint> endpoints_;
};

class MpiJob final : public devices::Job {
 public:
  explicit MpiJob(const devices::Membership& membership)
      : world_(membership),
        cpu_sharers_(count_cpu_sharers(world_)),
        users_(world_.device_count()) {}

  std::span<const int> device_counts() const override { return world_.device_counts(); }
  int cpu_sharers() const override { return cpu_sharers_; }

  std::unique_ptr<devices::Transport> transport(const devices::SharedRun& run) override {
    if (has_left_ || !world_.is_open()) {
      fail(Code::InvalidArgument, {},
           "{} needs other processes, but this one has left the job or is the child of a fork",
           run.name);
    }
    return std::make_unique<MpiTransport>(world_, users_, run);
  }

  /// Leaving is a collective of all devices, which any other fails to match.
  void leave() override {
    if (!world_.is_open() || has_left_.exchange(true)) return;
    const Envelope farewell(Envelope::Kind::Exit, "is leaving the job");
    std::vector<Meeting> meetings;
    for (int64_t own = 0; own < world_.device_count(); ++own) {
      if (!world_.is_local(own)) continue;
      claim(world_, users_, own, this);
      for (int64_t peer = 0; peer < world_.device_count(); ++peer) {
        if (!world_.is_local(peer))
          meetings.emplace_back(world_, world_.route(own, peer), farewell);
      }
    }
    hold(world_, meetings, [&](const Route& route) { return take_envelope(world_, route); });
  }

  void end(std::string_view reason) override { world_.end_job(reason); }

  void close() {
    leave();
    world_.close();
  }

 private:
  World world_;
  int cpu_sharers_;
  Users users_;
  std::atomic<bool> has_left_ = false;
};

}  // namespace
}  // namespace tenfold::mpi

tenfold::devices::Job* tenfold_join_job(const tenfold::devices::Membership* membership) {
  static auto* const job = new tenfold::mpi::MpiJob(*membership);
  std::atexit([] { job->close(); });
  return job;
}
