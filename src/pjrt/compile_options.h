#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "tenfold/executable.h"

// What we take from XLA's CompileOptionsProto. The rest of it tunes XLA's own passes.
namespace tenfold::pjrt {

struct Placement {
  int64_t device_id = 0;
  /// A DeviceAssignmentProto, which the caller asks to have back. Empty if it gave none.
  std::string assignment;
};

/// Throws if the options ask for more than one device.
Placement read_placement(std::string_view compile_options);

/// Reads JAX's `compiler_options`. Throws if one that begins with "tenfold_" is not ours.
CompileOptions read_named_options(std::string_view compile_options);

}  // namespace tenfold::pjrt
