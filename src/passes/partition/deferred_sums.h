#pragma once

#include "ir/graph_builder.h"
#include "ir/value_table.h"

// The terms of a sum stay on their devices for as long as they are only added to other terms or
// rearranged. So the gradients of an array that is used many times take one all-reduce together.
namespace tenfold::passes::partition {

class DeferredSums {
 public:
  explicit DeferredSums(const Function& function);

  /// Whether the op can work on terms, and nothing else needs the sums of its operands.
  bool can_pass(const Node& node) const;
  /// For a loop's body: whether all that the loop does with this part of its state is add to it.
  bool only_accumulates(size_t index, const DeferredSums& condition) const;

 private:
  const Function& function_;
  ValueTable<int> uses_;
};

/// The op on one device's terms, which stay as wide as the widest of them.
Value add_on_terms(GraphBuilder& b, const Node& node, Values terms, const Dims& result);

}  // namespace tenfold::passes::partition
