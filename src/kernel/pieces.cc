#include "kernel/pieces.h"

#include <algorithm>
#include <limits>
#include <numeric>

#include "kernel/analysis.h"
#include "kernel/constants.h"

namespace tenfold::kernel {
namespace {

constexpr int64_t kShortestPiece = 250;
constexpr int64_t kLongestPiece = 500;
/// Issue slots for each instruction, from which on a piece's own loops make it hot.
constexpr double kHotCost = 1'000;

bool is_loop(const Instruction& instruction) {
  return instruction.opcode == Opcode::For || instruction.opcode == Opcode::Loop;
}

/// Whether it may leave a loop around it.
bool breaks_out(const Instruction& instruction) {
  if (instruction.opcode != Opcode::If) return instruction.opcode == Opcode::BreakIf;
  return std::ranges::any_of(instruction.blocks, [](const Block& block) {
    return std::ranges::any_of(block, [](const Instruction* inner) { return breaks_out(*inner); });
  });
}

int64_t nested_count(const Instruction& instruction) {
  int64_t count = 0;
  for (const Block& nested : instruction.blocks) count += instruction_count(nested);
  return count;
}

int64_t weight_of(const Instruction& instruction) {
  // A scheduler compares each access to memory with all the others in its block.
  constexpr int64_t kAccessWeight = 5;
  switch (instruction.opcode) {
    case Opcode::Store:
    case Opcode::Set:
    case Opcode::Get: return kAccessWeight;
    case Opcode::Load: return kAccessWeight / 2;
    default: return is_rematerialized(instruction) ? 0 : 1 + nested_count(instruction);
  }
}

bool stays_in_trunk(const Instruction* instruction) {
  return nested_count(*instruction) >= kLongestPiece || breaks_out(*instruction);
}

bool may_loop_for_long(const Block& block) {
  bool has_unknown_trips = false;
  for_each_instruction(block, [&](const Instruction& instruction) {
    has_unknown_trips |= instruction.opcode == Opcode::Loop ||
                         (instruction.opcode == Opcode::For &&
                          !std::ranges::all_of(instruction.operands, is_constant));
  });
  return has_unknown_trips ||
         estimate_cost(block, {}) >= kHotCost * static_cast<double>(instruction_count(block));
}

}  // namespace

bool is_rematerialized(const Instruction& value) {
  switch (value.opcode) {
    case Opcode::Constant:
    case Opcode::Data:
    case Opcode::Seal: return true;
    case Opcode::Offset: return is_constant(value.operands[1]);
    default: return false;
  }
}

Pieces::Pieces(const Function& function, bool repeats)
    : function_(function), facts_(function.instructions.size()) {
  std::vector<Extent> loops;
  find_live_ranges(function.body, loops);
  ++positions_;
  for (const Instruction* result : function.results) extend_live_range(*result, {});
  count_live_values();

  assign(function.body, repeats);
  for_each_instruction(function.body, [&](const Instruction& user) {
    for (const Instruction* operand : user.operands) note_use(*operand, home_of(user));
  });
  for (const Instruction* result : function.results) note_use(*result, kTrunk);
}

void Pieces::find_live_ranges(const Block& block, std::vector<Extent>& loops) {
  for (const Instruction* instruction : block) {
    Facts& facts = facts_[instruction->id];
    facts.position = facts.last_use = ++positions_;
    for (const Instruction* operand : instruction->operands) extend_live_range(*operand, loops);
    if (is_loop(*instruction))
      loops.push_back({positions_, positions_ + nested_count(*instruction)});
    for (const Block& nested : instruction->blocks) find_live_ranges(nested, loops);
    if (is_loop(*instruction)) loops.pop_back();
  }
}

void Pieces::extend_live_range(const Instruction& value, std::span<const Extent> loops) {
  Facts& facts = facts_[value.id];
  const auto entered = std::ranges::upper_bound(loops, facts.position, {}, &Extent::first);
  facts.last_use = std::max(facts.last_use, entered == loops.end() ? positions_ : entered->last);
  if (!is_rematerialized(value)) return;
  for (const Instruction* operand : value.operands) extend_live_range(*operand, loops);
}

void Pieces::count_live_values() {
  live_before_.resize(positions_ + 2);
  for_each_instruction(function_.body, [&](const Instruction& value) {
    if (is_rematerialized(value)) return;
    ++live_before_[position(value) + 1];
    --live_before_[last_use(value) + 1];
  });
  std::partial_sum(live_before_.begin(), live_before_.end(), live_before_.begin());
}

void Pieces::assign(const Block& block, bool repeats) {
  for (auto next = block.begin(); next != block.end(); ++next) {
    const auto stop = std::find_if(next, block.end(), stays_in_trunk);
    while (next != stop) {
      const auto end = next + static_cast<ptrdiff_t>(length_of_first_piece({next, stop}));
      add_piece({next, end}, repeats);
      next = end;
    }
    if (next == block.end()) break;
    for (const Block& nested : (*next)->blocks) assign(nested, repeats || is_loop(**next));
  }
}

// Of the cuts that give a piece a good size, takes the one that the fewest values cross.
size_t Pieces::length_of_first_piece(std::span<Instruction* const> movable) const {
  size_t best = 0;
  int fewest = std::numeric_limits<int>::max();
  int64_t size = 0;
  for (size_t length = 0; length < movable.size(); ++length) {
    const Instruction& next = *movable[length];
    // The results of a call follow it, and cannot be parted from it.
    if (size >= kShortestPiece && next.opcode != Opcode::Result) {
      if (const int live = live_before_[position(next)]; live <= fewest) {
        fewest = live;
        best = length;
      }
      if (size >= kLongestPiece) return best;
    }
    size += weight_of(next);
  }
  return movable.size();
}

void Pieces::add_piece(const Block& instructions, bool repeats) {
  const auto home = static_cast<int>(is_hot_.size());
  is_hot_.push_back(!function_.is_cold && (repeats || may_loop_for_long(instructions)));
  for_each_instruction(instructions,
                       [&](const Instruction& moved) { facts_[moved.id].home = home; });
}

void Pieces::note_use(const Instruction& value, int home) {
  if (home_of(value) == home) return;
  if (!is_rematerialized(value)) {
    facts_[value.id].is_shared = true;
    return;
  }
  for (const Instruction* operand : value.operands) note_use(*operand, home);
}

}  // namespace tenfold::kernel
