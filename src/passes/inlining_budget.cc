#include "passes/inlining_budget.h"

#include <cstdint>
#include <unordered_map>

#include "ir/limits.h"
#include "support/fail.h"

namespace tenfold::passes {
namespace {

using Sizes = std::unordered_map<const Function*, int64_t>;

int64_t inlined_size(const Function& function, Sizes& known) {
  if (const auto found = known.find(&function); found != known.end()) return found->second;
  int64_t size = 0;
  for (const auto& node : function.nodes) {
    if (node->op != Op::Parameter) ++size;
    for (const FunctionPtr& region : node->regions) size += inlined_size(*region, known);
    if (size > kMaxOps) {
      fail(Code::ResourceExhausted, node->location,
           "with its calls inlined, {} has at least {} operations, but the limit is {}",
           function.name, size, kMaxOps);
    }
  }
  known.emplace(&function, size);
  return size;
}

}  // namespace

void check_inlined_size(const Function& entry) {
  Sizes known;
  inlined_size(entry, known);
}

}  // namespace tenfold::passes
