#pragma once

#include <string>
#include <string_view>

#include "tenfold/executable.h"

// Compiled code as bytes, for caches. An image is machine code: load one only from a place that
// you trust.
namespace tenfold {

/// Names this build of the library and this CPU's features. An image loads only where it is equal.
std::string build_id();

std::string save_code(const Executable& executable);

/// Throws if the image is stale or damaged, or was compiled from another program or with other
/// options. The thread count may be another; a run then uses the smaller of the two.
Executable load_code(std::string_view bytes, const Program& program, const CompileOptions& options);

}  // namespace tenfold
