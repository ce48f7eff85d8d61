/* A small pool of POSIX threads for the entry points NAME_parallel, in C99 or C++.
 *
 *   tenfold_pool pool;
 *   tenfold_pool_start(&pool, NAME_MAX_THREADS);
 *   NAME_parallel(..., workspace, tenfold_pool_run, &pool);
 *   tenfold_pool_stop(&pool);
 *
 * Any number of functions and threads may share a pool. While it serves one call, another does its
 * own work. */

#ifndef TENFOLD_POOL_H
#define TENFOLD_POOL_H

#include <pthread.h>
#include <sched.h>

enum {
  TENFOLD_POOL_MAX_THREADS = 256,
  /* A thread spins, then yields, then sleeps. That bridges the gap between two kernels. */
  TENFOLD_POOL_SPINS = 1000,
  TENFOLD_POOL_YIELDS = 500
};

typedef struct tenfold_pool {
  /* Valid only for a thread that has claimed an index. */
  void (*task)(void* argument, int index);
  void* argument;
  int count;

  /* Atomic. */
  int unclaimed;
  int unfinished;
  int is_busy;
  int is_stopping;
  int sleepers;

  pthread_mutex_t mutex;
  pthread_cond_t wake;
  int helper_count;
  pthread_t helpers[TENFOLD_POOL_MAX_THREADS - 1];
} tenfold_pool;

static inline int tenfold_pool_read_(const int* value) {
  return __atomic_load_n(value, __ATOMIC_SEQ_CST);
}

static inline void tenfold_pool_pause_(int tries) {
  if (tries >= TENFOLD_POOL_SPINS) sched_yield();
#if defined(__x86_64__)
  __builtin_ia32_pause();
#endif
}

static inline void tenfold_pool_work_(tenfold_pool* pool) {
  int left;
  while ((left = tenfold_pool_read_(&pool->unclaimed)) > 0) {
    if (!__sync_bool_compare_and_swap(&pool->unclaimed, left, left - 1)) continue;
    pool->task(pool->argument, pool->count - left);
    __atomic_fetch_sub(&pool->unfinished, 1, __ATOMIC_SEQ_CST);
  }
}

static inline int tenfold_pool_is_idle_(const tenfold_pool* pool) {
  return !tenfold_pool_read_(&pool->unclaimed) && !tenfold_pool_read_(&pool->is_stopping);
}

static inline void tenfold_pool_sleep_(tenfold_pool* pool) {
  pthread_mutex_lock(&pool->mutex);
  __atomic_fetch_add(&pool->sleepers, 1, __ATOMIC_SEQ_CST);
  while (tenfold_pool_is_idle_(pool)) pthread_cond_wait(&pool->wake, &pool->mutex);
  __atomic_fetch_sub(&pool->sleepers, 1, __ATOMIC_SEQ_CST);
  pthread_mutex_unlock(&pool->mutex);
}

static inline void tenfold_pool_wake_(tenfold_pool* pool) {
  if (!tenfold_pool_read_(&pool->sleepers)) return;
  pthread_mutex_lock(&pool->mutex);
  pthread_cond_broadcast(&pool->wake);
  pthread_mutex_unlock(&pool->mutex);
}

static inline void* tenfold_pool_serve_(void* context) {
  tenfold_pool* pool = (tenfold_pool*)context;
  while (!tenfold_pool_read_(&pool->is_stopping)) {
    int tries = 0;
    while (tenfold_pool_is_idle_(pool) && tries < TENFOLD_POOL_SPINS + TENFOLD_POOL_YIELDS)
      tenfold_pool_pause_(tries++);
    if (tries == TENFOLD_POOL_SPINS + TENFOLD_POOL_YIELDS) tenfold_pool_sleep_(pool);
    tenfold_pool_work_(pool);
  }
  return NULL;
}

/* `threads` counts the caller's too. Returns how many there are, which is fewer if the system
 * refuses more. The pool may not move until it has been stopped. */
static inline int tenfold_pool_start(tenfold_pool* pool, int threads) {
  pool->unclaimed = pool->unfinished = pool->is_busy = pool->is_stopping = pool->sleepers = 0;
  pool->helper_count = 0;
  pthread_mutex_init(&pool->mutex, NULL);
  pthread_cond_init(&pool->wake, NULL);
  if (threads > TENFOLD_POOL_MAX_THREADS) threads = TENFOLD_POOL_MAX_THREADS;
  while (pool->helper_count + 1 < threads &&
         !pthread_create(&pool->helpers[pool->helper_count], NULL, tenfold_pool_serve_, pool)) {
    ++pool->helper_count;
  }
  return pool->helper_count + 1;
}

/* A tenfold_parallel_for, whose context is a pool. */
static inline void tenfold_pool_run(void* context, int count, void (*task)(void*, int),
                                    void* argument) {
  tenfold_pool* pool = (tenfold_pool*)context;
  if (__atomic_exchange_n(&pool->is_busy, 1, __ATOMIC_ACQUIRE)) {
    for (int i = 0; i < count; ++i) task(argument, i);
    return;
  }
  pool->task = task;
  pool->argument = argument;
  pool->count = count;
  __atomic_store_n(&pool->unfinished, count, __ATOMIC_RELAXED);
  __atomic_store_n(&pool->unclaimed, count, __ATOMIC_SEQ_CST);
  tenfold_pool_wake_(pool);
  tenfold_pool_work_(pool);
  for (int tries = 0; tenfold_pool_read_(&pool->unfinished); tries += tries < TENFOLD_POOL_SPINS)
    tenfold_pool_pause_(tries);
  __atomic_store_n(&pool->is_busy, 0, __ATOMIC_RELEASE);
}

/* No call may be running. */
static inline void tenfold_pool_stop(tenfold_pool* pool) {
  __atomic_store_n(&pool->is_stopping, 1, __ATOMIC_SEQ_CST);
  tenfold_pool_wake_(pool);
  for (int i = 0; i < pool->helper_count; ++i) pthread_join(pool->helpers[i], NULL);
  pthread_cond_destroy(&pool->wake);
  pthread_mutex_destroy(&pool->mutex);
}

#endif
