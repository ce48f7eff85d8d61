#pragma once

#include <optional>

#include "formats/hlo/instructions.h"

// Collectives and transfers. In HLO they take and give tuples, and may be cut into a start and a
// done. Ours have one node for each array.
namespace tenfold::hlo {

/// The op of that name, also with "-start" after it.
std::optional<Op> op_started_by(const Instruction& instruction);

bool is_communication(const Instruction& instruction);

Bundle build_communication(GraphBuilder& builder, const Instruction& instruction,
                           std::span<const Operand> operands,
                           std::span<const Program* const> callees);

}  // namespace tenfold::hlo
