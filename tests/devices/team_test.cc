#include "devices/team.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <numeric>
#include <stdexcept>
#include <thread>

#include "ir/communicator.h"
#include "runtime/thread_pool.h"

// These need no compiled code, so that `make race-check` can run them under ThreadSanitizer.
namespace tenfold::devices {
namespace {

constexpr int kDevices = 4;
constexpr DeviceGrid kGrid = {.replicas = kDevices};
constexpr int64_t kBytes = sizeof(int64_t);

Node node_of(Op op) {
  return {.op = op, .shapes = {Shape::scalar(ElementType::S64)}};
}

const Node kGather = node_of(Op::AllGather);

int64_t sum_over_devices(int64_t own) {
  std::vector<int64_t> all(kDevices);
  std::vector<Outgoing> outgoing;
  std::vector<Incoming> incoming;
  for (int peer = 0; peer < kDevices; ++peer) {
    outgoing.push_back({peer, &own, kBytes});
    incoming.push_back({peer, &all[peer], kBytes});
  }
  current_communicator()->exchange(kGather, outgoing, incoming);
  return std::accumulate(all.begin(), all.end(), int64_t{0});
}

/// 0 + 1 + ... + (count - 1), with the terms made by this thread's pool.
int64_t sum_below(int64_t count) {
  std::vector<int64_t> terms(count);
  int64_t* const first = terms.data();
  const runtime::Task task = [](const void* captures, int64_t index, int64_t) {
    (*static_cast<int64_t* const*>(captures))[index] = index;
  };
  runtime::parallel_for(2, task, static_cast<const void*>(&first), count);
  return std::accumulate(terms.begin(), terms.end(), int64_t{0});
}

void add_up_in_rounds(int device) {
  for (int round = 0; round < 5; ++round)
    EXPECT_EQ(sum_over_devices(sum_below(10) * device + round), 45 * 6 + kDevices * round);
}

TEST(Team, ServesSeveralCallersWhoseDevicesUsePools) {
  const auto run_often = [] {
    for (int run = 0; run < 30; ++run)
      Team(kGrid).run([](int device) { add_up_in_rounds(device); });
  };
  const std::jthread callers[] = {std::jthread(run_often), std::jthread(run_often)};
  run_often();
}

TEST(Team, RunsOnTheCallersOwnThreads) {
  for (int run = 0; run < 20; ++run) {
    Team team(kGrid);
    std::vector<std::jthread> threads(kDevices);
    for (int device = 0; device < kDevices; ++device) {
      threads[device] =
          std::jthread([&team, device] { team.act_as(device, [&] { add_up_in_rounds(device); }); });
    }
  }
}

TEST(Team, DeliversPostedMessagesInOrder) {
  const Node send = node_of(Op::Send);
  const Node receive = node_of(Op::Recv);
  Team(kGrid).run([&](int device) {
    const int previous = (device + kDevices - 1) % kDevices;
    for (int64_t number = 0; number < 200; ++number) {
      const int64_t sent = number * kDevices + device;
      current_communicator()->post(send, {(device + 1) % kDevices, &sent, kBytes});
    }
    for (int64_t number = 0; number < 200; ++number) {
      int64_t received = -1;
      const Incoming wanted[] = {{previous, &received, kBytes}};
      current_communicator()->exchange(receive, {}, wanted);
      EXPECT_EQ(received, number * kDevices + previous);
    }
  });
}

TEST(Team, AFailureEndsEveryWait) {
  for (int run = 0; run < 100; ++run) {
    const auto work = [&](int device) {
      EXPECT_EQ(sum_over_devices(device), 6);
      if (device == run % kDevices) throw std::domain_error("planted");
      sum_over_devices(device);
      ADD_FAILURE() << "an exchange ended without one of its devices";
    };
    EXPECT_THROW(Team(kGrid).run(work), std::domain_error);
  }
}

TEST(Team, ADeviceThatLeavesEarlyIsAnError) {
  for (int run = 0; run < 100; ++run) {
    const auto work = [&](int device) {
      if (device != run % kDevices) sum_over_devices(device);
    };
    EXPECT_THAT([&] { Team(kGrid).run(work); },
                testing::ThrowsMessage<Error>(testing::HasSubstr("would wait for ever")));
  }
}

}  // namespace
}  // namespace tenfold::devices
