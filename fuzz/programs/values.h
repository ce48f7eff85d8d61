#pragma once

#include <limits>

#include "programs/choices.h"
#include "tenfold/literal.h"

// Random types, sizes and contents of arrays.
namespace tenfold::fuzz {

/// The bound of an array whose floats may be anything.
inline constexpr double kWild = std::numeric_limits<double>::infinity();

/// Up to this, the type holds every whole number. Zero for the floats of a byte or less.
double exact_limit(ElementType type);

ElementType any_type(Choices& choose);
/// One that `exact_limit` leaves room for sums in.
ElementType summable_type(Choices& choose);
ElementType index_type(Choices& choose);

/// From 1 to `most`. Large ones are next to a threshold of the cost model or a vector's length.
int64_t any_size(Choices& choose, int64_t most);
/// With at most `most` elements, and now and then none.
Dims any_dims(Choices& choose, int64_t most);
Dims any_dims(Choices& choose, int64_t most, int64_t rank);

/// What an array costs of the budget. An empty axis counts as 1, since a later step may drop it.
int64_t extent_of(const Dims& dims);

Dims any_permutation(Choices& choose, int64_t rank);
/// In ascending order.
Dims any_axes(Choices& choose, int64_t rank);

struct Contents {
  Literal literal;
  /// Its finite floats are whole numbers of at most this magnitude.
  double bound;
};

Contents any_contents(Choices& choose, const Shape& shape);
/// A scalar that rewrite rules look for.
Contents special_scalar(Choices& choose, ElementType type);

}  // namespace tenfold::fuzz
