#pragma once

#include "python/object.h"
#include "tenfold/program.h"

namespace tenfold::python {

inline constexpr char kProgramName[] = "tenfold.Program";
/// What a front end gives Python, to print or to compile.
using ProgramCapsule = Capsule<Program, kProgramName>;

}  // namespace tenfold::python
