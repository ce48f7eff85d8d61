#pragma once

#include <optional>
#include <set>

#include "ir/graph_builder.h"
#include "support/function_ref.h"

// Interprets as much of a graph as the known operands decide. Effects are left out.
namespace tenfold::tensorflow {

struct Known {
  Literal value;
  /// The parameters of the program that it follows from.
  std::set<int> sources = {};
};

using MaybeKnown = std::optional<Known>;
using KnownList = std::vector<MaybeKnown>;

/// Loops and branches are followed only in arrays of this many elements, such as counters.
constexpr int64_t kMostLoopElements = 64;

class PartialEvaluator {
 public:
  /// A result is unknown if an operand that it needs is.
  KnownList run(const Node& node, const KnownList& operands);

  /// Shows `visit` the state after each trip. Returns nothing unless the end was reached.
  std::optional<KnownList> run_loop(const Function& condition, const Function& body,
                                    KnownList state, FunctionRef<void(const KnownList&)> visit);

 private:
  KnownList run_function(const Function& function, const KnownList& arguments);
  KnownList run_conditional(const Node& node, const KnownList& operands);

  int64_t steps_ = 0;
};

}  // namespace tenfold::tensorflow
