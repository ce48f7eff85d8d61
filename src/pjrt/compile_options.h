#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "tenfold/executable.h"

// What we take from XLA's CompileOptionsProto. The rest of it tunes XLA's own passes.
namespace tenfold::pjrt {

struct Placement {
  DeviceGrid grid;
  /// For each device of the grid, the id of the client's device that acts as it.
  Dims device_ids;
  /// A DeviceAssignmentProto, which the caller asks to have back. Empty if it gave none.
  std::string assignment;
};

/// Without an assignment, the program runs on the first devices.
Placement read_placement(std::string_view compile_options);

/// Reads JAX's `compiler_options`. Throws if one is neither ours nor XLA's.
CompileOptions read_named_options(std::string_view compile_options);

}  // namespace tenfold::pjrt
