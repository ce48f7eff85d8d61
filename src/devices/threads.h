#pragma once

#include "support/function_ref.h"

namespace tenfold::devices {

/// Runs `task`, which must not throw, for every index below `count`, all at the same time. The
/// caller takes index 0. The other threads are kept for later calls, each with a pool of its own.
/// Throws, having run nothing, if the system refuses a thread.
void run_together(int count, FunctionRef<void(int)> task);

}  // namespace tenfold::devices
