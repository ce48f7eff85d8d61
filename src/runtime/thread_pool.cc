#include "runtime/thread_pool.h"

#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <charconv>
#include <cstdlib>
#include <string_view>

#include "runtime/float_mode.h"
#include "runtime/spin.h"
#include "runtime/system_limits.h"
#include "support/fail.h"

// A call deals its indices out in chunks, a contiguous share to each worker. A worker takes chunks
// from the front of its own share and then from the back of the others. The caller waits for
// chunks, not for workers, so one that wakes late delays nobody.
namespace tenfold::runtime {
namespace {

constexpr int64_t kMaxChunksPerShare = 256;
constexpr size_t kCacheLinePair = 128;  // Prefetchers fetch lines in pairs.

/// The chunks of a share that nobody has taken. It holds the call's thread count as well, so that
/// a worker left over from a wider call cannot take one.
struct alignas(8) Unclaimed {
  uint16_t front = 0;
  uint16_t back = 0;
  int32_t threads = 0;
};
static_assert(std::atomic<Unclaimed>::is_always_lock_free);

class Pool;

/// All that a worker reads to get going, in one cache line.
struct alignas(kCacheLinePair) Share {
  std::atomic<Unclaimed> unclaimed;
  std::atomic<int32_t> is_asleep;
  // Valid only for a thread that holds one of the chunks, which keeps the call from returning.
  Task task = nullptr;
  const void* captures = nullptr;
  int64_t begin = 0;
  int64_t end = 0;
  int64_t chunk_size = 0;
  Pool* owner = nullptr;

  bool has_chunks() const {
    const Unclaimed chunks = unclaimed.load();
    return chunks.front < chunks.back;
  }

  /// Runs chunks until none is left, and returns how many.
  int32_t drain(int worker, bool from_front) {
    int32_t done = 0;
    Unclaimed seen = unclaimed.load(std::memory_order_relaxed);
    while (seen.front < seen.back && worker < seen.threads) {
      Unclaimed rest = seen;
      const int64_t chunk = from_front ? rest.front++ : --rest.back;
      if (!unclaimed.compare_exchange_weak(seen, rest, std::memory_order_acquire)) continue;
      const int64_t first = begin + chunk * chunk_size;
      const int64_t last = std::min(first + chunk_size, end);
      for (int64_t index = first; index < last; ++index) task(captures, index, worker);
      ++done;
      seen = rest;
    }
    return done;
  }
};

class Pool {
 public:
  /// Returns false, having done nothing, if the pool is in use.
  bool try_run(int threads, Task task, const void* captures, int64_t count) noexcept {
    if (in_use_.exchange(true, std::memory_order_acquire)) return false;
    threads = start_workers(threads);
    deal(threads, task, captures, count);
    wake(threads);
    work(0);
    await_chunks();
    in_use_.store(false, std::memory_order_release);
    return true;
  }

 private:
  int start_workers(int threads);
  void deal(int threads, Task task, const void* captures, int64_t count);
  void wake(int threads);
  void work(int worker);
  void await_chunks();
  [[noreturn]] void serve(int worker);
  void forget_workers();

