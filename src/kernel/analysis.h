#pragma once

#include <span>
#include <string>

#include "kernel/ir.h"

namespace tenfold::kernel {

/// Drops the instructions of `block` that neither an effect nor one of `results` needs.
/// Returns, by id, which instructions of the function are still used.
std::vector<bool> remove_dead_code(const Function& function, Block& block,
                                   std::span<Instruction* const> results = {});

/// Nested ones included.
int64_t instruction_count(const Block& block);

/// Issue slots, with loops counted by their trips.
double estimate_cost(const Block& block, const Target& target);

/// Equal for two functions exactly if they differ in nothing but their names.
std::string fingerprint(const Function& function);

/// Calls `visit` on every instruction, nested ones too, in order.
template <typename Visit>
void for_each_instruction(const Block& block, const Visit& visit) {
  for (Instruction* instruction : block) {
    visit(*instruction);
    for (const Block& nested : instruction->blocks) for_each_instruction(nested, visit);
  }
}

}  // namespace tenfold::kernel
