#include "host_queues.h"

#include <cstring>

#include "formats/numpy/npy.h"
#include "ir/elements.h"
#include "support/fail.h"
#include "tenfold/devices.h"

namespace tenfold::cli {
namespace {

/// A device that could send may itself be waiting, in a collective.
constexpr std::chrono::seconds kLongestWait(60);

}  // namespace

HostQueues::Presence::~Presence() {
  const std::lock_guard lock(host_.mutex_);
  --host_.running_;
  host_.changed_.notify_all();
}

Literal HostQueues::next_infeed(const Node& node) {
  size_t& next = next_infeed_[this_device()];
  if (next < infeed_.size()) return infeed_[next++];
  fail(Code::InvalidArgument, node.location, "infeed: needs another array, but was given only {}",
       infeed_.size());
}

Literal HostQueues::receive(const Node& node) {
  const int64_t channel = node.attributes.integer(Attr::Channel);
  std::unique_lock lock(mutex_);
  std::deque<Literal>& queue = channels_[channel];
  changed_.wait_for(lock, kLongestWait, [&] { return !queue.empty() || running_ == 1; });
  if (queue.empty()) {
    fail(Code::InvalidArgument, node.location, "recv: nothing was sent to the host on channel {}",
         channel);
  }
  Literal array = std::move(queue.front());
  queue.pop_front();
  return array;
}

void HostQueues::send(const Node& node, Literal array) {
  const std::lock_guard lock(mutex_);
  channels_[node.attributes.integer(Attr::Channel)].push_back(std::move(array));
  changed_.notify_all();
}

CustomCalls HostQueues::custom_calls() {
  const auto take = [this](const Node& node, std::span<const void* const> /*token*/,
                           std::span<void* const> results) {
    for (size_t i = 0; i + 1 < results.size(); ++i) {
      const Shape& needed = node.shapes[i];
      const Literal array = numpy::with_type_restored(
          node.op == Op::Infeed ? next_infeed(node) : receive(node), needed.type());
      if (array.shape() != needed) {
        fail(Code::InvalidArgument, node.location, "{}: the next array is {}, but must be {}",
             to_string(node.op), array.shape().to_string(), needed.to_string());
      }
      if (needed.byte_size() > 0) std::memcpy(results[i], array.bytes(), needed.byte_size());
    }
  };
  const auto give = [this](const Node& node, std::span<const void* const> operands,
                           std::span<void* const> /*token*/) {
    for (size_t i = 0; i + 1 < operands.size(); ++i) {
      Literal array = copy_of(node.operands[i].shape(), operands[i]);
      if (node.op == Op::Outfeed) {
        outfeeds_[this_device()].push_back(std::move(array));
      } else {
        send(node, std::move(array));
      }
    }
  };
  return {{"infeed", take}, {"recv", take}, {"outfeed", give}, {"send", give}};
}

}  // namespace tenfold::cli
