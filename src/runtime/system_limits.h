#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace tenfold::runtime {

/// How many CPUs this thread may run on.
int affinity_cpu_count();

/// The tightest CPU quota on this process's cgroups and their ancestors, v1 or v2, in CPUs and
/// rounded up. `root` is the folder that holds proc/ and sys/.
std::optional<int> cgroup_cpu_limit(const std::string& root = "");

/// The tightest limit on their memory, in bytes.
std::optional<int64_t> cgroup_memory_limit(const std::string& root = "");

/// The bytes that this process may use: the machine's memory, or its cgroups' limit if that is
/// less.
int64_t memory_limit();

}  // namespace tenfold::runtime
