// Independent fused multiply-adds, as many as the CPU can issue.
#include <cstdint>
#include <thread>
#include <vector>

namespace {

#ifdef __AVX512F__
constexpr int kLanes = 16;
#elif defined(__AVX__)
constexpr int kLanes = 8;
#else
constexpr int kLanes = 4;
#endif
constexpr int kChains = 12;
using Vector = float __attribute__((vector_size(4 * kLanes)));

void run_chains(int64_t steps) {
  const volatile float hidden = 0.5F;
  const Vector factor = Vector{} + hidden;
  Vector sums[kChains];
  for (Vector& sum : sums) sum = Vector{} + hidden;
  for (int64_t step = 0; step < steps; ++step) {
    for (Vector& sum : sums) sum = sum * factor + factor;
  }
  Vector total = {};
  for (const Vector& sum : sums) total += sum;
  for (int lane = 0; lane < kLanes; ++lane) {
    [[maybe_unused]] const volatile float kept = total[lane];
  }
}

}  // namespace

/// Returns how many floating-point operations all threads did.
extern "C" int64_t fma_chains(int64_t threads, int64_t steps) {
  std::vector<std::jthread> others;
  for (int64_t i = 1; i < threads; ++i) others.emplace_back(run_chains, steps);
  run_chains(steps);
  return 2 * threads * steps * kChains * kLanes;
}
