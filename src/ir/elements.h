#pragma once

#include <cstdint>
#include <string>

#include "tenfold/literal.h"

// Single elements of an array literal of any type, by row-major position.
namespace tenfold {

/// The stored bits, zero-extended. `part` 1 is the imaginary part of a complex number.
uint64_t element_bits(const Literal& array, int64_t position, int part = 0);
void set_element_bits(Literal& array, int64_t position, uint64_t bits, int part = 0);

/// For pred and integers. A u64 above the range of int64_t saturates.
int64_t element_as_integer(const Literal& array, int64_t position);
/// For any type. Wide integers round.
double element_as_double(const Literal& array, int64_t position, int part = 0);
/// Floats round to nearest. Integers truncate and saturate, with 0 for NaN.
void set_element_from_double(Literal& array, int64_t position, double value, int part = 0);

/// As in HLO text, with the fewest digits that parse back to the same bits.
std::string element_to_string(const Literal& array, int64_t position);

/// Whether there is at least one element and all have the same bits.
bool is_splat(const Literal& array);

/// An array of `shape` with the bits of `scalar` in every element.
Literal repeat_scalar(const Literal& scalar, Shape shape);

/// An array of an integer type or pred with `value`, wrapped to the type, in every element.
Literal full_integer(Shape shape, int64_t value);

/// An array with a copy of the elements in `buffer`.
Literal copy_of(const Shape& shape, const void* buffer);

}  // namespace tenfold