  Share shares_[kMaxThreads];
  alignas(kCacheLinePair) std::atomic<int32_t> unfinished_chunks_;
  alignas(kCacheLinePair) std::atomic<bool> in_use_;
  int started_ = 0;
  bool cannot_grow_ = false;
  bool watches_forks_ = false;
};

// Never destroyed and its threads never joined, so it outlives every caller at exit.
constinit Pool shared_pool;
constinit thread_local Pool* own_pool = nullptr;

/// Returns how many threads there are to use, which is fewer if the system refuses more.
int Pool::start_workers(int threads) {
  const auto after_fork = [] {
    shared_pool.forget_workers();
    own_pool = nullptr;
  };
  if (!watches_forks_) watches_forks_ = pthread_atfork(nullptr, nullptr, after_fork) == 0;
  const auto entry = [](void* argument) -> void* {
    const Share* share = static_cast<Share*>(argument);
    share->owner->serve(static_cast<int>(share - share->owner->shares_));
  };
  while (started_ + 1 < threads && !cannot_grow_) {
    pthread_t thread;
    shares_[started_ + 1].owner = this;
    cannot_grow_ = pthread_create(&thread, nullptr, entry, &shares_[started_ + 1]) != 0;
    if (cannot_grow_) break;
    pthread_detach(thread);
    ++started_;
  }
  return std::min(threads, started_ + 1);
}

// The child of a fork has only the thread that forked, whatever the others were doing.
void Pool::forget_workers() {
  for (int worker = 0; worker <= started_; ++worker) {
    shares_[worker].unclaimed.store({});
    shares_[worker].is_asleep.store(0);
  }
  started_ = 0;
  cannot_grow_ = false;
  in_use_.store(false);
}

void Pool::deal(int threads, Task task, const void* captures, int64_t count) {
  const int64_t chunk_size = (count - 1) / (threads * kMaxChunksPerShare) + 1;
  const int64_t chunks = (count - 1) / chunk_size + 1;
  unfinished_chunks_.store(static_cast<int32_t>(chunks), std::memory_order_relaxed);
  int64_t dealt = 0;
  for (int worker = 0; worker < threads; ++worker) {
    const int64_t size = (chunks - dealt - 1) / (threads - worker) + 1;
    Share& share = shares_[worker];
    share.task = task;
    share.captures = captures;
    share.begin = dealt * chunk_size;
    share.end = count;
    share.chunk_size = chunk_size;
    share.unclaimed.store({0, static_cast<uint16_t>(size), threads}, std::memory_order_release);
    dealt += size;
  }
}

void Pool::wake(int threads) {
  // Either a worker that is falling asleep sees its share, or this thread sees its flag.
  std::atomic_thread_fence(std::memory_order_seq_cst);
  for (int worker = 1; worker < threads; ++worker) {
    std::atomic<int32_t>& is_asleep = shares_[worker].is_asleep;
    if (is_asleep.load(std::memory_order_relaxed) == 0) continue;
    is_asleep.store(0);
    is_asleep.notify_one();
  }
}

void Pool::work(int worker) {
  const int threads = shares_[worker].unclaimed.load(std::memory_order_relaxed).threads;
  for (int i = 0; i < threads; ++i) {
    const int32_t done = shares_[(worker + i) % threads].drain(worker, i == 0);
    if (done == 0 || unfinished_chunks_.fetch_sub(done) != done) continue;
    unfinished_chunks_.notify_one();
    return;
  }
}

void Pool::await_chunks() {
  if (spin_until([&] { return unfinished_chunks_.load() == 0; })) return;
  while (const int32_t unfinished = unfinished_chunks_.load()) unfinished_chunks_.wait(unfinished);
}

void Pool::serve(int worker) {
  pthread_setname_np(pthread_self(), "tenfold");
  const FloatMode mode;
  Share& share = shares_[worker];
  while (true) {
    if (spin_until([&] { return share.has_chunks(); })) {
      work(worker);
      continue;
    }
    share.is_asleep.store(1);
    if (!share.has_chunks()) share.is_asleep.wait(1);
    share.is_asleep.store(0);
  }
}

int parse_thread_count(std::string_view setting) {
  int threads = 0;
  const char* const end = setting.data() + setting.size();
  const auto parsed = std::from_chars(setting.begin(), end, threads);
  if (parsed.ptr != end || threads < 1 || threads > kMaxThreads) {
    fail(Code::InvalidArgument, {},
         "TENFOLD_THREADS is '{}', but must be a whole number from 1 to {}", setting, kMaxThreads);
  }
  return threads;
}

}  // namespace

int default_thread_count() {
  const char* setting = std::getenv("TENFOLD_THREADS");
  if (setting != nullptr && *setting != '\0') return parse_thread_count(setting);
  static const int quota = cgroup_cpu_limit().value_or(kMaxThreads);
  return std::min({affinity_cpu_count(), quota, kMaxThreads});
}

void use_own_pool() {
  if (own_pool == nullptr) own_pool = new Pool();
}

void parallel_for(int threads, Task task, const void* captures, int64_t count) {
  const auto useful = static_cast<int>(std::min<int64_t>({threads, count, kMaxThreads}));
  if (useful > 1 && (own_pool ? *own_pool : shared_pool).try_run(useful, task, captures, count))
    return;
  for (int64_t index = 0; index < count; ++index) task(captures, index, 0);
}

}  // namespace tenfold::runtime
