#pragma once

#include <functional>
#include <vector>

#include "cpu/emit/emitters.h"

namespace tenfold::cpu {

/// Pairwise (cascade) summation, for any combiner: the totals of successive blocks form a balanced
/// tree, so that rounding errors grow with the logarithm of their number. It keeps their order, and
/// needs no identity. Like a binary counter, it holds a run of blocks for each bit that is set in
/// their count: after 13 blocks, the totals of runs of 8, 4 and 1.
class PairwiseTotals {
 public:
  using Combine = std::function<Elements(const Elements& earlier, const Elements& later)>;

  /// For up to `blocks` totals of the job's node at each point of `box`.
  PairwiseTotals(const Job& job, const Box& box, int64_t blocks, Combine combine);

  /// Takes the total of the block with this number, and gives that of all blocks so far.
  Elements add(const Index& number, const Point& point, const Elements& total);

 private:
  /// An array for each result, whose first axis counts the runs.
  using Stack = std::vector<Storage>;

  Elements read(const Stack& stack, kernel::Value run, const Point& point) const;
  void write(Stack& stack, kernel::Value run, const Point& point, const Elements& elements) const;

  kernel::Builder& builder_;
  Combine combine_;
  int64_t most_runs_;
  /// The total of each run, and that of all runs up to it.
  Stack runs_;
  Stack prefixes_;
};

}  // namespace tenfold::cpu
