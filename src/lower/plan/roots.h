#pragma once

#include <vector>

#include "kernel/ir.h"
#include "tenfold/program.h"

namespace tenfold::lower {

/// For each node, whether it is computed once, in a place of its own. The other nodes are fused
/// into their users, where they cost no memory traffic.
std::vector<bool> find_roots(const Function& function, const kernel::Target& target);

/// Whether the node's code should have no loops.
bool is_tiny(const kernel::Target& target, const Node& node);

bool is_control(Op op);

/// Whether it is a reduce whose terms are combined as a balanced tree.
bool is_pairwise_reduction(const Node& node);

/// A rough count of the instructions for one element of a fused node.
int cost_of(const Node& node);

/// The values whose other readers had best run before the node: its overwritten operands, those
/// that its branches may update, and what they share their memory with.
std::vector<Value> overwritten_arrays(const Node& node);

}  // namespace tenfold::lower
