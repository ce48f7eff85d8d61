#pragma once

#include <cstdint>
#include <functional>
#include <span>

#include "accuracy/inputs.h"

namespace tenfold::accuracy {

/// Where the results under test come from.
struct Results {
  ElementType type;
  /// Given a batch that starts with `count` inputs from the index `first` on, writes their
  /// results. It is called from many threads at once.
  std::function<void(int64_t first, int64_t count, std::span<const Literal> operands,
                     Literal& results)>
      produce;
};

inline int arity(const Computation& computation) {
  return static_cast<int>(computation.index()) + 1;
}

/// The computation on vectors of `length` elements. Throws unless it gives one such vector.
Program program_of(const Computation& computation, ElementType type, int64_t length);

Results compiled_results(const Computation& computation, ElementType type, CompileOptions options);

/// Results that were made elsewhere: an element of `array` for each of `inputs`.
Results stored_results(const Literal& array, const Inputs& inputs);

Report measure(const Inputs& inputs, const Results& results, const Reference& reference,
               const Options& options);

}  // namespace tenfold::accuracy
