#pragma once

#include "devices/job.h"

// A job of several processes, which reach each other through the MPI module.
namespace tenfold::pjrt {

/// Loads the module and waits for the other processes. A later call gets the same job.
devices::Job& join_job(const devices::Membership& membership);

/// The default for a run on `local_devices` of this process's devices.
int threads_per_device(const devices::Job& job, int64_t local_devices);

/// Tells programs apart by their ops and shapes. Locations and constants may differ between
/// processes that run the same one.
uint64_t program_key(const Program& program);

}  // namespace tenfold::pjrt

/// Waits for the other processes to leave too, or ends them all if this one has failed. It does
/// nothing if there is no job.
extern "C" void tenfold_leave_job(bool has_failed);
