#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "plan/target.h"
#include "tenfold/program.h"

// Which nodes are stored. Each such root is computed once, in a place of its own. The others are
// fused into their users, where they cost no memory traffic.
namespace tenfold::plan {

/// Why a node is stored.
enum class Reason : uint8_t {
  Fused,  ///< It is not.
  Given,
  NotFusible,
  Result,
  ControlOperand,
  BarrierOperand,
  UpdateOperand,
  TooDeep,
  Piecewise,
  CopiedOut,
  Tiny,
  Repeated,
  Shared,
};

/// A clause that follows "stored because".
std::string_view to_string(Reason reason);

/// By node.
std::vector<Reason> find_roots(const Function& function, const Target& target);

/// Whether the node's code should have no loops.
bool is_tiny(const Target& target, const Node& node);

bool is_control(Op op);

/// Whether it is a reduce whose terms are combined as a balanced tree.
bool is_pairwise_reduction(const Node& node);

/// A rough count of the instructions for one element of a fused node.
int cost_of(const Node& node);

/// The operands that the node updates in place, if it can. Result i takes over operand i.
std::span<const Value> overwritten_operands(const Node& node);

/// The values whose other readers had best run before the node: its overwritten operands, those
/// that its branches may update, and what they share their memory with.
std::vector<Value> overwritten_arrays(const Node& node);

}  // namespace tenfold::plan
