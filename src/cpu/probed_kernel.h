#pragma once

#include <cstdint>
#include <string>

#include "tenfold/error.h"

namespace tenfold::cpu {

/// The code from one probe to the next.
struct ProbedKernel {
  /// Of the node that does the most work.
  Location location;
  std::string op;
  std::string shape;
  /// In straight-line code, whose instructions overlap with those of its neighbours.
  bool is_tiny = false;
  int64_t calls = 0;
};

}  // namespace tenfold::cpu
