#pragma once

#include <functional>
#include <string>
#include <vector>

#include "tenfold/accuracy.h"

namespace tenfold::references {

/// Inputs at which more is allowed than a function's bound.
struct Exception {
  std::string description = {};
  std::function<accuracy::Tolerance(accuracy::Number, accuracy::Number)> tolerance = {};
};

/// What Tenfold promises of one function for operands of one type.
struct Promise {
  std::string name;
  ElementType type;
  accuracy::Computation computation;
  accuracy::Reference reference;
  double ulps;
  Exception exception = {};
  bool strict_signed_zeros = true;

  /// `options`, with the promised tolerance unless they have one of their own.
  accuracy::Options applied_to(accuracy::Options options) const;
};

std::vector<Promise> real_promises();
std::vector<Promise> complex_promises();
/// Both kinds, by name and then by the width of the type.
std::vector<Promise> all_promises();

}  // namespace tenfold::references
