#pragma once

#include <sched.h>

#include <chrono>

namespace tenfold::runtime {

// Spinning bridges the gap between one kernel and the next. Once that takes long, the thread that
// is waited for may need this CPU.
constexpr std::chrono::microseconds kSpinTime(200);
constexpr std::chrono::microseconds kSpinTimeBeforeYielding(20);

inline void relax_cpu() {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#else
  asm volatile("isb");
#endif
}

/// Returns false if `is_ready` did not come true in time.
template <typename Condition>
bool spin_until(const Condition& is_ready) {
  constexpr int kTriesPerClockReading = 32;
  if (is_ready()) return true;
  const auto start = std::chrono::steady_clock::now();
  while (true) {
    for (int i = 0; i < kTriesPerClockReading; ++i) {
      if (is_ready()) return true;
      relax_cpu();
    }
    const auto waited = std::chrono::steady_clock::now() - start;
    if (waited > kSpinTime) return false;
    if (waited > kSpinTimeBeforeYielding) sched_yield();
  }
}

}  // namespace tenfold::runtime
