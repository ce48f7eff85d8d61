#include "kernel/analysis.h"

#include <algorithm>
#include <ranges>

#include "kernel/constants.h"
#include "support/numbers.h"

namespace tenfold::kernel {
namespace {

void sweep(Block& block, std::vector<bool>& used) {
  for (Instruction* instruction : std::views::reverse(block)) {
    for (Block& nested : instruction->blocks) sweep(nested, used);
    const bool is_empty_branch_or_count =
        (instruction->opcode == Opcode::If || instruction->opcode == Opcode::For) &&
        std::ranges::all_of(instruction->blocks, &Block::empty);
    if (has_effect(*instruction) && !is_empty_branch_or_count) used[instruction->id] = true;
    if (!used[instruction->id]) continue;
    for (const Instruction* operand : instruction->operands) used[operand->id] = true;
  }
  std::erase_if(block, [&](const Instruction* instruction) { return !used[instruction->id]; });
}

double trip_count(const Instruction& loop) {
  constexpr double kUnknownTrips = 8;
  if (loop.opcode == Opcode::If) return 1;
  if (loop.opcode != Opcode::For || !std::ranges::all_of(loop.operands, is_constant)) {
    return kUnknownTrips;
  }
  const int64_t distance = loop.operands[1]->immediate - loop.operands[0]->immediate;
  return static_cast<double>(ceil_div(distance, loop.immediate));
}

double own_cost(const Instruction& instruction, const Target& target) {
  static constexpr int kCosts[] = {
#define TENFOLD_OPCODE(name, pure, cost) cost,
#include "kernel/opcodes.def"
#undef TENFOLD_OPCODE
  };
  const double cost = kCosts[static_cast<int>(instruction.opcode)];
  const Type type =
      instruction.opcode == Opcode::Store ? instruction.operands[1]->type : instruction.type;
  const int64_t registers = ceil_div(int64_t{type.bytes()} * type.lanes, target.vector_bytes);
  switch (instruction.opcode) {
    case Opcode::Pack:
    case Opcode::Table:
      if (std::ranges::all_of(instruction.operands, is_constant)) return 0;
      return cost * static_cast<double>(instruction.operands.size());
    case Opcode::Splat: return instruction.operands[0]->opcode == Opcode::Load ? 0 : cost;
    case Opcode::Call: return cost + estimate_cost(instruction.callee->body, target);
    default: break;
  }
  // Counters and addresses mostly dissolve into addressing modes.
  if (type == Type(Scalar::S64) && instruction.opcode != Opcode::Load) return cost / 2;
  return cost * static_cast<double>(std::max<int64_t>(registers, 1));
}

template <typename T>
void append(std::string& bytes, T value) {
  bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
}

}  // namespace

std::vector<bool> remove_dead_code(const Function& function, Block& block,
                                   std::span<Instruction* const> results) {
  std::vector<bool> used(function.instructions.size());
  for (const Instruction* result : results) used[result->id] = true;
  sweep(block, used);
  return used;
}

int64_t instruction_count(const Block& block) {
  int64_t count = 0;
  for_each_instruction(block, [&](const Instruction&) { ++count; });
  return count;
}

double estimate_cost(const Block& block, const Target& target) {
  double total = 0;
  for (const Instruction* instruction : block) {
    const double own = own_cost(*instruction, target);
    if (instruction->blocks.empty()) total += own;
    for (const Block& nested : instruction->blocks) {
      total += trip_count(*instruction) * (own + estimate_cost(nested, target));
    }
  }
  return total;
}

std::string fingerprint(const Function& function) {
  std::string bytes;
  std::vector<int> numbers(function.instructions.size());
  int next_number = 0;
  const auto describe = [&](const Instruction& instruction) {
    numbers[instruction.id] = next_number++;
    append(bytes, instruction.opcode);
    append(bytes, instruction.type.scalar);
    append(bytes, instruction.type.lanes);
    append(bytes, instruction.immediate);
    append(bytes, reinterpret_cast<uintptr_t>(instruction.callee));
    append(bytes, static_cast<int>(instruction.operands.size()));
    for (const Instruction* operand : instruction.operands) append(bytes, numbers[operand->id]);
    for (int lane : instruction.mask) append(bytes, lane);
    for (const Block& nested : instruction.blocks) append(bytes, nested.size());
  };
  append(bytes, function.is_task);
  append(bytes, function.is_cold);
  append(bytes, function.results.size());
  for_each_instruction(function.parameters, describe);
  for_each_instruction(function.body, describe);
  for (const Instruction* result : function.results) append(bytes, numbers[result->id]);
  return bytes;
}

}  // namespace tenfold::kernel
