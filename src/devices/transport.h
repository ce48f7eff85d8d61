#pragma once

#include <cstdint>
#include <span>

#include "ir/communicator.h"

namespace tenfold::devices {

/// What both ends of a message must agree on.
struct Label {
  /// For a send and its recv: the channel. Those of different channels may overtake each other.
  /// For a collective: a hash of the op. Between two devices, those arrive in order.
  uint64_t key = 0;
  bool is_posted = false;

  static Label of(const Node& node);
  bool operator==(const Label& other) const = default;
};

/// Carries one run's messages to and from the devices of other processes. Each device of this one
/// calls it from its own thread. The functions are Communicator's, on behalf of `device`.
class Transport {
 public:
  virtual ~Transport() = default;
  virtual void exchange(int device, const Node& node, std::span<const Outgoing> outgoing,
                        std::span<const Incoming> incoming) = 0;
  virtual void post(int device, const Node& send, const Outgoing& message) = 0;
  /// The run has failed in this process, so whoever waits for it would wait for ever.
  virtual void abandon(const char* reason) = 0;
};

}  // namespace tenfold::devices
