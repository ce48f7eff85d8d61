#pragma once

#include "tenfold/program.h"

// What one op costs, before any fusion. Counts are doubles, since they can outgrow an integer.
namespace tenfold {

/// The trips of the op's innermost loop: the terms of a dot or reduce, the comparisons of a sort,
/// the element updates of a factorisation, and otherwise the elements of its result. An op with
/// scalar regions applies them once in each.
double step_count(const Node& node);

/// The floating-point operations of one step, by the leading term of the textbook count. It leaves
/// out the op's regions, and transcendental functions.
double flops_per_step(const Node& node);

bool is_transcendental(Op op);

/// Roughly all the scalar operations of an op whose regions, if it has any, work on scalars.
double scalar_operations(const Node& node);

/// The instructions in an op with the costly trait.
constexpr int kCostlyOp = 16;

/// A rough count of the instructions in one step.
int instructions_per_step(Op op);

}  // namespace tenfold
