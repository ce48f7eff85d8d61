#pragma once

#include <cstdint>
#include <vector>

#include "accuracy/judge.h"
#include "accuracy/results.h"

namespace tenfold::accuracy {

/// What the threads of a run share.
struct Setup {
  const Inputs& inputs;
  const Results& results;
  const Reference& reference;
  Judge judge;
  Widener operand_widener;
  Widener result_widener;
};

/// The largest error in some set of inputs, and the first of them that has it.
struct Peak {
  double ulps = -1;
  int64_t index = 0;
  double input = 0;

  bool is_empty() const { return ulps < 0; }
  void merge(const Peak& other) {
    if (other.ulps > ulps || (other.ulps == ulps && other.index < index)) *this = other;
  }
};

/// What one thread has found.
struct Tally {
  /// Inputs are binned by the top bits of a double: sign, exponent, and three more.
  static constexpr int kBinBits = 15;

  int64_t mismatches = 0;
  int64_t wrong_special_values = 0;
  int64_t excused = 0;
  std::vector<Peak> finite_peaks = std::vector<Peak>(size_t{1} << kBinBits);
  std::vector<Peak> infinite_peaks = std::vector<Peak>(size_t{1} << kBinBits);
  std::vector<Sample> samples;  ///< Of mismatches.
};

/// Tries batches of inputs, which must come in increasing order, on one thread.
class Worker {
 public:
  explicit Worker(const Setup& setup);

  /// Adds mismatches to the tally's samples until it has `sample_limit` of them.
  void try_batch(int64_t first, int64_t count, int64_t sample_limit);
  /// Tries its input again, and leaves the tally alone.
  Sample sample_at(const Peak& peak);

  Tally& tally() { return tally_; }

 private:
  void produce(int64_t first, int64_t count);
  void screen(int64_t count);
  void examine(int64_t position, Number exact);
  Operands operands_at(int64_t position) const;
  Sample describe(int64_t position, Number exact, double ulps) const;

  const Setup& setup_;
  Tally tally_;
  int64_t first_ = 0;
  int64_t sample_limit_ = 0;
  std::vector<Literal> operands_;
  Literal results_;
  Doubles x_ = {};
  Doubles y_ = {};
  Doubles exact_ = {};
  Doubles actual_ = {};
  Doubles errors_ = {};
};

}  // namespace tenfold::accuracy
