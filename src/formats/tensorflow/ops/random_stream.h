#pragma once

#include "formats/tensorflow/ops/arrays.h"

// Random numbers, drawn from Philox-4x32 in the order and by the formulas that TensorFlow uses on
// the CPU. Each function starts at the stream's beginning, and gives a vector of `count` numbers.
namespace tenfold::tensorflow {

/// Each is a u64[].
struct RandomStream {
  Expr key;
  Expr counter_low;
  Expr counter_high;

  /// The stream so many blocks of 128 bits later. For an array of distances, an array of counters.
  RandomStream skipped(const Expr& blocks) const;
};

/// For an integer type of 32 or 64 bits.
Expr random_bits(const RandomStream& stream, ElementType type, int64_t count);
/// In [0, 1).
Expr random_uniform(const RandomStream& stream, ElementType type, int64_t count);
Expr random_normal(const Operation& op, const RandomStream& stream, ElementType type,
                   int64_t count);
/// Within two deviations.
Expr random_truncated_normal(const Operation& op, const RandomStream& stream, ElementType type,
                             int64_t count);

}  // namespace tenfold::tensorflow
