#pragma once

#include <vector>

#include "programs/choices.h"
#include "support/compare.h"
#include "tenfold/program.h"

namespace tenfold::fuzz {

/// A program that returns a tuple, with arguments on which the compiler's liberties cannot show,
/// except in the results that have a tolerance.
struct Sample {
  Program program;
  std::vector<Literal> arguments;
  std::vector<test::Tolerance> tolerances;
};

Sample generate(Choices& choices);

/// As a case for tests/ops/.
std::string to_test_case(const Sample& sample, const std::string& name);

}  // namespace tenfold::fuzz
