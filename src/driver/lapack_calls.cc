#include "driver/lapack_calls.h"

#include <unordered_map>

#include "driver/lapack/routines.h"
#include "passes/rewriter.h"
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

// A Rewriter would skip the regions of calls, which it only rewrites by inlining them.
class Replacer {
 public:
  explicit Replacer(const CustomCalls& registered) : registered_(registered) {}

  FunctionPtr rewrite(const FunctionPtr& function) {
    if (const auto done = rewritten_.find(function); done != rewritten_.end()) return done->second;
    FunctionPtr result = changes(*function) ? rebuild(*function) : function;
    rewritten_.emplace(function, result);
    return result;
  }

 private:
  std::optional<lapack::Routine> routine_for(const Node& node) const {
    if (node.op != Op::CustomCall) return {};
    const std::string& target = node.attributes.text(Attr::Target);
    if (registered_.contains(target)) return {};
    return lapack::find_routine(target);
  }

  bool changes(const Function& function) {
    for (const auto& node : function.nodes) {
      if (routine_for(*node)) return true;
      for (const FunctionPtr& region : node->regions) {
        if (rewrite(region) != region) return true;
      }
    }
    return false;
  }

  Values add(GraphBuilder& b, Node node, const Values& operands) {
    if (const auto routine = routine_for(node)) {
      return b.inline_call(*function_for(node, *routine), operands);
    }
    for (FunctionPtr& region : node.regions) region = rewrite(region);
    return b.copy(node, operands);
  }

  FunctionPtr rebuild(const Function& function) {
    GraphBuilder b(function.name);
    Values parameters;
    for (Value parameter : function.parameters) {
      b.set_location(parameter.node->location);
      parameters.push_back(b.parameter(parameter.shape()));
    }
    passes::ValueMap map = passes::bind_parameters(function, parameters);
    for (const auto& node : function.nodes) {
      if (node->op == Op::Parameter) continue;
      passes::bind_results(map, *node, add(b, *node, passes::look_up(map, node->operands)));
    }
    return b.finish(passes::look_up(map, function.results));
  }

  const CustomCalls& registered_;
  std::unordered_map<FunctionPtr, FunctionPtr> rewritten_;
};

}  // namespace

FunctionPtr replace_lapack_calls(const FunctionPtr& entry, const CustomCalls& registered) {
  return Replacer(registered).rewrite(entry);
}

}  // namespace tenfold
