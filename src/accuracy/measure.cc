// Shares the inputs among threads, and joins what they find in a way that hides their number.
#include <algorithm>
#include <atomic>
#include <cmath>
#include <exception>

#include "accuracy/worker.h"
#include "runtime/float_mode.h"
#include "runtime/thread_pool.h"
#include "support/fail.h"
#include "support/numbers.h"

namespace tenfold::accuracy {
namespace {

/// Between two rounds, the caller's thread reports progress and mismatches.
constexpr int64_t kBatchesPerRound = 256;
/// A reference in long double may take a thousand times as long as one in double.
constexpr int64_t kSlowBatch = 32;

/// Consecutive inputs, which the workers take a batch at a time.
struct Round {
  std::vector<Worker>& workers;
  int64_t end;
  int64_t batch;
  int64_t sample_limit;
  mutable std::atomic<int64_t> next;
  mutable std::atomic_flag has_failed = {};
  mutable std::exception_ptr failure = {};

  void run() const {
    runtime::parallel_for(static_cast<int>(workers.size()), work, this, std::ssize(workers));
    if (failure) std::rethrow_exception(failure);
  }

  static void work(const void* self, int64_t worker, int64_t /*thread*/) {
    const Round& round = *static_cast<const Round*>(self);
    try {
      while (!round.has_failed.test()) {
        const int64_t first = round.next.fetch_add(round.batch);
        if (first >= round.end) return;
        round.workers[worker].try_batch(first, std::min(round.batch, round.end - first),
                                        round.sample_limit);
      }
    } catch (...) {
      if (!round.has_failed.test_and_set()) round.failure = std::current_exception();
    }
  }
};

int thread_count(const CompileOptions& options) {
  if (options.threads < 0 || options.threads > runtime::kMaxThreads) {
    fail(Code::InvalidArgument, {}, "accuracy: {} threads were asked for, but the range is 0 to {}",
         options.threads, runtime::kMaxThreads);
  }
  return options.threads > 0 ? options.threads : runtime::default_thread_count();
}

void collect_samples(std::vector<Worker>& workers, const Options& options, Report& report) {
  std::vector<Sample> samples;
  for (Worker& worker : workers) {
    std::ranges::move(worker.tally().samples, std::back_inserter(samples));
    worker.tally().samples.clear();
  }
  std::ranges::sort(samples, {}, &Sample::index);
  for (Sample& sample : samples) {
    if (options.on_mismatch) options.on_mismatch(sample);
    if (std::ssize(report.first_mismatches) < options.mismatches_kept) {
      report.first_mismatches.push_back(std::move(sample));
    }
  }
}

void collect_tallies(std::vector<Worker>& workers, Report& report) {
  for (Worker& worker : workers) {
    report.mismatches += worker.tally().mismatches;
    report.wrong_special_values += worker.tally().wrong_special_values;
    report.excused += worker.tally().excused;
  }
  Peak worst;
  for (size_t bin = 0; bin < size_t{1} << Tally::kBinBits; ++bin) {
    Peak peak;
    for (Worker& worker : workers) peak.merge(worker.tally().finite_peaks[bin]);
    worst.merge(peak);
    for (Worker& worker : workers) peak.merge(worker.tally().infinite_peaks[bin]);
    if (!peak.is_empty() && std::isfinite(peak.input)) {
      report.profile.push_back({peak.input, peak.ulps});
    }
  }
  std::ranges::sort(report.profile, {}, &Report::Point::input);
  if (!worst.is_empty()) report.worst = workers.front().sample_at(worst);
}

}  // namespace

Report measure(const Inputs& inputs, const Results& results, const Reference& reference,
               const Options& options) {
  const runtime::FloatMode float_mode;
  const Setup setup = {inputs,
                       results,
                       reference,
                       Judge(inputs, results.type, reference, options),
                       Widener(inputs.type()),
                       Widener(results.type)};
  const int64_t batch = reference.batch ? kBatch : kSlowBatch;
  const int64_t threads =
      std::min<int64_t>(thread_count(options.compile), ceil_div(inputs.count(), batch));
  std::vector<Worker> workers;
  workers.reserve(threads);
  for (int64_t i = 0; i < threads; ++i) workers.emplace_back(setup);

  Report report = {.tolerance = setup.judge.tolerance(), .inputs = inputs.count()};
  for (int64_t first = inputs.begin(); first < inputs.end();) {
    const int64_t end = std::min(inputs.end(), first + threads * kBatchesPerRound * batch);
    const int64_t room = options.mismatches_kept - std::ssize(report.first_mismatches);
    Round{workers, end, batch, options.on_mismatch ? end - first : room, first}.run();
    collect_samples(workers, options, report);
    if (options.on_progress) options.on_progress(end - inputs.begin(), inputs.count());
    first = end;
  }
  collect_tallies(workers, report);
  return report;
}

Report measure(const Computation& computation, ElementType type, const Reference& reference,
               const Options& options) {
  const runtime::FloatMode float_mode;
  const Inputs inputs(type, arity(computation), options);
  return measure(inputs, compiled_results(computation, type, options.compile), reference, options);
}

}  // namespace tenfold::accuracy
