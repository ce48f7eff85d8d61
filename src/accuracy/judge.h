#pragma once

#include <cstdint>
#include <vector>

#include "accuracy/inputs.h"

namespace tenfold::accuracy {

enum class Verdict : uint8_t { Within, Excused, TooFar, WrongSpecialValue };

struct Judgement {
  Verdict verdict = Verdict::Within;
  double ulps = 0;
};

/// Decides whether one result is right. It borrows its arguments.
class Judge {
 public:
  /// Throws if the reference or the tolerance cannot be used.
  Judge(const Inputs& inputs, ElementType result_type, const Reference& reference,
        const Options& options);

  const Tolerance& tolerance() const { return tolerance_; }
  const Grid& result_grid() const { return result_grid_; }

  Number exact_result(const Operands& operands) const;
  Judgement judge(const Operands& operands, Number exact, Number actual) const;
  /// What a flushing implementation may take the operands for.
  std::vector<Operands> substitutes(const Operands& operands) const;

 private:
  struct Deviation;
  struct Rules {
    bool signed_zeros = false;
    bool any_infinity = false;  ///< All complex numbers with an infinite part are the same.
    bool flushed_result = false;
  };

  Rules rules_for(const Operands& operands) const;
  Deviation deviation(Number exact, Number actual, Rules rules) const;
  Real distance(Real exact, Real actual, Rules rules) const;
  bool is_excused(const Operands& operands, Number exact, Number actual) const;

  const Reference& reference_;
  const Options& options_;
  const Inputs& inputs_;
  ElementType result_type_;
  Grid operand_grid_;
  Grid result_grid_;
  Tolerance tolerance_;
  Flushes flushes_;
};

}  // namespace tenfold::accuracy
