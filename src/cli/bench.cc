#include <algorithm>
#include <chrono>
#include <optional>

#include "commands.h"
#include "console.h"
#include "devices/team.h"
#include "inputs.h"
#include "load_program.h"
#include "profile_text.h"
#include "support/fail.h"

namespace tenfold::cli {
namespace {

using Clock = std::chrono::steady_clock;

constexpr size_t kMaxRuns = 1'000'000;

struct Measurements {
  double compile_seconds = 0;
  std::vector<double> run_seconds;  ///< Sorted.
  int64_t workspace_bytes = 0;
  int threads = 0;
  std::optional<Profile> profile;

  double best() const { return run_seconds.front(); }
  double median() const { return run_seconds[run_seconds.size() / 2]; }
};

double seconds_since(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

/// The arguments and results that every run uses on one device.
class DeviceBuffers {
 public:
  DeviceBuffers(const Program& program, std::vector<Literal> inputs) : inputs_(std::move(inputs)) {
    for (const Literal& input : inputs_) arguments_.push_back(input.bytes());
    for (const Shape& shape : program.result_shape.leaves()) {
      results_.push_back(outputs_.emplace_back(shape).mutable_bytes());
    }
  }

  void run(const Executable& executable) const { executable.run(arguments_, results_); }

 private:
  std::vector<Literal> inputs_;
  std::vector<Literal> outputs_;
  std::vector<const void*> arguments_;
  std::vector<void*> results_;
};

class Buffers {
 public:
  Buffers(const Program& program, std::vector<std::vector<Literal>> inputs) {
    devices_.reserve(inputs.size());
    for (std::vector<Literal>& own : inputs) devices_.emplace_back(program, std::move(own));
  }

  void run(const Executable& executable) const {
    if (devices_.size() == 1) return devices_[0].run(executable);
    devices::Team(executable.program().devices).run([&](int device) {
      devices_[device].run(executable);
    });
  }

 private:
  std::vector<DeviceBuffers> devices_;
};

std::vector<double> time_runs(const Executable& executable, const Buffers& buffers, double budget) {
  std::vector<double> times;
  const Clock::time_point begin = Clock::now();
  do {
    const Clock::time_point start = Clock::now();
    buffers.run(executable);
    times.push_back(seconds_since(start));
  } while (times.size() < kMaxRuns && seconds_since(begin) < budget);
  std::sort(times.begin(), times.end());
  return times;
}

Profile measure_profile(const Program& program, const Request& request, const Buffers& buffers) {
  Profile measured;
  measured.kernels = profile(
      program, request.options, [&](const Executable& counting) { buffers.run(counting); },
      [&](const Executable& sampled) {
        measured.run_seconds = time_runs(sampled, buffers, request.seconds).front();
      });
  return measured;
}

std::string as_table(const Measurements& measured) {
  return text(
      "compile    {}\n"
      "run        {} (best of {}; median {})\n"
      "workspace  {} bytes\n"
      "threads    {}\n{}",
      duration_text(measured.compile_seconds), duration_text(measured.best()),
      measured.run_seconds.size(), duration_text(measured.median()), measured.workspace_bytes,
      measured.threads, measured.profile ? profile_table(*measured.profile) : "");
}

std::string as_json(const Measurements& measured) {
  return text(R"({{"compile_seconds": {}, "run_seconds": {}, "median_run_seconds": {}, )"
              R"("workspace_bytes": {}, "threads": {}{}}})"
              "\n",
              measured.compile_seconds, measured.best(), measured.median(),
              measured.workspace_bytes, measured.threads,
              measured.profile ? R"(, "profile": )" + profile_json(*measured.profile) : "");
}

}  // namespace

void bench_command(const Request& request) {
  const InputFile file = read_input_file(request.inputs);
  const Program whole = load_program(request, file);
  const Partitioned partitioned = partition(whole);
  const Program& program = partitioned.program;
  if (request.profile && program.devices.count() > 1) {
    fail(Code::Unimplemented, Location::in_file(request.program),
         "the program runs on {} devices, but --profile needs one", program.devices.count());
  }
  const Buffers buffers(program, inputs_by_device(whole, partitioned, file, true));

  Measurements measured;
  const Clock::time_point start = Clock::now();
  const Executable executable = compile(program, request.options);
  measured.compile_seconds = seconds_since(start);
  buffers.run(executable);  // maps the buffers' pages and starts the threads
  measured.run_seconds = time_runs(executable, buffers, request.seconds);
  measured.workspace_bytes = executable.workspace_bytes();
  measured.threads = executable.threads();
  if (request.profile) measured.profile = measure_profile(program, request, buffers);
  print(request.json ? as_json(measured) : as_table(measured));
}

}  // namespace tenfold::cli
