#pragma once

#include <span>
#include <vector>

#include "formats/hlo/syntax.h"
#include "ir/graph_builder.h"

namespace tenfold::hlo {

/// An instruction that has been built, as an operand of later ones.
struct Operand {
  const Bundle* bundle;
  const Instruction* source;
};

/// The names of the computations that the instruction calls, in the order of its regions.
std::vector<Reference> callees_of(const Instruction& instruction);

/// Adds the nodes for any instruction but a parameter, and checks the shape that it declares.
/// Each callee comes as a Program, which keeps the tuples of its signature.
Bundle build_instruction(GraphBuilder& builder, const Instruction& instruction,
                         std::span<const Operand> operands,
                         std::span<const Program* const> callees);

/// The shape that the text gives. Throws if it gives none.
const Shape& declared_shape(const Instruction& instruction);

}  // namespace tenfold::hlo
