#pragma once

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <utility>
#include <vector>

#include "support/function_ref.h"
#include "support/split_mix.h"

namespace tenfold::fuzz {

/// Every decision that makes a program. Any list of numbers gives a valid program, and a shorter
/// list or a smaller number gives a simpler one, so shrinking needs to know nothing of ops.
class Choices {
 public:
  using Record = std::vector<uint32_t>;
  /// The choices of one step, from the first to past the last.
  using Span = std::pair<size_t, size_t>;

  /// The numbers from this one on mark the steps.
  static constexpr uint32_t kFirstMark = 1U << 31;

  explicit Choices(uint64_t seed) : random_(seed) {}
  /// Past the end of the record, every choice is 0.
  explicit Choices(Record record) : given_(std::move(record)) {}

  /// From 0 to `count` - 1.
  int64_t below(int64_t count);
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

  /// Takes `mean` steps on average. Each has its own stretch of the record, so it stays much the
  /// same when one before it is dropped.
  void repeat(int64_t mean, FunctionRef<void()> step);

  const Record& record() const { return made_; }
  const std::vector<Span>& spans() const { return spans_; }

 private:
  bool begins_step(int64_t mean, int64_t taken);
  void skip_rest_of_step();

  std::optional<SplitMix64> random_;
  Record given_;
  size_t next_ = 0;
  Record made_;
  std::vector<Span> spans_;
};

}  // namespace tenfold::fuzz
