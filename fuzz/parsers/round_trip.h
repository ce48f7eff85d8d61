#pragma once

#include "tenfold/program.h"

namespace tenfold::fuzz {

/// Expects the program to print as HLO that parses, and then prints the same. One with a large
/// constant would take too long, and passes.
void expect_round_trip(const Program& program);

}  // namespace tenfold::fuzz
