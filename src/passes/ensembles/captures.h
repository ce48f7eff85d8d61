#pragma once

#include "passes/rule.h"

namespace tenfold::passes {

/// How some values get into a region, which captures nothing. Views, constants and iotas cost less
/// to make again inside than to store, so only their sources are passed.
class Captures {
 public:
  /// So are up to `cheap_ops` elementwise ops on the way to each value.
  explicit Captures(Values wanted, int cheap_ops = 0);

  const Values& sources() const { return sources_; }
  /// The wanted values, made from what stands for the sources.
  Values inside(GraphBuilder& b, const Values& given) const;

 private:
  void collect(Value x, int& cheap_ops);

  Values wanted_;
  Values sources_;
  /// Operands first.
  std::vector<const Node*> remade_;
};

/// Lets a loop that reads an unchanging array one slice at a time compute each slice as it goes, if
/// that is cheap. The array then never exists.
Replacement compute_slices_in_loop(Rewriter& b, const Node& loop);

}  // namespace tenfold::passes
