#pragma once

#include "tenfold/program.h"

namespace tenfold::fuzz {

/// Expects the program to print as HLO that parses, and then prints the same.
void expect_round_trip(const Program& program);

}  // namespace tenfold::fuzz
