#pragma once

#include <vector>

#include "lower/index.h"
#include "tenfold/shape.h"

// How tiny arrays lie in registers.
namespace tenfold::lower {

/// A run of consecutive elements of a tiny array that share a register.
struct Chunk {
  Point point;
  int lanes;
};

/// Cuts a tiny array into registers along its rows. Everything that handles tiny arrays cuts them
/// this way, so that they pass from op to op without shuffles.
std::vector<Chunk> chunks_of(const kernel::Target& target, ElementType type, const Dims& dims);

/// How many chunks the array has.
int64_t register_count(const kernel::Target& target, const Shape& shape);
bool is_tiny(const kernel::Target& target, const Shape& shape);

}  // namespace tenfold::lower
