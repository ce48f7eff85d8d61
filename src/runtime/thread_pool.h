#pragma once

#include <cstdint>

#include "runtime/abi.h"

namespace tenfold::runtime {

constexpr int kMaxThreads = 1024;

/// TENFOLD_THREADS if it is set, else as many as CPU affinity and the cgroup quota allow. Throws
/// if the variable is malformed.
int default_thread_count();

/// Runs `task`, which must not throw, for every index below `count` on at most `threads` threads,
/// and returns when all are done. The caller is worker 0.
///
/// The process has one pool, which starts a thread when a call first needs it. A call that finds
/// the pool in use, by another caller or by the task that it is nested in, runs on its own thread.
void parallel_for(int threads, Task task, const void* captures, int64_t count);

/// Gives the calling thread a pool that no other shares. It is never freed.
void use_own_pool();

}  // namespace tenfold::runtime
