#pragma once

#include <string>
#include <vector>

#include "driver/profile.h"

namespace tenfold::cli {

struct Profile {
  std::vector<KernelProfile> kernels;
  /// The fastest run of the sampled code, which the kernels share out.
  double run_seconds = 0;
};

std::string duration_text(double seconds);

std::string profile_table(const Profile& profile);
std::string profile_json(const Profile& profile);

}  // namespace tenfold::cli
