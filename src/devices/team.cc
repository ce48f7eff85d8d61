#include "devices/team.h"

#include <unistd.h>

#include <algorithm>

#include "devices/mailboxes.h"
#include "devices/threads.h"
#include "support/fail.h"
#include "support/numbers.h"

namespace tenfold::devices {
namespace {

/// Each needs a thread.
constexpr int64_t kMaxLocalDevices = 1024;

/// Sends each message by the way that reaches its peer.
class Member final : public Communicator {
 public:
  Member(DeviceGrid grid, int device, Mailboxes& mailboxes, Transport* transport)
      : Communicator(grid, device), mailboxes_(mailboxes), transport_(transport) {}

  // Every device does the remote part first, which therefore never waits for a local one.
  void exchange(const Node& node, std::span<const Outgoing> outgoing,
                std::span<const Incoming> incoming) override {
    if (transport_ == nullptr) return mailboxes_.exchange(device(), node, outgoing, incoming);
    transport_->exchange(device(), node, those(outgoing, false), those(incoming, false));
    mailboxes_.exchange(device(), node, those(outgoing, true), those(incoming, true));
  }

  void post(const Node& send, const Outgoing& message) override {
    if (mailboxes_.is_local(message.device)) return mailboxes_.post(device(), send, message);
    transport_->post(device(), send, message);
  }

 private:
  template <typename Message>
  std::vector<Message> those(std::span<const Message> messages, bool are_local) const {
    std::vector<Message> chosen;
    for (const Message& message : messages) {
      if (mailboxes_.is_local(message.device) == are_local) chosen.push_back(message);
    }
    return chosen;
  }

  Mailboxes& mailboxes_;
  Transport* transport_;
};

std::string message_of(const std::exception_ptr& failure) {
  try {
    std::rethrow_exception(failure);
  } catch (const std::exception& error) {
    return error.what();
  } catch (...) {
    return "an unknown exception";
  }
}

}  // namespace

void check_local_count(int64_t count) {
  if (count <= kMaxLocalDevices) return;
  fail(Code::ResourceExhausted, {}, "the run has {} devices in one process, but may have {}", count,
       kMaxLocalDevices);
}

Team::Team(DeviceGrid grid) : Team(grid, sequence(grid.count()), nullptr) {}

Team::Team(DeviceGrid grid, Dims local, Transport* transport)
    : grid_(grid), local_(std::move(local)), transport_(transport) {
  TENFOLD_ASSERT(transport != nullptr || std::ssize(local_) == grid.count());
  check_local_count(std::ssize(local_));
  mailboxes_ = std::make_unique<Mailboxes>(grid.count(), local_);
}

Team::~Team() = default;

void Team::act_as(int device, FunctionRef<void()> work) {
  Member member(grid_, device, *mailboxes_, transport_);
  const DeviceScope scope(&member);
  try {
    work();
  } catch (...) {
    const std::exception_ptr failure = std::current_exception();
    // No exception means that the thread is being ended, as Python ends daemon threads at exit.
    while (!failure) pause();
    const bool is_first = mailboxes_->fail_all(failure);
    if (is_first && transport_ != nullptr)
      transport_->abandon(message_of(mailboxes_->failure()).c_str());
    std::rethrow_exception(mailboxes_->failure());
  }
  mailboxes_->finish();
}

void Team::run(FunctionRef<void(int)> work) {
  run_together(static_cast<int>(local_.size()), [&](int index) {
    const auto device = static_cast<int>(local_[index]);
    try {
      act_as(device, [&] { work(device); });
    } catch (...) {  // NOLINT(bugprone-empty-catch): the mailboxes keep the first.
    }
  });
  if (const std::exception_ptr failure = mailboxes_->failure()) std::rethrow_exception(failure);
}

void as_device_of(DeviceGrid grid, FunctionRef<void()> work) {
  const Communicator* self = current_communicator();
  if (self != nullptr && self->grid() == grid) return work();
  if (grid == DeviceGrid()) return Team(grid).act_as(0, work);
  const DeviceScope no_device(nullptr);
  work();
}

}  // namespace tenfold::devices
