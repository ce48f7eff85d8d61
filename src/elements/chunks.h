#pragma once

#include <vector>

#include "elements/index.h"
#include "tenfold/shape.h"

// How tiny arrays lie in registers.
namespace tenfold::elements {

/// A run of consecutive elements of a tiny array that share a register.
struct Chunk {
  Point point;
  int lanes;
};

/// Cuts a tiny array into registers along its rows. Everything that handles tiny arrays cuts them
/// this way, so that they pass from op to op without shuffles.
std::vector<Chunk> chunks_of(const kernel::Target& target, ElementType type, const Dims& dims);

}  // namespace tenfold::elements
