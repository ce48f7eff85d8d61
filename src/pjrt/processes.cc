#include "pjrt/processes.h"

#include <dlfcn.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <map>

#include "runtime/thread_pool.h"
#include "support/fail.h"
#include "support/numbers.h"

namespace tenfold::pjrt {
namespace {

/// JAX creates its clients, and shuts down, on one thread at a time.
struct Joined {
  devices::Job* job = nullptr;
  devices::Membership membership;
  pid_t pid = 0;
} joined_job;

bool was_launched() {
  return std::getenv("OMPI_COMM_WORLD_SIZE") != nullptr || std::getenv("PMIX_RANK") != nullptr;
}

std::filesystem::path module_path() {
  Dl_info plugin;
  TENFOLD_ASSERT(dladdr(&joined_job, &plugin) != 0);
  return std::filesystem::path(plugin.dli_fname).replace_filename("libtenfold_mpi.so");
}

devices::Job* load_and_join(const devices::Membership& membership) {
  const std::string need = text("the job has {} processes", membership.process_count);
  if (!was_launched()) {
    fail(Code::InvalidArgument, {},
         "{}, so it must be started by Open MPI: mpirun -n {} python ...", need,
         membership.process_count);
  }
  const std::filesystem::path path = module_path();
  if (!exists(path)) {
    fail(Code::NotFound, {},
         "{}, but Tenfold was built without MPI; install libopenmpi-dev and build it again", need);
  }
  void* module = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  void* join = module != nullptr ? dlsym(module, "tenfold_join_job") : nullptr;
  if (join == nullptr)
    fail(Code::NotFound, {}, "{}, but Open MPI could not be loaded: {}", need, dlerror());
  return reinterpret_cast<decltype(&tenfold_join_job)>(join)(&membership);
}

uint64_t key_of(const Function& function, std::map<const Function*, uint64_t>& known) {
  if (const auto found = known.find(&function); found != known.end()) return found->second;
  uint64_t key = 0;
  for (const auto& node : function.nodes) {
    if (node->op == Op::Constant) continue;
    key = hash_combine(key, static_cast<size_t>(node->op));
    for (const Shape& shape : node->shapes) {
      key = hash_combine(key, static_cast<size_t>(shape.type()));
      for (const int64_t size : shape.dims()) key = hash_combine(key, size);
    }
    for (const FunctionPtr& region : node->regions) key = hash_combine(key, key_of(*region, known));
  }
  return known[&function] = key;
}

}  // namespace

devices::Job& join_job(const devices::Membership& membership) {
  if (joined_job.job == nullptr) joined_job = {load_and_join(membership), membership, getpid()};
  if (joined_job.membership != membership) {
    fail(Code::InvalidArgument, {},
         "this process has joined its job with {} devices as number {}, and cannot change that",
         joined_job.membership.device_count, joined_job.membership.process_index);
  }
  return *joined_job.job;
}

int threads_per_device(const devices::Job& job, int64_t local_devices) {
  const char* setting = std::getenv("TENFOLD_THREADS");
  const int sharers = setting != nullptr && *setting != '\0' ? 1 : job.cpu_sharers();
  const int64_t shares = sharers * std::max<int64_t>(local_devices, 1);
  return std::max<int>(runtime::default_thread_count() / shares, 1);
}

uint64_t program_key(const Program& program) {
  std::map<const Function*, uint64_t> known;
  return hash_combine(std::hash<std::string>()(program.name), key_of(*program.entry, known));
}

}  // namespace tenfold::pjrt

void tenfold_leave_job(bool has_failed) {
  const auto& [job, membership, pid] = tenfold::pjrt::joined_job;
  if (job == nullptr || pid != getpid()) return;
  if (has_failed) job->end("error: an uncaught exception ends the job");
  job->leave();
}
