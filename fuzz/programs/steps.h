#pragma once

#include <span>

#include "programs/scope.h"

namespace tenfold::fuzz {

/// Adds an op or a few to a scope.
struct Step {
  void (*add)(Scope& scope);
  /// How often it is chosen.
  int weight;
};

std::span<const Step> elementwise_steps();
std::span<const Step> movement_steps();
std::span<const Step> indexing_steps();
std::span<const Step> reduction_steps();
std::span<const Step> product_steps();
std::span<const Step> approximate_steps();
std::span<const Step> control_steps();

void add_steps(Scope& scope, int64_t mean);

// The steps that others build on, each for a given operand.
Term add_arithmetic(Scope& s, Term x);
Term add_update(Scope& s, Term x);
Term add_scatter(Scope& s, Term x);

/// An op that may combine `count` elements of `x` in any order, once `x` has been tamed for it.
struct Combination {
  Op op;
  Term x;
  double bound;
};
Combination any_combination(Scope& s, Term x, int64_t count);

/// The attributes of a window with an entry for each of `dims`, of at most so many elements.
Attributes any_window(Choices& choose, const Dims& dims, int64_t most, bool may_dilate_base);

}  // namespace tenfold::fuzz
