#include "driver/lapack_calls.h"

#include "driver/lapack/routines.h"
#include "passes/replace.h"
#include "support/fail.h"

namespace tenfold {
namespace {

FunctionPtr function_for(const Node& node, const lapack::Routine& routine) {
  try {
    lapack::Call call(node, routine.type);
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
