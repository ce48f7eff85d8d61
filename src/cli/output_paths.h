#pragma once

#include "commands.h"

namespace tenfold::cli {

/// Throws if a file that is named as an output is one that the command reads, under any name.
void check_output_paths(const Request& request);

}  // namespace tenfold::cli
