#include "passes/partition/flatten.h"

#include "ir/graph_builder.h"
#include "ir/patterns.h"
#include "passes/rewriter.h"

namespace tenfold::passes::partition {
namespace {

Values with_own_copies(GraphBuilder& b, Values values) {
  for (Value& value : values) {
    if (value.op() == Op::Broadcast || value.op() == Op::Iota)
      value = b.copy(*value.node, value.node->operands)[0];
  }
  return values;
}

Values add_nodes(GraphBuilder& b, const Function& function, const Values& arguments);

Values add_node(GraphBuilder& b, const Node& node, const Values& operands) {
  if (node.op == Op::Call || node.op == Op::Fusion) return add_nodes(b, *node.regions[0], operands);
  if (node.op == Op::CustomCall && is_annotation(node)) return operands;
  if (!has_array_regions(node.op)) return b.copy(node, with_own_copies(b, operands));
  Node flat = node;
  for (FunctionPtr& region : flat.regions) region = flatten(*region);
  return b.copy(flat, with_own_copies(b, operands));
}

Values add_nodes(GraphBuilder& b, const Function& function, const Values& arguments) {
  ValueMap map = bind_parameters(function, arguments);
  for (const auto& node : function.nodes) {
    if (node->op != Op::Parameter)
      bind_results(map, *node, add_node(b, *node, look_up(map, node->operands)));
  }
  return look_up(map, function.results);
}

}  // namespace

bool has_array_regions(Op op) {
  return op == Op::While || op == Op::Conditional || op == Op::ManualComputation;
}

FunctionPtr flatten(const Function& function) {
  GraphBuilder b(function.name);
  Values parameters;
  for (const Value parameter : function.parameters) {
    b.set_location(parameter.node->location);
    parameters.push_back(b.parameter(parameter.shape()));
  }
  return b.finish(with_own_copies(b, add_nodes(b, function, parameters)));
}

}  // namespace tenfold::passes::partition
