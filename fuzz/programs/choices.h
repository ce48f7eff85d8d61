#pragma once

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <utility>
#include <vector>

#include "support/split_mix.h"

namespace tenfold::fuzz {

/// Every decision that makes a program. Any list of numbers gives a valid program, and a shorter
/// list or a smaller number gives a simpler one, so shrinking needs to know nothing of ops.
class Choices {
 public:
  using Record = std::vector<uint32_t>;
  /// The choices of one step, from the first to past the last.
  using Span = std::pair<size_t, size_t>;

  explicit Choices(uint64_t seed) : random_(seed) {}
  /// Past the end of the record, every choice is 0.
  explicit Choices(Record record) : given_(std::move(record)) {}

  /// From 0 to `count` - 1.
  int64_t below(int64_t count) {
    if (count <= 1) return 0;
    uint64_t drawn = made_.size() < given_.size() ? given_[made_.size()] : 0;
    if (random_) drawn = random_->bits();
    made_.push_back(static_cast<uint32_t>(drawn % count));
    return made_.back();
  }
  int64_t between(int64_t low, int64_t high) { return low + below(high - low + 1); }
  bool one_in(int64_t count) { return below(count) == count - 1; }

  template <typename T>
  T among(std::initializer_list<T> options) {
    return options.begin()[below(std::ssize(options))];
  }
  template <typename T>
  T among(const std::vector<T>& options) {
    return options[below(std::ssize(options))];
  }

  /// Takes steps until a choice says to stop, which happens after `mean` of them on average.
  template <typename Step>
  void repeat(int64_t mean, const Step& step) {
    for (int64_t taken = 0; taken < 3 * mean; ++taken) {
      const size_t first = made_.size();
      if (below(taken < mean / 2 ? 8 * mean : mean / 2 + 2) == 0) return;
      step();
      spans_.emplace_back(first, made_.size());
    }
  }

  const Record& record() const { return made_; }
  const std::vector<Span>& spans() const { return spans_; }

 private:
  std::optional<SplitMix64> random_;
  Record given_;
  Record made_;
  std::vector<Span> spans_;
};

}  // namespace tenfold::fuzz
