#include "devices/threads.h"

#include <pthread.h>

#include <atomic>
#include <memory>
#include <mutex>
#include <vector>

#include "runtime/spin.h"
#include "runtime/thread_pool.h"
#include "support/fail.h"

namespace tenfold::devices {
namespace {

/// Never destroyed once it has started, like the pool's workers.
class DeviceThread {
 public:
  /// Null if the system refuses.
  static DeviceThread* start() {
    auto self = std::make_unique<DeviceThread>();
    const auto entry = [](void* thread) -> void* { static_cast<DeviceThread*>(thread)->serve(); };
    pthread_t handle;
    if (pthread_create(&handle, nullptr, entry, self.get()) != 0) return nullptr;
    pthread_detach(handle);
    return self.release();
  }

  void begin(const FunctionRef<void(int)>& task, int index) {
    task_ = &task;
    index_ = index;
    set_busy(1);
  }

  void join() { await_busy(0); }

 private:
  [[noreturn]] void serve() {
    pthread_setname_np(pthread_self(), "tenfold device");
    runtime::use_own_pool();
    while (true) {
      await_busy(1);
      (*task_)(index_);
      set_busy(0);
    }
  }

  void set_busy(int32_t value) {
    is_busy_.store(value);
    is_busy_.notify_all();
  }

  void await_busy(int32_t value) {
    if (!runtime::spin_until([&] { return is_busy_.load() == value; })) is_busy_.wait(1 - value);
  }

  std::atomic<int32_t> is_busy_ = 0;
  const FunctionRef<void(int)>* task_ = nullptr;
  int index_ = 0;
};

class IdleThreads {
 public:
  static IdleThreads& get() {
    static IdleThreads* idle = [] {
      // The child of a fork has none of the threads, and one of them may have held the lock.
      pthread_atfork(nullptr, nullptr, [] { idle = new IdleThreads; });
      return new IdleThreads;
    }();
    return *idle;
  }

  /// Equal calls get the same threads in the same order, so each finds its data in its cache.
  std::vector<DeviceThread*> take(int count) {
    const std::lock_guard lock(mutex_);
    while (std::ssize(threads_) < count) {
      DeviceThread* thread = DeviceThread::start();
      if (thread == nullptr) {
        fail(Code::ResourceExhausted, {}, "the devices need {} threads, but the system gives {}",
             count + 1, threads_.size() + 1);
      }
      threads_.push_back(thread);
    }
    std::vector<DeviceThread*> taken(threads_.end() - count, threads_.end());
    threads_.resize(threads_.size() - count);
    return taken;
  }

  void give_back(const std::vector<DeviceThread*>& threads) {
    const std::lock_guard lock(mutex_);
    threads_.insert(threads_.end(), threads.begin(), threads.end());
  }

 private:
  std::mutex mutex_;
  std::vector<DeviceThread*> threads_;
};

}  // namespace

void run_together(int count, FunctionRef<void(int)> task) {
  if (count <= 0) return;
  const std::vector<DeviceThread*> others = IdleThreads::get().take(count - 1);
  for (int i = 1; i < count; ++i) others[i - 1]->begin(task, i);
  task(0);
  for (DeviceThread* thread : others) thread->join();
  IdleThreads::get().give_back(others);
}

}  // namespace tenfold::devices
