#include "plan/plan.h"

#include <algorithm>

#include "support/fail.h"
#include "support/numbers.h"

namespace tenfold::plan {

Dims Layout::strides(const Dims& dims) const {
  if (order.empty()) return row_major_strides(dims);
  return pick(row_major_strides(pick(dims, order)), inverse_permutation(order));
}

const Procedure& Plan::procedure_of(const Function& scalar_region) const {
  const auto found = std::ranges::find(scalar_regions, &scalar_region,
                                       [](const Procedure& one) { return one.body.function; });
  TENFOLD_ASSERT(found != scalar_regions.end());
  return *found;
}

}  // namespace tenfold::plan
