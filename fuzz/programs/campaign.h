#pragma once

#include <optional>
#include <string>

#include "programs/guarded_code.h"

// Samples are examined in child processes, so a crash or a hang is a finding like any other.
namespace tenfold::fuzz {

struct Finding {
  uint64_t seed;
  /// "stage: what went wrong".
  std::string problem;
  Choices::Record record;
};

/// The first among the seeds from `first` to before `last`.
std::optional<Finding> first_failure(uint64_t first, uint64_t last, const Fault& fault = {});

/// A simpler sample that fails in the same stage, after at most so many tries.
Finding shrink(Finding finding, int tries, const Fault& fault = {});

/// As a case for tests/ops/, below a comment that says what went wrong.
std::string to_test_file(const Finding& finding);

}  // namespace tenfold::fuzz
