#pragma once

#include <functional>
#include <string>

#include "programs/guarded_code.h"

namespace tenfold::fuzz {

struct Examination {
  /// Each sample is compiled plainly, and in the one other way that this picks, or else in all.
  std::optional<uint64_t> turn;
  Fault fault = {};
  /// Told the name of each stage as it begins, in case the process dies in it.
  std::function<void(std::string_view)> announce = [](std::string_view) {};
};

/// Empty if all is well, and else "stage: what went wrong".
std::string examine(const Sample& sample, const Examination& examination);

}  // namespace tenfold::fuzz
