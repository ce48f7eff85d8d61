#include "driver/lapack_calls.h"

#include "algorithms/lapack/routines.h"
#include "formats/stablehlo/text.h"
#include "passes/replace.h"
#include "support/fail.h"

namespace tenfold {
namespace {

lapack::Config config_of(const Node& node) {
  lapack::Config config;
  const std::string& given = node.attributes.text(Attr::Config);
  if (given.empty()) return config;
  const mlir::Attribute dictionary = mlir::parse_attribute(given, "backend_config");
  for (const auto& [name, value] : dictionary.fields) {
    if (value.kind == mlir::Attribute::Kind::Integer) config.emplace(name, value.integer);
  }
  return config;
}

FunctionPtr function_for(const Node& node, const lapack::Routine& routine) {
  try {
    lapack::Call call(node, routine.type, config_of(node));
    return call.finish(routine.build(call));
  } catch (const Error& error) {
    fail(error.code(), node.location, "{}: {}", node.attributes.text(Attr::Target),
         error.message());
  }
}

}  // namespace

FunctionPtr replace_lapack_calls(const FunctionPtr& entry, const CustomCalls& registered) {
  const auto routine_for = [&](const Node& node) -> std::optional<lapack::Routine> {
    if (node.op != Op::CustomCall) return {};
    const std::string& target = node.attributes.text(Attr::Target);
    if (registered.contains(target)) return {};
    return lapack::find_routine(target);
  };
  return passes::replace_nodes(
      entry, [&](const Node& node) { return routine_for(node).has_value(); },
      [&](GraphBuilder& b, const Node& node, const Values& operands) {
        return b.inline_call(*function_for(node, routine_for(node).value()), operands);
      });
}

}  // namespace tenfold
