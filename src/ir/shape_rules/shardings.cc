#include "ir/graph_builder.h"
#include "ir/shape_rules/rules.h"

namespace tenfold {

Shapes infer_sharding_constraint(const NodeCheck& check) {
  check.axes(Attr::OpenAxes, "the open axes", check.operand(0).rank());
  return check.operands();
}

Shapes infer_manual_computation(const NodeCheck& check) {
  const Function& body = *check.node().regions[0];
  Shapes results = infer_declared(check);
  check.require(
      std::ssize(body.parameters) == check.operand_count() && body.results.size() == results.size(),
      "takes {} and gives {}, but its computation takes {} and gives {}", check.operands(), results,
      shapes_of(body.parameters), shapes_of(body.results));
  return results;
}

}  // namespace tenfold
