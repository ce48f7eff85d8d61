#include "references/catalog.h"

#include <algorithm>
#include <tuple>

namespace tenfold::references {

accuracy::Options Promise::applied_to(accuracy::Options options) const {
  options.strict_signed_zeros = options.strict_signed_zeros && strict_signed_zeros;
  if (options.tolerance) return options;
  options.tolerance = accuracy::Tolerance{.ulps = ulps};
  options.wider_tolerance = exception.tolerance;
  return options;
}

std::vector<Promise> all_promises() {
  std::vector<Promise> promises = real_promises();
  for (Promise& promise : complex_promises()) promises.push_back(std::move(promise));
  std::ranges::sort(promises, {}, [](const Promise& p) { return std::tie(p.name, p.type); });
  return promises;
}

}  // namespace tenfold::references
