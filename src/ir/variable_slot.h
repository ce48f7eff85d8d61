#pragma once

#include <optional>
#include <vector>

#include "tenfold/program.h"

namespace tenfold {

/// A parameter that stands for state or a weight. Positions are among the leaves.
struct VariableSlot {
  int parameter = 0;
  /// Its next value, if the program changes it.
  std::optional<int> result = {};
  bool is_read_only = false;
  /// What it starts as, if the program's source says.
  std::optional<Literal> initial = {};
};

/// A program whose last parameters and results may be those of variables.
struct Model {
  Program program;
  std::vector<VariableSlot> variables = {};
};

}  // namespace tenfold
