#pragma once

#include "mpi/world.h"

namespace tenfold::mpi {

/// How many ranks may run on this one's CPUs, itself included. All ranks call it together. It
/// warns if mpirun's default binding leaves CPUs idle.
int count_cpu_sharers(const World& world);

}  // namespace tenfold::mpi
