#pragma once

#include <cstdint>

#include "tenfold/program.h"

// What can be computed an element at a time, and how a tiny array lies in registers. The planner
// decides by these, and the code for an element relies on them.
namespace tenfold {

/// Only an array of at most this many elements can be tiny: held in registers, by code without
/// loops.
constexpr int64_t kTinyElements = 64;
/// A reduction of at most this many terms for each result fuses like an elementwise op.
constexpr int64_t kInlinedTerms = 4;

/// Whether any one element of the node can be computed by itself, without loops.
bool is_fusible(const Node& node);

/// Whether the region is one expression, which can then take all lanes at once.
bool is_expression(const Function& region);

/// A tiny array is cut into rows of `row` elements along `axis`, and each row into registers of at
/// most `lanes` elements.
struct Chunking {
  int64_t axis;
  int64_t row;
  int64_t lanes;
};
Chunking chunking_of(int vector_bytes, ElementType type, const Dims& dims);

}  // namespace tenfold
