#pragma once

#include <optional>
#include <string_view>

#include "algorithms/lapack/call.h"

namespace tenfold::lapack {

struct Routine {
  ElementType type;
  /// Gives the handler's results, in its order.
  Exprs (*build)(Call& call);
};

/// By a target such as "lapack_dgetrf_ffi".
std::optional<Routine> find_routine(std::string_view target);

}  // namespace tenfold::lapack
