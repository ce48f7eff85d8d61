#include "mpi/cpus.h"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <bitset>
#include <cstdlib>

#include "support/fail.h"

namespace tenfold::mpi {
namespace {

using Cpus = std::bitset<8192>;

Cpus cpus_of(pid_t process) {
  cpu_set_t mask[Cpus().size() / CPU_SETSIZE] = {};
  sched_getaffinity(process, sizeof(mask), mask);
  Cpus cpus;
  for (size_t i = 0; i < cpus.size(); ++i) cpus[i] = CPU_ISSET_S(i, sizeof(mask), mask);
  return cpus;
}

bool has_default_binding() {
  return std::getenv("OMPI_MCA_orte_bound_at_launch") != nullptr &&
         std::getenv("OMPI_MCA_hwloc_base_binding_policy") == nullptr;
}

void warn_of_idle_cpus(const World& world, const std::vector<Cpus>& ranks) {
  Cpus used;
  for (const Cpus& cpus : ranks) used |= cpus;
  const size_t allowed = cpus_of(getppid()).count();  // The launcher is not bound.
  if (!has_default_binding() || used.count() >= allowed) return;
  world.print(
      text("warning: mpirun has bound this machine's ranks to {} of its {} CPUs; "
           "`mpirun --bind-to none` lets them use all",
           used.count(), allowed));
}

}  // namespace

int count_cpu_sharers(const World& world) {
  MPI_Comm machine = MPI_COMM_NULL;
  MPI_Comm_split_type(world.communicator(), MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &machine);
  int count = 0;
  int position = 0;
  MPI_Comm_size(machine, &count);
  MPI_Comm_rank(machine, &position);
  const Cpus own = cpus_of(getpid());
  std::vector<Cpus> ranks(count);
  MPI_Allgather(&own, sizeof(own), MPI_BYTE, ranks.data(), sizeof(own), MPI_BYTE, machine);
  MPI_Comm_free(&machine);

  if (position == 0) warn_of_idle_cpus(world, ranks);
  const auto overlaps = [&](const Cpus& other) { return (own & other).any(); };
  return std::max<int>(1, std::ranges::count_if(ranks, overlaps));
}

}  // namespace tenfold::mpi
