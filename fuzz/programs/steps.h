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
std::span<const Step> stencil_steps();
std::span<const Step> indexing_steps();
std::span<const Step> sparse_steps();
std::span<const Step> reduction_steps();
std::span<const Step> ordering_steps();
std::span<const Step> combiner_steps();
std::span<const Step> product_steps();
std::span<const Step> approximate_steps();
std::span<const Step> matrix_steps();
std::span<const Step> loop_steps();
std::span<const Step> ensemble_steps();
std::span<const Step> control_steps();
std::span<const Step> effect_steps();

/// Regions nest no deeper.
constexpr int kDeepest = 3;

/// Of an op that takes many rounded steps.
constexpr test::Tolerance kOfAlgorithm = {.ulps = 512, .of_largest = true};

void add_steps(Scope& scope, int64_t mean);

// The steps that others build on, each for a given operand.
Term add_arithmetic(Scope& s, Term x);
Term add_update(Scope& s, Term x);
Term add_scatter(Scope& s, Term x);
/// The next value of a loop's state, or a branch's result.
Value successor(Scope& s, Term x);
void add_loop(Scope& s, const Terms& changing, Value (*next_of)(Scope& body, Term state));
/// The results of a new node, which now and then runs inside a loop.
Values add_maybe_in_loop(Scope& s, Op op, const Values& operands, const Attributes& attributes);

/// These two need a scope whose devices are in lockstep. `agreed` gives all of them one value.
void add_communication(Scope& s);
Value agreed(Scope& s, Value scalar);

/// What a gather and a scatter share.
struct Indexing {
  Attributes attributes;
  Value indices;
  Dims slice_sizes;
  /// Of a gather's result, or a scatter's updates.
  Dims windows;
};
Indexing any_indexing(Scope& s, const Dims& dims);

/// An op that may combine `count` elements of `x` in any order, once `x` has been tamed for it.
struct Combination {
  Op op;
  Term x;
  double bound;
};
Combination any_combination(Scope& s, Term x, int64_t count);
Value identity_for(Scope& s, const Combination& combination);

/// The attributes of a window with an entry for each of `dims`, of at most so many elements.
Attributes any_window(Choices& choose, const Dims& dims, int64_t most, bool may_dilate_base);
/// How many elements a window over `x` may have.
int64_t window_room(const Scope& s, Term x);

}  // namespace tenfold::fuzz
