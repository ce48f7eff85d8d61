#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "accuracy/numbers.h"

namespace tenfold::accuracy {

/// The inputs of a run. Each is a function of its index, so any thread can make any of them.
class Inputs {
 public:
  /// Throws if the options leave no input.
  Inputs(ElementType type, int arity, const Options& options);

  ElementType type() const { return type_; }
  int arity() const { return arity_; }
  int64_t begin() const { return begin_; }
  int64_t end() const { return end_; }
  int64_t count() const { return end_ - begin_; }

  /// A vector of zeros for each operand.
  std::vector<Literal> allocate(int64_t length) const;
  /// Writes `count` inputs, from the index `first` on, to the start of `operands`.
  void fill(int64_t first, int64_t count, std::span<Literal> operands) const;

 private:
  Operands crossed_operands(int64_t index) const;

  ElementType type_;
  int arity_;
  Grid grid_;
  uint64_t seed_;
  std::vector<Real> chosen_;  ///< Empty if all inputs are tried.
  int64_t crossed_count_ = 1;
  int64_t begin_;
  int64_t end_;
};

}  // namespace tenfold::accuracy
