#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <sched.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <cfenv>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <limits>
#include <map>
#include <thread>

#if defined(__x86_64__)
#include <xmmintrin.h>
#endif

#include "runtime/float_mode.h"
#include "runtime/spare_blocks.h"
#include "runtime/system_limits.h"
#include "runtime/thread_pool.h"
#include "support/function_ref.h"
#include "tenfold/error.h"

namespace tenfold::runtime {
namespace {

using Body = FunctionRef<void(int64_t index, int64_t worker)>;

void for_each_index(int threads, int64_t count, const Body& body) {
  const Task task = [](const void* captures, int64_t index, int64_t worker) {
    (*static_cast<const Body*>(captures))(index, worker);
  };
  parallel_for(threads, task, &body, count);
}

/// Whether every index ran once, on a worker in range that ran nothing else at the time.
bool keeps_the_contract(int threads, int64_t count) {
  std::vector<int> visits(count);
  std::vector<std::atomic<bool>> is_busy(threads);
  std::atomic<bool> kept = true;
  for_each_index(threads, count, [&](int64_t index, int64_t worker) {
    if (worker >= threads || is_busy[worker].exchange(true)) {
      kept = false;
      return;
    }
    ++visits[index];
    is_busy[worker] = false;
  });
  return kept && visits == std::vector<int>(count, 1);
}

/// Returns only if `threads` tasks run at once.
void meet(int threads, const Body& body) {
  std::atomic<int> arrived = 0;
  for_each_index(threads, threads, [&](int64_t index, int64_t worker) {
    body(index, worker);
    ++arrived;
    while (arrived < threads) std::this_thread::yield();
  });
}

bool holds_in_child(FunctionRef<bool()> check) {
  const pid_t child = fork();
  if (child == 0) _exit(check() ? 0 : 1);
  int status = -1;
  waitpid(child, &status, 0);
  return status == 0;
}

int64_t live_threads() {
  return std::distance(std::filesystem::directory_iterator("/proc/self/task"), {});
}

TEST(ThreadPool, RunsEveryIndexOnce) {
  for (int threads : {1, 2, 3, 8}) {
    for (int64_t count : {0, 1, 2, 3, 7, 64, 513, 100'003}) {
      EXPECT_TRUE(keeps_the_contract(threads, count)) << threads << " threads, count " << count;
    }
  }
}

TEST(ThreadPool, KeepsWorkersOfAWideCallOutOfANarrowOne) {
  for (int round = 0; round < 3000; ++round) {
    ASSERT_TRUE(keeps_the_contract(round % 2 == 0 ? 6 : 2, 2 + round % 50));
  }
}

TEST(ThreadPool, WakesSleepingWorkersOntoTheirOwnShares) {
  ASSERT_TRUE(keeps_the_contract(4, 4));
  std::this_thread::sleep_for(std::chrono::milliseconds(20));
  std::vector<int64_t> workers(4, -1);
  meet(4, [&](int64_t index, int64_t worker) { workers[index] = worker; });
  EXPECT_THAT(workers, testing::ElementsAre(0, 1, 2, 3));
}

TEST(ThreadPool, StealsFromAWorkerThatIsHeldUp) {
  std::atomic<int> done = 0;
  for_each_index(2, 100, [&](int64_t index, int64_t) {
    while (index == 0 && done < 99) std::this_thread::yield();
    ++done;
  });
  EXPECT_EQ(done, 100);
}

TEST(ThreadPool, RunsNestedCalls) {
  for_each_index(3, 9, [](int64_t, int64_t) { EXPECT_TRUE(keeps_the_contract(3, 20)); });
}

TEST(ThreadPool, ServesSeveralCallers) {
  const auto call_often = [] {
    for (int round = 0; round < 500; ++round) ASSERT_TRUE(keeps_the_contract(3, 40));
  };
  const std::jthread callers[] = {std::jthread(call_often), std::jthread(call_often)};
  call_often();
}

TEST(ThreadPool, StartsAfreshAfterAForkAndOnlyWhenNeeded) {
  ASSERT_TRUE(keeps_the_contract(4, 100));
  EXPECT_TRUE(holds_in_child([] {
    if (!keeps_the_contract(1, 100) || !keeps_the_contract(4, 1)) return false;
    if (live_threads() != 1) return false;
    meet(3, [](int64_t, int64_t) {});
    return live_threads() == 3;
  }));
}

bool rounds_to_nearest_and_keeps_subnormals() {
  const volatile float one = 1;
  const volatile float tiny = std::numeric_limits<float>::denorm_min();
  return one + 1e-20F == one && one - 1e-20F == one && tiny * one != 0;
}

TEST(FloatMode, SetsAndRestoresRounding) {
  std::fesetround(FE_UPWARD);
  {
    const FloatMode mode;
    EXPECT_TRUE(rounds_to_nearest_and_keeps_subnormals());
    EXPECT_EQ(std::fegetround(), FE_TONEAREST);
  }
  EXPECT_FALSE(rounds_to_nearest_and_keeps_subnormals());
  EXPECT_EQ(std::fegetround(), FE_UPWARD);
  std::fesetround(FE_TONEAREST);
}

#if defined(__x86_64__)
TEST(FloatMode, SetsAndRestoresFlushing) {
  constexpr unsigned kFlushBits = 0x8040;
  _mm_setcsr(_mm_getcsr() | kFlushBits);
  {
    const FloatMode mode;
    EXPECT_TRUE(rounds_to_nearest_and_keeps_subnormals());
  }
  EXPECT_FALSE(rounds_to_nearest_and_keeps_subnormals());
  _mm_setcsr(_mm_getcsr() & ~kFlushBits);
}
#endif

TEST(FloatMode, WorkersDoNotInheritTheCallers) {
  EXPECT_TRUE(holds_in_child([] {
    std::fesetround(FE_UPWARD);
    bool is_ieee[2] = {};
    meet(2, [&](int64_t, int64_t worker) {
      is_ieee[worker] = rounds_to_nearest_and_keeps_subnormals();
    });
    return is_ieee[1];
  }));
}

TEST(ThreadCount, FollowsTheEnvironment) {
  setenv("TENFOLD_THREADS", "5", 1);
  EXPECT_EQ(default_thread_count(), 5);
  for (const char* setting : {"0", "-2", "two", "2x", "1.5", "99999999999"}) {
    setenv("TENFOLD_THREADS", setting, 1);
    EXPECT_THAT(default_thread_count, testing::ThrowsMessage<Error>(testing::HasSubstr(setting)));
  }
  unsetenv("TENFOLD_THREADS");
}

TEST(ThreadCount, FollowsAffinity) {
  EXPECT_TRUE(holds_in_child([] {
    unsetenv("TENFOLD_THREADS");
    cpu_set_t one = {};
    CPU_SET(sched_getcpu(), &one);
    return sched_setaffinity(0, sizeof(one), &one) == 0 && default_thread_count() == 1;
  }));
}

using Files = std::map<std::string, std::string>;

template <typename Limit>
Limit read_limit(Limit (*read)(const std::string&), const std::string& groups,
                 const Files& cgroup_files) {
  const std::filesystem::path root = testing::TempDir() + "cgroup" + std::to_string(getpid());
  const auto write = [](const std::filesystem::path& path, const std::string& contents) {
    std::filesystem::create_directories(path.parent_path());
    std::ofstream(path) << contents << '\n';
  };
  write(root / "proc/self/cgroup", groups);
  for (const auto& [name, contents] : cgroup_files) write(root / "sys/fs/cgroup" / name, contents);
  const Limit limit = read(root);
  std::filesystem::remove_all(root);
  return limit;
}

TEST(ThreadCount, ReadsCgroupQuotas) {
  const auto limit_with = [](const std::string& groups, const Files& files) {
    return read_limit(cgroup_cpu_limit, groups, files);
  };
  EXPECT_EQ(limit_with("0::/", {}), std::nullopt);
  EXPECT_EQ(limit_with("0::/", {{"cpu.max", "max 100000"}}), std::nullopt);
  EXPECT_EQ(limit_with("0::/", {{"cpu.max", "250000 100000"}}), 3);
  EXPECT_EQ(limit_with("0::/a/b", {{"a/cpu.max", "200000 100000"}, {"a/b/cpu.max", "8000 1000"}}),
            2);
  for (const auto& [quota, limit] : {std::pair("50000", std::optional(1)), {"-1", std::nullopt}}) {
    EXPECT_EQ(limit_with("5:cpuset:/x\n4:cpu,cpuacct:/outside/the/container",
                         {{"cpu,cpuacct/cpu.cfs_quota_us", quota},
                          {"cpu,cpuacct/cpu.cfs_period_us", "100000"}}),
              limit);
  }
}

TEST(MemoryLimit, ReadsCgroups) {
  const auto limit_with = [](const std::string& groups, const Files& files) {
    return read_limit(cgroup_memory_limit, groups, files);
  };
  EXPECT_EQ(limit_with("0::/", {}), std::nullopt);
  EXPECT_EQ(limit_with("0::/", {{"memory.max", "max"}}), std::nullopt);
  EXPECT_EQ(limit_with("0::/a/b", {{"a/memory.max", "8589934592"}, {"a/b/memory.max", "max"}}),
            int64_t{8} << 30);
  EXPECT_EQ(
      limit_with("5:cpu:/x\n4:memory:/a", {{"memory/memory.limit_in_bytes", "9223372036854771712"},
                                           {"memory/a/memory.limit_in_bytes", "536870912"},
                                           {"memory/x/memory.limit_in_bytes", "4096"}}),
      512 << 20);
}

/// Only its size matters.
Block block_of(int64_t bytes) {
  return {std::make_shared<std::byte>(), bytes};
}

/// Takes them all, smallest first.
std::vector<int64_t> sizes_in(SpareBlocks& blocks) {
  std::vector<int64_t> sizes;
  while (const int64_t bytes = blocks.take(1, INT64_MAX).bytes) sizes.push_back(bytes);
  return sizes;
}

TEST(SpareBlocks, GivesTheSmallestThatFitsAndPrefersTheThreadsOwn) {
  SpareBlocks blocks(1000);
  for (const int64_t bytes : {30, 10, 40}) blocks.keep(block_of(bytes));
  std::jthread([&] { blocks.keep(block_of(20)); }).join();
  EXPECT_EQ(blocks.take(11, 19).memory, nullptr);
  EXPECT_EQ(blocks.take(11, 100).bytes, 30);
  EXPECT_EQ(blocks.take(11, 39).bytes, 20);
  EXPECT_THAT(sizes_in(blocks), testing::ElementsAre(10, 40));
}

TEST(SpareBlocks, FreesTheOldestBeyondItsLimitUnlessTheyAreSpared) {
  SpareBlocks blocks(100);
  for (const int64_t bytes : {50, 30, 40, 101}) blocks.keep(block_of(bytes));
  EXPECT_THAT(sizes_in(blocks), testing::ElementsAre(30, 40));
  for (const int64_t bytes : {10, 400, 300, 200}) blocks.keep(block_of(bytes), 2);
  EXPECT_THAT(sizes_in(blocks), testing::ElementsAre(200, 300));
}

TEST(SpareBlocks, KeepsASixteenthOfTheMemoryLimitAtMost) {
  SpareBlocks blocks(INT64_MAX);
  for (int i = 0; i < 3; ++i) blocks.keep(block_of(memory_limit() / 32));
  EXPECT_EQ(sizes_in(blocks).size(), 2);
}

}  // namespace
}  // namespace tenfold::runtime
