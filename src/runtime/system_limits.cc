#include "runtime/system_limits.h"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <fstream>

namespace tenfold::runtime {
namespace {

constexpr int kMaxCpus = 8192;

/// Reads one group's limit from its folder. An absent file, "max" and -1 all mean that it has none.
using LimitReader = std::optional<int64_t> (*)(const std::string& folder, bool is_v2);

std::optional<int64_t> cpus_in(const std::string& folder, bool is_v2) {
  double quota = 0;
  double period = 0;
  if (is_v2) {
    std::ifstream(folder + "/cpu.max") >> quota >> period;
  } else {
    std::ifstream(folder + "/cpu.cfs_quota_us") >> quota;
    std::ifstream(folder + "/cpu.cfs_period_us") >> period;
  }
  if (quota <= 0 || period <= 0) return std::nullopt;
  return static_cast<int64_t>(std::min<double>(std::ceil(quota / period), kMaxCpus));
}

std::optional<int64_t> bytes_in(const std::string& folder, bool is_v2) {
  int64_t bytes = 0;
  std::ifstream(folder + (is_v2 ? "/memory.max" : "/memory.limit_in_bytes")) >> bytes;
  return bytes > 0 ? std::optional(bytes) : std::nullopt;
}

std::optional<int64_t> tightest_limit(const std::string& root, const std::string& controller,
                                      LimitReader limit_in) {
  std::optional<int64_t> limit;
  std::ifstream groups(root + "/proc/self/cgroup");
  // A line is "4:cpu,cpuacct:/a/b" in v1, and "0::/a/b" in v2.
  std::string id;
  std::string controllers;
  std::string path;
  const std::string wanted = "," + controller + ",";
  while (std::getline(groups, id, ':') && std::getline(groups, controllers, ':') &&
         std::getline(groups, path)) {
    const bool is_v2 = controllers.empty();
    if (!is_v2 && ("," + controllers + ",").find(wanted) == std::string::npos) continue;
    // In a container the path may not exist, and the mount's top is the container's own group.
    std::string folder = root + "/sys/fs/cgroup";
    if (!is_v2) folder += "/" + controllers;
    const size_t top = folder.size();
    for (folder += path; folder.size() >= top; folder.resize(folder.rfind('/'))) {
      const std::optional<int64_t> own = limit_in(folder, is_v2);
      if (own && (!limit || *own < *limit)) limit = own;
    }
  }
  return limit;
}

}  // namespace

int affinity_cpu_count() {
  cpu_set_t cpus[kMaxCpus / CPU_SETSIZE] = {};
  if (sched_getaffinity(0, sizeof(cpus), cpus) != 0) return 1;
  return std::max(1, CPU_COUNT_S(sizeof(cpus), cpus));
}

std::optional<int> cgroup_cpu_limit(const std::string& root) {
  const std::optional<int64_t> cpus = tightest_limit(root, "cpu", cpus_in);
  return cpus ? std::optional(static_cast<int>(*cpus)) : std::nullopt;
}

std::optional<int64_t> cgroup_memory_limit(const std::string& root) {
  return tightest_limit(root, "memory", bytes_in);
}

int64_t memory_limit() {
  const int64_t physical = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
  return std::min(physical, cgroup_memory_limit().value_or(physical));
}

}  // namespace tenfold::runtime
