#pragma once

#include <atomic>
#include <exception>
#include <mutex>
#include <span>
#include <vector>

#include "devices/transport.h"

namespace tenfold::devices {

/// The messages between the devices of one process. A receiver copies straight from the sender's
/// memory, outside the lock. Who waits for what is known, so a deadlock is an error at once.
class Mailboxes {
 public:
  Mailboxes(int device_count, const Dims& local);

  bool is_local(int64_t device) const { return boxes_[device].is_local; }

  /// Communicator's functions, on behalf of `device`.
  void exchange(int device, const Node& node, std::span<const Outgoing> outgoing,
                std::span<const Incoming> incoming);
  void post(int device, const Node& send, const Outgoing& message);

  /// One of the devices will send and receive no more.
  void finish();
  /// Makes every wait throw. Only the first failure is kept. Returns whether this call is the
  /// first.
  bool fail_all(std::exception_ptr failure);
  std::exception_ptr failure();

 private:
  using Lock = std::unique_lock<std::mutex>;

  struct Message {
    int64_t from;
    const Node* node;  ///< Null if it was posted.
    Label label;
    const void* data;
    int64_t bytes;
    std::vector<std::byte> posted;
  };

  struct alignas(64) Box {
    /// Changes whenever the device may be able to go on.
    std::atomic<uint32_t> news = 0;
    bool is_local = false;
    /// Set while it cannot go on.
    const Node* waits_in = nullptr;
    /// Its messages that still point into its memory.
    int64_t lent = 0;
    std::vector<Message> inbox;
  };

  bool try_receive(Lock& lock, int device, const Node& node, Label label, const Incoming& wanted);
  void wait(Lock& lock, int device, const Node& node);
  void wake(Box& box);
  void retract(Lock& lock, int device);
  void fail_if_stuck();
  void record(std::exception_ptr failure);

  std::mutex mutex_;
  std::vector<Box> boxes_;
  int64_t running_;
  std::exception_ptr failure_;
  bool is_reported_ = false;
};

}  // namespace tenfold::devices
