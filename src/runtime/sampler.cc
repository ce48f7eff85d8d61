#include "runtime/sampler.h"

#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <ctime>
#include <system_error>

#include "support/fail.h"

namespace tenfold::runtime {
namespace {

/// Long beside the cost of a signal, and out of step with the system's timers.
constexpr timespec kPeriod = {.tv_sec = 0, .tv_nsec = 397'000};

struct Tally {
  const std::atomic<int32_t>& slot;
  std::vector<int64_t> counts;
};

void take_sample(int /*signal*/, siginfo_t* info, void* /*context*/) {
  if (info->si_code != SI_TIMER) return;
  Tally& tally = *static_cast<Tally*>(info->si_value.sival_ptr);
  const int32_t number = tally.slot.load(std::memory_order_relaxed);
  if (number >= 0 && number < std::ssize(tally.counts)) ++tally.counts[number];
}

/// Samples the calling thread while it lives. A signal, unlike a second thread, needs no free core.
class Timer {
 public:
  explicit Timer(Tally& tally) {
    sigevent event{};
    event.sigev_notify = SIGEV_THREAD_ID;
    event.sigev_signo = SIGPROF;
    event.sigev_value.sival_ptr = &tally;
    event._sigev_un._tid = gettid();
    if (timer_create(CLOCK_MONOTONIC, &event, &timer_) != 0) {
      const int error = errno;
      fail(Code::ResourceExhausted, {}, "cannot start the timer for a profile: {}",
           std::generic_category().message(error));
    }

    struct sigaction action{};
    action.sa_sigaction = take_sample;
    action.sa_flags = SA_SIGINFO | SA_RESTART;
    sigaction(SIGPROF, &action, &old_action_);
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGPROF);
    pthread_sigmask(SIG_UNBLOCK, &signals, &old_mask_);
    const itimerspec schedule = {.it_interval = kPeriod, .it_value = kPeriod};
    timer_settime(timer_, 0, &schedule, nullptr);
  }
  Timer(const Timer&) = delete;
  Timer& operator=(const Timer&) = delete;
  ~Timer() {
    timer_delete(timer_);  // A pending signal arrives before this returns.
    pthread_sigmask(SIG_SETMASK, &old_mask_, nullptr);
    sigaction(SIGPROF, &old_action_, nullptr);
  }

 private:
  timer_t timer_{};
  struct sigaction old_action_{};
  sigset_t old_mask_{};
};

}  // namespace

std::vector<int64_t> sample(const std::atomic<int32_t>& slot, size_t count,
                            FunctionRef<void()> work) {
  Tally tally{slot, std::vector<int64_t>(count)};
  {
    const Timer timer(tally);
    work();
  }
  return std::move(tally.counts);
}

}  // namespace tenfold::runtime
