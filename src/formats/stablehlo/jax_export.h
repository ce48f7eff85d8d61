#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "tenfold/program.h"

namespace tenfold {

/// Reads what JAX's `Exported.serialize()` writes, or gives nothing if `content` is not that. The
/// program takes all of the function's arguments, and runs the export's branch for the CPU.
std::optional<Program> read_jax_export(std::string_view content, const std::string& file_name);

}  // namespace tenfold
