#pragma once

#include <cstdint>
#include <vector>

#include "passes/rewriter.h"

namespace tenfold::passes {

/// Whether reading a node's elements from its operands costs no more than reading a copy.
bool is_free(const Node& node);

/// When a value is worth a buffer of its own.
struct BufferLimits {
  /// It may be this many times as large as the arrays that it is made from,
  int64_t growth;
  /// or have this size, if it is costly to compute.
  int64_t costly_bytes;
};

/// The part of a function that gives the same values on every call.
class Invariants {
 public:
  /// `is_steady` says whether a node whose operands are invariant is so too.
  Invariants(const Function& function, FunctionRef<bool(const Node&)> is_steady,
             BufferLimits limits);

  /// The values that are worth a buffer and that the rest of the function reads.
  Values frontier() const;
  /// Builds `wanted` elsewhere. `copies` holds the invariant parameters.
  Values copy(GraphBuilder& b, ValueMap copies, const Values& wanted) const;

 private:
  struct Facts {
    bool invariant = false;
    bool worth_a_buffer = false;
    /// The bytes of memory that are read to produce the node's elements.
    int64_t footprint = 0;
  };

  Facts facts_of_invariant(const Node& node, BufferLimits limits) const;

  const Function& function_;
  std::vector<Facts> facts_;
};

}  // namespace tenfold::passes
