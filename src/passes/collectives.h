#pragma once

#include "tenfold/program.h"

namespace tenfold::passes {

/// Leaves only collectives that copy whole blocks of memory between devices, which are listed by
/// their numbers: all-gather and all-to-all along axis 0, broadcast and permute. The arithmetic of
/// a reduction becomes ordinary ops, which fuse with their users. What involves no other device
/// vanishes, as do sharding constraints.
FunctionPtr expand_collectives(const FunctionPtr& entry, DeviceGrid grid);

}  // namespace tenfold::passes
