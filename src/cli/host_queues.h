#pragma once

#include <condition_variable>
#include <deque>
#include <map>
#include <mutex>
#include <vector>

#include "tenfold/custom_call.h"

namespace tenfold::cli {

/// The host's end of a run's transfers. Every device reads the whole infeed, and has its own
/// outfeed. What is sent to the host on a channel, any device can receive from it.
class HostQueues {
 public:
  explicit HostQueues(int devices) : next_infeed_(devices), outfeeds_(devices), running_(devices) {}

  void feed(Literal array) { infeed_.push_back(std::move(array)); }
  const std::vector<Literal>& outfeed(int device) const { return outfeeds_[device]; }

  /// They refer to this object.
  CustomCalls custom_calls();

  /// Lives while a device runs, so that a recv need not wait once nobody can send.
  class Presence {
   public:
    explicit Presence(HostQueues& host) : host_(host) {}
    Presence(const Presence&) = delete;
    Presence& operator=(const Presence&) = delete;
    ~Presence();

   private:
    HostQueues& host_;
  };

 private:
  Literal next_infeed(const Node& node);
  Literal receive(const Node& node);
  void send(const Node& node, Literal array);

  std::vector<Literal> infeed_;
  std::vector<size_t> next_infeed_;
  std::vector<std::vector<Literal>> outfeeds_;

  std::mutex mutex_;
  std::condition_variable changed_;
  std::map<int64_t, std::deque<Literal>> channels_;
  int running_;
};

}  // namespace tenfold::cli
