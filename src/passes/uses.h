#pragma once

#include "ir/value_table.h"

namespace tenfold::passes {

/// How often each value is an operand, or a result of the function.
inline ValueTable<int> count_uses(const Function& function) {
  ValueTable<int> uses(function);
  for (const auto& node : function.nodes) {
    for (const Value operand : node->operands) ++uses[operand];
  }
  for (const Value result : function.results) ++uses[result];
  return uses;
}

}  // namespace tenfold::passes
