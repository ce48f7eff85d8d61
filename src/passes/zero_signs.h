#pragma once

#include <vector>

#include "tenfold/program.h"

namespace tenfold::passes {

/// Which of one function's values hold no -0, and so do not change when +0 is added.
class ZeroSigns {
 public:
  /// Nodes are recorded in the order of their function.
  void record(const Node& node) { by_id_.push_back(infer(node)); }
  bool lacks_negative_zero(Value value) const { return by_id_[value.node->id]; }

 private:
  bool infer(const Node& node) const;

  std::vector<bool> by_id_;
};

}  // namespace tenfold::passes
