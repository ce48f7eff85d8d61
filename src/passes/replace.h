#pragma once

#include "ir/graph_builder.h"
#include "support/function_ref.h"

namespace tenfold::passes {

/// Builds what stands for a node, given its new operands. Its regions are already done.
using Replace = FunctionRef<Values(GraphBuilder& b, const Node& node, const Values& operands)>;

/// Replaces the chosen nodes in a function and all its regions. Unlike a pass, it needs no rules,
/// keeps calls, and shares each function that holds no such node.
FunctionPtr replace_nodes(const FunctionPtr& function, FunctionRef<bool(const Node&)> is_chosen,
                          Replace replace);

}  // namespace tenfold::passes
