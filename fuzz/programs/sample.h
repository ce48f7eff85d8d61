#pragma once

#include <string_view>
#include <vector>

#include "programs/choices.h"
#include "support/compare.h"
#include "tenfold/program.h"

namespace tenfold::fuzz {

/// A program that returns a tuple, with arguments on which the compiler's liberties cannot show,
/// except in the results that have a tolerance. Every device gets the same arguments.
struct Sample {
  Program program;
  std::vector<Literal> arguments;
  std::vector<test::Tolerance> tolerances;
};

/// What the message of each of its checks starts with.
inline constexpr std::string_view kCheckMessage = "check ";

Sample generate(Choices& choices);

/// As a case for tests/ops/, or for several devices as a module with its arguments in comments.
std::string to_test_case(const Sample& sample, const std::string& name);

}  // namespace tenfold::fuzz
