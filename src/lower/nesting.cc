#include "lower/nesting.h"

#include <algorithm>
#include <unordered_map>

#include "ir/op_info.h"
#include "lower/plan/roots.h"
#include "support/fail.h"

namespace tenfold::lower {
namespace {

constexpr int kMaxDepth = 3;

using Depths = std::unordered_map<const Function*, int>;

int depth_of(const Function& function, Depths& known) {
  if (const auto found = known.find(&function); found != known.end()) return found->second;
  int deepest = 0;
  for (const auto& node : function.nodes) {
    for (const FunctionPtr& region : node->regions) {
      const int depth = depth_of(*region, known) + (is_control(node->op) ? 0 : 1);
      if (depth > kMaxDepth) {
        fail(Code::ResourceExhausted, node->location,
             "{}: combiners and comparators hold one another {} deep here, but the limit is {}",
             info(node->op).name, depth, kMaxDepth);
      }
      deepest = std::max(deepest, depth);
    }
  }
  return known[&function] = deepest;
}

}  // namespace

void check_combiner_nesting(const Function& entry) {
  Depths known;
  depth_of(entry, known);
}

}  // namespace tenfold::lower
