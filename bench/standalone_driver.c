/* Runs the object `model`, with the arrays on standard input and output.
 *
 *   driver SECONDS INPUT_COUNT BYTES...
 *
 * CALL is the list of its arrays, as a[0], a[1] and so on. It repeats the call for SECONDS, and
 * prints the shortest time on standard error. */

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "model.h"

#ifdef MODEL_MAX_THREADS
#include "tenfold_pool.h"
static tenfold_pool pool;
#define RUN(...) model_parallel(__VA_ARGS__, tenfold_pool_run, &pool)
#else
#define RUN model
#endif

enum { FIRST_SIZE = 3, ALIGNMENT = 64 };

static double now(void) {
  struct timespec time;
  timespec_get(&time, TIME_UTC);
  static time_t epoch;
  if (epoch == 0) epoch = time.tv_sec;
  return (double)(time.tv_sec - epoch) + 1e-9 * (double)time.tv_nsec;
}

/* Filled with NaN, so that a read of what was never written shows. */
static void* allocate(size_t bytes) {
  return memset(aligned_alloc(ALIGNMENT, (bytes / ALIGNMENT + 1) * ALIGNMENT), 0xFF, bytes);
}

int main(int argc, char** argv) {
  if (!model_supported()) return fputs("the CPU is not supported\n", stderr), 2;
  const int inputs = atoi(argv[2]), count = argc - FIRST_SIZE;
  void* a[count + 1];
  size_t sizes[count + 1];
  for (int i = 0; i < count; ++i) {
    sizes[i] = (size_t)atoll(argv[FIRST_SIZE + i]);
    a[i] = allocate(sizes[i]);
    if (i < inputs && fread(a[i], 1, sizes[i], stdin) != sizes[i]) return 3;
  }
  void* workspace = allocate(MODEL_WORKSPACE_BYTES);
#ifdef MODEL_MAX_THREADS
  tenfold_pool_start(&pool, MODEL_MAX_THREADS);
#endif

  double shortest = 1e9;
  const double deadline = now() + atof(argv[1]);
  for (double end = 0; end <= deadline;) {
    const double start = now();
    const int status = RUN(CALL, workspace);
    if (status != 0) return fputs(model_error(status), stderr), 1;
    end = now();
    if (end - start < shortest) shortest = end - start;
  }
  for (int i = inputs; i < count; ++i) fwrite(a[i], 1, sizes[i], stdout);
  fprintf(stderr, "%g\n", shortest);
  return 0;
}
