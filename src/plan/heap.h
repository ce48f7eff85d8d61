#pragma once

#include <cstdint>
#include <vector>

#include "tenfold/error.h"

namespace tenfold::plan {

/// The free parts of one memory: some holes, and all that lies above its top. It hands out offsets
/// by best fit, each aligned.
class Heap {
 public:
  static constexpr int64_t kAlignment = 64;

  struct Hole {
    int64_t start;
    int64_t bytes;
  };

  /// `user` is named if the memory cannot be had.
  int64_t allocate(int64_t bytes, const Location& user);
  void release(int64_t start, int64_t bytes);

  /// The same, but with at most `count` holes: the largest.
  Heap with_largest_holes(size_t count) const;

  /// In order.
  const std::vector<Hole>& holes() const { return holes_; }
  int64_t top() const { return top_; }

 private:
  std::vector<Hole> holes_;
  int64_t top_ = 0;
};

/// Throws unless a machine could have so much memory.
void check_addressable(int64_t bytes, const Location& user);

}  // namespace tenfold::plan
