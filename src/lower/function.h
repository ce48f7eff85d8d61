#pragma once

#include <vector>

#include "lower/context.h"

namespace tenfold::lower {

/// Generates a function's code in place. It may overwrite an argument's buffer that holds nothing
/// else. A result ends in its destination if it has one; the others must be tiny, and come back in
/// registers. Whole arrays come from `arrays`, or else from the context's allocator.
std::vector<Storage> lower_function(const Context& context, const Function& function,
                                    std::vector<Storage> arguments,
                                    std::vector<BufferPtr> destinations = {},
                                    Allocator* arrays = nullptr);

}  // namespace tenfold::lower
