#pragma once

#include "commands.h"
#include "inputs.h"

namespace tenfold::cli {

/// The program that the request names, in any format. A TensorFlow graph takes its unknown sizes
/// from `inputs`.
Program load_program(const Request& request, const InputFile& inputs);

}  // namespace tenfold::cli
