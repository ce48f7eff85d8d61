#include "aot/weights.h"

#include "ir/graph_builder.h"
#include "passes/rewriter.h"
#include "passes/rules.h"
#include "support/fail.h"

namespace tenfold::aot {
namespace {

/// Smaller constants tend to be indices, masks and such, which are worth folding.
constexpr int64_t kFewestWeights = 64;

bool is_weight(const Node& node) {
  return node.op == Op::Constant && node.shape().element_count() >= kFewestWeights;
}

FunctionPtr without_calls(const FunctionPtr& function) {
  const passes::Pass pass = {"inline", {passes::call_rules()}};
  return passes::PassRun(pass).rewrite(function);
}

}  // namespace

Program with_constants(const Program& program, std::span<const Literal> values) {
  const Function& entry = *program.entry;
  TENFOLD_ASSERT(values.size() <= program.parameter_shapes.size());
  GraphBuilder builder(entry.name);
  Values arguments;
  for (const Literal& value : values) arguments.push_back(builder.constant(value));
  for (const Value parameter : std::span(entry.parameters).subspan(values.size()))
    arguments.push_back(builder.parameter(parameter.shape()));

  Program bound = program;
  bound.entry = builder.finish(builder.inline_call(entry, arguments));
  bound.parameter_shapes.assign(program.parameter_shapes.begin() + std::ssize(values),
                                program.parameter_shapes.end());
  return bound;
}

Model with_weights_as_variables(Model model) {
  Program& program = model.program;
  const FunctionPtr entry = without_calls(program.entry);
  GraphBuilder builder(entry->name);
  passes::ValueMap copies =
      passes::bind_parameters(*entry, builder.parameters(shapes_of(entry->parameters)));
  program.parameter_names.resize(entry->parameters.size());
  int count = 0;
  for (const auto& node : entry->nodes) {
    if (node->op == Op::Parameter) continue;
    if (!is_weight(*node)) {
      passes::bind_results(copies, *node,
                           builder.copy(*node, passes::look_up(copies, node->operands)));
      continue;
    }
    passes::bind_results(copies, *node, {builder.parameter(node->shape())});
    model.variables.push_back({.parameter = static_cast<int>(program.parameter_names.size()),
                               .is_read_only = true,
                               .initial = node->attributes.literal(Attr::Value)});
    program.parameter_shapes.push_back(node->shape());
    program.parameter_names.push_back(text("weight{}", count++));
  }
  program.entry = builder.finish(passes::look_up(copies, entry->results));
  return model;
}

}  // namespace tenfold::aot
