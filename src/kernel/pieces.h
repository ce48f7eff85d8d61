#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "kernel/ir.h"

namespace tenfold::kernel {

/// An instruction's home is the piece that it moves to, counted from 1, or the trunk: what remains
/// of the original function.
constexpr int kTrunk = 0;

/// Whether making it again is cheaper than passing it between pieces: a constant, or an address at
/// a fixed distance from its first operand.
bool is_rematerialized(const Instruction& value);

/// Where to cut a long function, and which values cross the cuts.
class Pieces {
 public:
  /// `repeats` says whether the function itself may be called many times in a run.
  Pieces(const Function& function, bool repeats);

  int home_of(const Instruction& instruction) const { return facts_[instruction.id].home; }
  /// Whether a piece's instructions run often enough to repay a good code generator.
  bool is_hot(int home) const { return is_hot_[home]; }
  /// Whether it is used outside its home.
  bool is_shared(const Instruction& value) const { return facts_[value.id].is_shared; }

  /// A value's live range, in the order of the text. It covers every loop that the value enters.
  int64_t position(const Instruction& value) const { return facts_[value.id].position; }
  int64_t last_use(const Instruction& value) const { return facts_[value.id].last_use; }

 private:
  struct Facts {
    int home = kTrunk;
    bool is_shared = false;
    int64_t position = 0;
    int64_t last_use = 0;
  };
  struct Extent {
    int64_t first = 0;
    int64_t last = 0;
  };

  void find_live_ranges(const Block& block, std::vector<Extent>& loops);
  void extend_live_range(const Instruction& value, std::span<const Extent> loops);
  void count_live_values();
  void assign(const Block& block, bool repeats);
  size_t length_of_first_piece(std::span<Instruction* const> movable) const;
  void add_piece(const Block& instructions, bool repeats);
  void note_use(const Instruction& value, int home);

  const Function& function_;
  std::vector<Facts> facts_;
  int64_t positions_ = 0;
  std::vector<int> live_before_;
  std::vector<bool> is_hot_ = {false};
};

}  // namespace tenfold::kernel
