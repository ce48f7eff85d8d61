#pragma once

#include "tenfold/program.h"

namespace tenfold::lower {

/// The axis of an operand that index i of the result's `axis` reads at index i and nowhere else,
/// or -1. Where such axes line up, a producer and its consumer can share a loop.
int64_t operand_axis(const Node& node, size_t operand, int64_t axis);

/// Whether it is a dot whose right operand is too large for the cache, and has long rows that run
/// along the result's last axis.
bool streams_matrix(const Node& node);

/// Whether it is one of those whose lanes run across the batch.
bool gives_matrices_lanes(Op op);

}  // namespace tenfold::lower
