#pragma once

#include "formats/tensorflow/import/operation.h"

namespace tenfold::tensorflow {

/// An entry of a vector of slice bounds. A graph packs constants and run-time values into one such
/// vector, so each entry is traced back on its own.
class Bound {
 public:
  Bound(const Operation& op, Expr vector, int64_t position)
      : op_(op), vector_(std::move(vector)), position_(position) {}

  /// As an s64[].
  Expr at_run_time() const;
  /// If it follows from constants alone.
  std::optional<int64_t> known() const;
  /// How far `other` lies past this bound, if that is always the same: 4 from 4*i to 4*(i + 1).
  /// It assumes that no sum overflows.
  std::optional<int64_t> known_distance_to(const Bound& other) const {
    return distance_to(other, false);
  }

  // These decide a shape, so they specialise the program on fed values.
  std::optional<int64_t> fixed() const;
  std::optional<int64_t> fixed_distance_to(const Bound& other) const {
    return distance_to(other, true);
  }

 private:
  std::optional<int64_t> distance_to(const Bound& other, bool specialises) const;

  const Operation& op_;
  Expr vector_;
  int64_t position_;
};

}  // namespace tenfold::tensorflow
